//! Two host blocks, and each query's candidates in the order that the GPU kernels walk them.

use std::ops::Range;
use std::sync::Arc;

use super::index::RadiusIndex;
use crate::base::error::Result;
use crate::candidates::vectors::host::block::HostBlock;
use crate::exec::{BlockPair, Span, WorkItem};
use crate::gpu::GROUP_SIZE;
use crate::measures::common::margin::Margin;

/// A tile's queries share their candidates, which should stay in the cache from one to the next.
pub const WINDOW_WORDS: usize = 1 << 16;

pub struct GridSearchOnCpu<'s> {
    pub join: &'s RadiusIndex<'s>,
    pub pair: BlockPair<'s>,
    pub left: Arc<HostBlock>,
    pub right: Arc<HostBlock>,
    pub margin: Margin,
}

impl<'s> GridSearchOnCpu<'s> {
    pub fn new(join: &'s RadiusIndex, pair: BlockPair<'s>) -> Result<Self> {
        let left = HostBlock::of(
            pair.left,
            &join.left.table().of_queries(pair.queries),
            &join.layout,
            &join.control,
        )?;
        let right = HostBlock::of(pair.right, join.right.table(), &join.layout, &join.control)?;
        Ok(Self {
            join,
            pair,
            margin: join.margin(left.precision.max(right.precision)),
            left,
            right,
        })
    }

    #[inline(always)]
    pub fn margin_of(&self, left_id: u32) -> Margin {
        let precision = || self.left.precision.max(self.right.precision);
        self.join.own_radii().map_or(self.margin, |own| own.margin(left_id, precision()))
    }

    pub fn queries(&self, tile: u32) -> Range<u32> {
        tile * GROUP_SIZE..(self.left.len as u32).min((tile + 1) * GROUP_SIZE)
    }

    pub fn span(&self, tile: u32, candidates: &mut CellRanges) -> Span {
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
pub struct CellRanges {
    key: Option<u32>,
    ranges: Vec<Range<u32>>,
}

impl CellRanges {
    /// The ranges of right points that a work item's window counts in.
    #[inline(always)]
    pub fn of(&mut self, search: &GridSearchOnCpu, query: u32) -> &[Range<u32>] {
        let (grid, later_only) = (&search.join.layout.grid, search.pair.later_only);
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
        search: &GridSearchOnCpu,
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
