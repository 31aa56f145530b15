//! Rows from pairs that have been collected already, for joins that are too costly to run twice.

use rayon::prelude::*;

use super::{Coverage, Found, LengthSink, Part, RowSink, Run, Sink};
use crate::base::control::Control;
use crate::base::error::Result;

const PAIRS_AT_ONCE: usize = 1 << 20;
const PAIRS_A_PART: usize = 1 << 13;

/// The offsets and ids of `rows` rows. A `mirrored` pair goes into the rows of both of its items.
pub fn regroup(
    [left, right]: &[Vec<u32>; 2],
    rows: u32,
    (mirrored, sorted): (bool, bool),
    control: &Control,
) -> Result<(Vec<u64>, Vec<u32>)> {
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
                let parts = runs.chunks(PAIRS_A_PART).map(|runs| Part { runs, ids }).collect();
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
