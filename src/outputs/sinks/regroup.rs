//! Rows from pairs that have been collected already, for joins that are too costly to run twice.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::rows::{RowIds, RowSink, offsets_of};
use super::tally::LengthSink;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::grouping::group_each;
use crate::exec::sink::{Coverage, Found, Part, Run, Sink};

const PAIRS_AT_ONCE: usize = 1 << 20;
const PAIRS_A_PART: usize = 1 << 13;
/// The groups of rows that a counting sort should make, and the most that it can make quickly.
const USUAL_GROUPS: u32 = 1 << 9;
const MOST_GROUPS: u32 = 1 << 12;
/// Up to so many entries may take 8 bytes each while they are sorted.
const MOST_WIDE_ENTRIES: usize = 1 << 26;

/// The rows that some pairs are to become.
#[derive(Clone, Copy)]
pub struct Regrouping {
    pub rows: u32,
    /// The right ids lie below this.
    pub id_end: u32,
    /// Whether a pair goes into the rows of both of its items.
    pub mirrored: bool,
    pub sorted: bool,
}

pub fn regroup(
    pairs @ [left, right]: &[Vec<u32>; 2],
    regrouping @ Regrouping { rows, id_end, mirrored, .. }: Regrouping,
    control: &Control,
) -> Result<RowIds> {
    let len = left.len() << usize::from(mirrored);
    let row_and_id = |at: usize| match at.checked_sub(left.len()) {
        None => (left[at], right[at]),
        Some(at) => (right[at], left[at]),
    };
    let (id_bits, usual_bits) =
        (u32::BITS - id_end.leading_zeros(), (rows / USUAL_GROUPS).max(1).ilog2());
    let spare_bits = usual_bits.min(u32::BITS - id_bits);
    if rows >> spare_bits < MOST_GROUPS && id_bits < u32::BITS {
        // An id's spare bits hold its row within a group, so sorting needs no memory beyond the result.
        let (pack, row_of) = (|row, id| row << id_bits | id, |entry| entry >> id_bits);
        let (offsets, mut ids) = sort(len, row_and_id, rows, spare_bits, pack, row_of, control)?;
        ids.par_iter_mut().with_min_len(PAIRS_A_PART).for_each(|id| *id &= (1 << id_bits) - 1);
        Ok(RowIds { offsets, ids })
    } else if len <= MOST_WIDE_ENTRIES {
        let pack = |row, id| u64::from(row) << 32 | u64::from(id);
        let row_of = |entry| (entry >> 32) as u32;
        let (offsets, entries) = sort(len, row_and_id, rows, usual_bits, pack, row_of, control)?;
        Ok(RowIds { offsets, ids: column::generate(len, |at| entries[at] as u32)? })
    } else {
        replay(pairs, regrouping, control)
    }
}

/// The offsets, and the entries in order. Each packs an id and the lowest `row_bits` of its row.
fn sort<T: Zeroable + Copy + Ord + Send>(
    len: usize,
    row_and_id: impl Fn(usize) -> (u32, u32) + Sync,
    rows: u32,
    row_bits: u32,
    pack: impl Fn(u32, u32) -> T + Sync,
    row_of: impl Fn(T) -> u32 + Sync,
    control: &Control,
) -> Result<(Vec<u64>, Vec<T>)> {
    let entry = |at: usize| {
        let (row, id) = row_and_id(at);
        ((row >> row_bits) as usize, pack(row & ((1 << row_bits) - 1), id))
    };
    let (mut entries, sizes) = group_each(len, rows.div_ceil(1 << row_bits) as usize, entry)?;
    control.check()?;
    let mut lengths: Vec<u32> = column::zeroed(rows as usize)?;
    let groups =
        column::cut(&mut entries, sizes).into_par_iter().zip(lengths.par_chunks_mut(1 << row_bits));
    groups.with_max_len(1).for_each(|(entries, lengths)| {
        if entries.len() > PAIRS_AT_ONCE {
            entries.par_sort_unstable()
        } else {
            entries.sort_unstable()
        }
        entries.iter().for_each(|&entry| lengths[row_of(entry) as usize] += 1);
    });
    Ok((offsets_of(&lengths)?, entries))
}

/// Slower, and for any number of rows: each pair goes through the sinks as a run of its own.
fn replay(
    [left, right]: &[Vec<u32>; 2],
    Regrouping { rows, mirrored, sorted, .. }: Regrouping,
    control: &Control,
) -> Result<RowIds> {
    let ways = [(left, right), (right, left)];
    let replay = |sink: &mut dyn Sink| {
        let mut runs = Vec::new();
        for (owners, ids) in &ways[..1 + usize::from(mirrored)] {
            for (owners, ids) in owners.chunks(PAIRS_AT_ONCE).zip(ids.chunks(PAIRS_AT_ONCE)) {
                control.check()?;
                let run = |(start, &left_id)| Run { left_id, start: start as u32, len: 1 };
                owners
                    .par_iter()
                    .enumerate()
                    .with_min_len(PAIRS_A_PART)
                    .map(run)
                    .collect_into_vec(&mut runs);
                let parts = runs.chunks(PAIRS_A_PART).map(|runs| Part::of_ids(runs, ids)).collect();
                sink.commit(&Found { matches: ids.len() as u64, parts, longest_sorted: 1 })?;
            }
        }
        Result::Ok(())
    };
    let mut lengths = LengthSink::new(rows, Coverage::WholeRows, &|_| Ok(()))?;
    replay(&mut lengths)?;
    let mut rows = RowSink::new(0, lengths.into_lengths(), Coverage::WholeRows, sorted)?;
    replay(&mut rows)?;
    rows.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_gives_the_sorted_rows() {
        let mut random = fastrand::Rng::with_seed(1);
        for (rows, id_end, mirrored) in [
            (1, 1, false),
            (5000, 5000, true),
            (70_000, 9, false),
            (70_000, u32::MAX, false),
            (1 << 22, 1 << 22, true),
        ] {
            let pairs = [rows, id_end]
                .map(|end| (0..30_000).map(|_| random.u32(..end)).collect::<Vec<_>>());
            let mut expected: Vec<_> =
                pairs[0].iter().copied().zip(pairs[1].iter().copied()).collect();
            expected.extend(expected.clone().into_iter().filter(|_| mirrored).map(|(a, b)| (b, a)));
            expected.sort_unstable();
            let (way, control) =
                (Regrouping { rows, id_end, mirrored, sorted: true }, Control::default());
            let RowIds { offsets, ids } = regroup(&pairs, way, &control).unwrap();
            let row = |row: u32| {
                ids[offsets[row as usize] as usize..offsets[row as usize + 1] as usize]
                    .iter()
                    .map(move |&id| (row, id))
            };
            assert!((0..rows).flat_map(row).eq(expected));
            assert!(replay(&pairs, way, &control).unwrap() == RowIds { offsets, ids });
        }
    }
}
