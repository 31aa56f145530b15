//! Two host blocks, and each query's candidates in the order that the GPU kernels walk them.

use std::ops::Range;
use std::sync::Arc;

use super::index::RadiusIndex;
use super::stretches::{Glance, LabelRuns, Stretches, add_unjoined};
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
    /// Of the left and the right block, if the search has labels.
    runs: Option<[LabelRuns; 2]>,
}

impl<'s> GridSearchOnCpu<'s> {
    pub async fn new(join: &'s RadiusIndex<'s>, pair: BlockPair<'s>) -> Result<Self> {
        let left = HostBlock::of(
            pair.left,
            &join.left.table().of_queries(pair.queries),
            &join.layout,
            &join.control,
        )?;
        let right = HostBlock::of(pair.right, join.right.table(), &join.layout, &join.control)?;
        let runs = match &join.stretches {
            Stretches::Unjoined(labels) => {
                // Without the padding, the runs are cut where a device cuts them.
                let runs_of = |block: &HostBlock| labels.runs_of(&block.ids()[..block.len]);
                let of_right = labels.of_right(pair.right, async { runs_of(&right) }).await?;
                let is_itself = std::ptr::eq(pair.left, pair.right);
                Some([if is_itself { of_right.clone() } else { runs_of(&left)? }, of_right])
            }
            Stretches::Whole | Stretches::Glance(_) => None,
        };
        Ok(Self {
            runs,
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
    /// Under a glance at later points: the end of the query's own row, or 0 if that is short.
    own_row_end: u32,
    /// What labels leave of the ranges.
    unjoined: Vec<Range<u32>>,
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
            if let Stretches::Glance(glance) = search.join.stretches {
                self.glance_around(search, key, glance);
            } else {
                self.ranges.iter_mut().for_each(|range| *range = search.right.cells.points(range));
            }
        }
        if later_only {
            self.ranges[0] = match search.join.stretches {
                Stretches::Glance(Glance { width, .. }) => {
                    let start = self.own_row_end.min(query + 1);
                    start..start + width.min(self.own_row_end - start)
                }
                _ => query + 1..self.ranges[0].end,
            };
        }
        let Some([left_runs, right_runs]) = &search.runs else { return &self.ranges };
        self.unjoined.clear();
        for row in self.ranges.iter().filter(|row| !row.is_empty()) {
            add_unjoined(
                right_runs,
                left_runs[query as usize].label,
                row.clone(),
                &mut self.unjoined,
            );
        }
        &self.unjoined
    }

    /// Turns the ranges of keys around `key` into the points that a `glance` looks at.
    fn glance_around(&mut self, search: &GridSearchOnCpu, key: u32, glance: Glance) {
        let (cells, grid) = (&search.right.cells, &search.join.layout.grid);
        if search.pair.later_only {
            // A query whose own row is short lies in no crowd, and is spared the other lookups.
            let own_row = cells.points(&self.ranges[0]);
            self.own_row_end = if glance.is_long(&own_row) { own_row.end } else { 0 };
            if self.own_row_end == 0 {
                return self.ranges.truncate(1);
            }
        }
        let row_cells = grid.axes.last().map_or(1, |axis| axis.cells);
        for range in &mut self.ranges {
            let middle =
                || cells.first_point(range.start / row_cells * row_cells + key % row_cells);
            *range = glance.of(&cells.points(range), middle);
        }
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
