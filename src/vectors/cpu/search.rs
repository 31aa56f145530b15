//! Two host blocks, and each query's candidates in the order that the GPU kernels walk them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{HostBlock, kernel};
use crate::base::error::Result;
use crate::driver::{BlockPair, CpuSearch, Ledger, RunBuffer, TileCost, WorkItem};
use crate::gpu::GROUP_SIZE;
use crate::sinks::Detail;
use crate::vectors::job::{RadiusJob, nested_loop_costs};
use crate::vectors::margin::Margin;

/// A tile's queries share their candidates, which should stay in the cache from one to the next.
const WINDOW_WORDS: usize = 1 << 16;

pub struct HostSearch<'s> {
    pub(super) job: &'s RadiusJob<'s>,
    pub(super) pair: BlockPair<'s>,
    pub(super) left: Arc<HostBlock>,
    pub(super) right: Arc<HostBlock>,
    pub(super) margin: Margin,
}

impl<'s> HostSearch<'s> {
    pub fn new(job: &'s RadiusJob, pair: BlockPair<'s>) -> Result<Self> {
        let left = HostBlock::of(pair.left, job.left.table(), &job.layout)?;
        let right = HostBlock::of(pair.right, job.right.table(), &job.layout)?;
        Ok(Self { job, pair, margin: job.margin(left.precision, right.precision), left, right })
    }

    pub(super) fn queries(&self, tile: u32) -> Range<u32> {
        tile * GROUP_SIZE..(self.left.len as u32).min((tile + 1) * GROUP_SIZE)
    }

    fn grid_cost(&self, tile: u32, candidates: &mut Candidates) -> TileCost {
        let mut cost = TileCost::default();
        for query in self.queries(tile) {
            let count = candidates.of(self, query).iter().map(|range| range.len() as u32).sum();
            cost = TileCost {
                longest: cost.longest.max(count),
                candidates: cost.candidates + u64::from(count),
            };
        }
        cost
    }
}

/// The candidates of one query after another. Queries of one cell share their lookups.
#[derive(Default)]
pub(super) struct Candidates {
    key: Option<u32>,
    ranges: Vec<Range<u32>>,
}

impl Candidates {
    /// The ranges of right points that a work item's window counts in.
    #[inline(always)]
    pub fn of(&mut self, search: &HostSearch, query: u32) -> &[Range<u32>] {
        let (grid, later_only) = (&search.job.layout.grid, search.pair.later_only);
        if grid.axes.is_empty() {
            self.ranges.clear();
            self.ranges.push(
                if later_only { query - query % GROUP_SIZE } else { 0 }..search.right.len as u32,
            );
            return &self.ranges;
        }
        let key = search.left.cells.keys[query as usize];
        if self.key.replace(key) != Some(key) {
            grid.adjacent(key, &mut self.ranges);
            self.ranges.retain(|keys| !later_only || keys.end > key);
            for range in &mut self.ranges {
                *range = search.right.cells.first_point(range.start)
                    ..search.right.cells.first_point(range.end);
            }
        }
        if later_only {
            self.ranges[0].start = query + 1;
        }
        &self.ranges
    }
}

impl CpuSearch for HostSearch<'_> {
    fn ledger(&self) -> Ledger {
        let window = (WINDOW_WORDS / self.job.left.dimensions()).clamp(64, 4096) as u32;
        if self.job.layout.grid.axes.is_empty() {
            return Ledger::new(nested_loop_costs(self.pair), window);
        }
        let tiles =
            (0..(self.left.len as u32).div_ceil(GROUP_SIZE)).into_par_iter().with_min_len(8);
        Ledger::new(
            tiles
                .map_init(Candidates::default, |candidates, tile| self.grid_cost(tile, candidates))
                .collect(),
            window,
        )
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        let level = Level::new();
        match self.job.left.dimensions() {
            1 => dispatch!(level, simd => kernel::search::<_, 1>(simd, self, items, detail, out)),
            2 => dispatch!(level, simd => kernel::search::<_, 2>(simd, self, items, detail, out)),
            3 => dispatch!(level, simd => kernel::search::<_, 3>(simd, self, items, detail, out)),
            _ => dispatch!(level, simd => kernel::search::<_, 0>(simd, self, items, detail, out)),
        }
    }
}
