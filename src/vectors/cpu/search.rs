//! Two host blocks, and each query's candidates in the order that the GPU kernels walk them.

use std::ops::Range;
use std::sync::Arc;

use super::block::HostBlock;
use crate::base::error::Result;
use crate::exec::{BlockPair, Span, WorkItem};
use crate::gpu::GROUP_SIZE;
use crate::vectors::margin::Margin;
use crate::vectors::radius_index::RadiusIndex;

/// A tile's queries share their candidates, which should stay in the cache from one to the next.
pub const WINDOW_WORDS: usize = 1 << 16;

pub struct HostSearch<'s> {
    pub(super) job: &'s RadiusIndex<'s>,
    pub(super) pair: BlockPair<'s>,
    pub(super) left: Arc<HostBlock>,
    pub(super) right: Arc<HostBlock>,
    pub(super) margin: Margin,
}

impl<'s> HostSearch<'s> {
    pub fn new(job: &'s RadiusIndex, pair: BlockPair<'s>) -> Result<Self> {
        let left = HostBlock::of(
            pair.left,
            &job.left.table().of_queries(pair.queries),
            &job.layout,
            &job.control,
        )?;
        let right = HostBlock::of(pair.right, job.right.table(), &job.layout, &job.control)?;
        Ok(Self { job, pair, margin: job.margin(left.precision.max(right.precision)), left, right })
    }

    #[inline(always)]
    pub(super) fn margin_of(&self, left_id: u32) -> Margin {
        let precision = || self.left.precision.max(self.right.precision);
        self.job.own_radii().map_or(self.margin, |own| own.margin(left_id, precision()))
    }

    pub(super) fn queries(&self, tile: u32) -> Range<u32> {
        tile * GROUP_SIZE..(self.left.len as u32).min((tile + 1) * GROUP_SIZE)
    }

    pub(super) fn span(&self, tile: u32, candidates: &mut Candidates) -> Span {
        let mut span = Span { tile, ..Span::default() };
        for query in self.queries(tile) {
            let count: u32 =
                candidates.of(self, query).iter().map(|range| range.len() as u32).sum();
            (span.len, span.candidates) = (span.len.max(count), span.candidates + u64::from(count));
        }
        span
    }
}

/// The candidates of one query after another. Queries of one cell share their lookups.
#[derive(Default)]
pub struct Candidates {
    key: Option<u32>,
    ranges: Vec<Range<u32>>,
}

impl Candidates {
    /// The ranges of right points that a work item's window counts in.
    #[inline(always)]
    pub fn of(&mut self, search: &HostSearch, query: u32) -> &[Range<u32>] {
        let (grid, later_only) = (&search.job.layout.grid, search.pair.later_only);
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

    /// The parts of those that lie in the window of `item`.
    #[inline(always)]
    pub fn in_window(
        &mut self,
        search: &HostSearch,
        query: u32,
        item: &WorkItem,
    ) -> impl Iterator<Item = Range<usize>> {
        let (mut to_skip, mut to_take) = (item.skip, item.take);
        self.of(search, query).iter().map(move |range| {
            let skipped = to_skip.min(range.end - range.start);
            let taken = to_take.min(range.end - range.start - skipped);
            (to_skip, to_take) = (to_skip - skipped, to_take - taken);
            (range.start + skipped) as usize..(range.start + skipped + taken) as usize
        })
    }
}
