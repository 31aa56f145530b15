//! The stretches of a grid's rows that a clustering looks at, so that it spares a crowd's pairs.
//!
//! `shaders/candidates/vectors/grid_stretches.wgsl` names the same candidates in the same order.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::exec::Block;

/// A shorter row is compared sooner than its labels are looked up.
pub const LEAST_HOPPED: u32 = 32;
/// After so many runs, the rest of a row is one stretch. That bounds the work of counting candidates.
pub const MOST_HOPS: u32 = 32;
/// Threads find the runs in so many pieces of a block, and each cut between two costs a hop.
const PIECES: usize = 8;

#[derive(Clone)]
pub enum Stretches<'s> {
    Whole,
    Glance(Glance),
    /// All but the runs of points that have the query's own label.
    Unjoined(Arc<Labels<'s>>),
}

/// A few points of each long row, from the query's own place along it.
#[derive(Clone, Copy)]
pub struct Glance {
    /// The points that it looks at, which are also the least that make a row long.
    pub width: u32,
    /// A kernel may leave a row once it has found so many matches there.
    pub enough: u32,
}

impl Glance {
    /// In a crowd, most of the points in a query's own cell match it.
    pub fn at_least(enough: u32) -> Self {
        Self { width: enough.saturating_mul(2).saturating_add(16), enough }
    }

    pub fn is_long(self, row: &Range<u32>) -> bool {
        row.end - row.start >= self.width
    }

    /// The part of `row` that starts as near to `middle` as it can; or nothing, if the row is short.
    pub fn of(self, row: &Range<u32>, middle: impl FnOnce() -> u32) -> Range<u32> {
        if !self.is_long(row) {
            return 0..0;
        }
        let start = middle().min(row.end - self.width);
        start..start + self.width
    }
}

/// A point's label, and the place at which the points after it stop having that label.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LabelRun {
    pub label: u32,
    pub end: u32,
}

/// One for each point of a block, in the grid's order.
pub type LabelRuns = Arc<Vec<LabelRun>>;

pub struct Labels<'l> {
    by_id: &'l [u32],
    /// A periodic box's images meet the same block again.
    of_whole_side: OnceLock<LabelRuns>,
}

impl<'l> Labels<'l> {
    pub fn new(by_id: &'l [u32]) -> Self {
        Self { by_id, of_whole_side: OnceLock::new() }
    }

    /// The runs of a `right` block, which `find` gives unless they are known.
    pub async fn of_right(
        &self,
        right: &Block,
        find: impl Future<Output = Result<LabelRuns>>,
    ) -> Result<LabelRuns> {
        let kept = (right.rows.len() == self.by_id.len()).then_some(&self.of_whole_side);
        if let Some(runs) = kept.and_then(OnceLock::get) {
            return Ok(runs.clone());
        }
        let runs = find.await?;
        kept.inspect(|kept| _ = kept.set(runs.clone()));
        Ok(runs)
    }

    /// The runs of a block that has these `ids`, in this order.
    pub fn runs_of(&self, ids: &[u32]) -> Result<LabelRuns> {
        let labelled = |at: usize| LabelRun { label: self.by_id[ids[at] as usize], end: 0 };
        let mut runs = column::generate(ids.len(), labelled)?;
        let piece_len = ids.len().div_ceil(PIECES).max(1 << 16);
        runs.par_chunks_mut(piece_len).enumerate().for_each(|(number, piece)| {
            let mut later = None;
            for (at, run) in piece.iter_mut().enumerate().rev() {
                let same = later.filter(|later: &LabelRun| later.label == run.label);
                run.end = same.map_or((number * piece_len + at + 1) as u32, |same| same.end);
                later = Some(*run);
            }
        });
        Ok(Arc::new(runs))
    }
}

/// Adds the stretches of `row` that a query with `own_label` has to look at.
pub fn add_unjoined(
    runs: &[LabelRun],
    own_label: u32,
    mut row: Range<u32>,
    stretches: &mut Vec<Range<u32>>,
) {
    for _ in 0..if row.end - row.start >= LEAST_HOPPED { MOST_HOPS } else { 0 } {
        let LabelRun { label, end } = runs[row.start as usize];
        let end = end.min(row.end);
        match stretches.last_mut() {
            _ if label == own_label => {}
            Some(last) if last.end == row.start => last.end = end,
            _ => stretches.push(row.start..end),
        }
        row.start = end;
        if row.is_empty() {
            return;
        }
    }
    stretches.push(row);
}
