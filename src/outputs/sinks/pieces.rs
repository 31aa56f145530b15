//! Sorts the rows that arrived as several runs, which are mostly sorted already.

use rayon::prelude::*;

use crate::base::column;

/// A longer row is sorted by all threads.
const LONGEST_FOR_A_THREAD: usize = 1 << 14;
const MOST_ROWS_A_SHARE: usize = 256;

pub fn sort_rows(offsets: &[u64], ids: &mut [u32], mut rows: Vec<u32>) {
    rows.par_sort_unstable();
    let start_of = |row: u32| offsets[row as usize] as usize;
    let shares = rows.chunks(column::share_of(rows.len(), MOST_ROWS_A_SHARE));
    let ends = shares.clone().map(|rows| start_of(rows[rows.len() - 1] + 1));
    let lengths = ends.scan(0, |start, end| Some(end - std::mem::replace(start, end)));
    let shares: Vec<_> = shares.zip(column::cut(ids, lengths)).collect();
    shares.into_par_iter().for_each(|(rows, ids)| {
        let first = start_of(rows[rows.len() - 1] + 1) - ids.len();
        for &row in rows {
            let row = &mut ids[start_of(row) - first..start_of(row + 1) - first];
            // The stable sort merges the sorted stretches that it finds.
            if row.len() > LONGEST_FOR_A_THREAD { row.par_sort_unstable() } else { row.sort() }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_named_rows_are_sorted_and_the_others_kept() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut offsets, mut ids, mut expected, mut rows) = (vec![0], vec![], vec![], vec![]);
        for row in 0..3000 {
            let longest = if row % 500 == 0 { LONGEST_FOR_A_THREAD } else { 40 };
            let range = [0..=9, 0..=u32::MAX, u32::MAX - 9..=u32::MAX][row as usize % 3].clone();
            let start = ids.len();
            for _ in 0..random.usize(..8) {
                let piece = ids.len();
                ids.extend((0..random.usize(..longest)).map(|_| random.u32(range.clone())));
                ids[piece..].sort_unstable();
            }
            expected.extend_from_slice(&ids[start..]);
            if random.u8(..4) > 0 {
                expected[start..].sort_unstable();
                rows.push(row);
            }
            offsets.push(ids.len() as u64);
        }
        random.shuffle(&mut rows);
        sort_rows(&offsets, &mut ids, rows);
        assert!(ids == expected);
    }
}
