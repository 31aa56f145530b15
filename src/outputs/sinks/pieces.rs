//! Sorts the rows that arrived as several runs, which are mostly sorted already.

use rayon::prelude::*;

use crate::base::column;

/// Each merge moves the whole row so far, so more than this many cost more than a sort.
const MOST_MERGES: usize = 4;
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
    shares.into_par_iter().for_each_init(Vec::new, |scratch, (rows, ids)| {
        let first = start_of(rows[rows.len() - 1] + 1) - ids.len();
        for &row in rows {
            sort_row(&mut ids[start_of(row) - first..start_of(row + 1) - first], scratch);
        }
    });
}

fn sort_row(row: &mut [u32], scratch: &mut Vec<u32>) {
    if row.len() > LONGEST_FOR_A_THREAD {
        return row.par_sort_unstable();
    }
    if row.array_windows().filter(|[a, b]| a > b).count() > MOST_MERGES {
        return row.sort_unstable();
    }
    let mut sorted = sorted_len(row);
    while sorted < row.len() {
        let end = sorted + sorted_len(&row[sorted..]);
        scratch.clear();
        scratch.extend_from_slice(&row[..end]);
        let (first, second) = scratch.split_at(sorted);
        merge(first, second, &mut row[..end]);
        sorted = end;
    }
}

fn sorted_len(ids: &[u32]) -> usize {
    ids.array_windows().position(|[a, b]| a > b).map_or(ids.len(), |last| last + 1)
}

/// Each step waits for the one before it, so this works from both ends at once.
fn merge(first: &[u32], second: &[u32], merged: &mut [u32]) {
    let id_or = |ids: &[u32], at: usize, beyond| ids.get(at).map_or(beyond, |&id| i64::from(id));
    let (mut low, mut high) = ([0, 0], [first.len(), second.len()]);
    for step in 0..merged.len().div_ceil(2) {
        let [a, b] = [id_or(first, low[0], i64::MAX), id_or(second, low[1], i64::MAX)];
        merged[step] = a.min(b) as u32;
        low = [low[0] + usize::from(a <= b), low[1] + usize::from(a > b)];

        let last = high.map(|end| end.wrapping_sub(1));
        let [a, b] = [id_or(first, last[0], -1), id_or(second, last[1], -1)];
        merged[merged.len() - 1 - step] = a.max(b) as u32;
        high = [high[0] - usize::from(a > b), high[1] - usize::from(a <= b)];
    }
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
            for _ in 0..random.usize(..MOST_MERGES + 4) {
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
