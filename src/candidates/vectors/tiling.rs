//! A block in tiles of 128 points: their order, their boxes, and which of them can hold a match.

use rayon::prelude::*;

use super::arrangement::Order;
use super::cells;
use super::layout::Layout;
use super::panel::PANEL;
use super::sketch::Sketcher;
use crate::base::error::Result;
use crate::base::{column, headroom};
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::{Rows, Span};
use crate::gpu::GROUP_SIZE;

/// The axes of a box.
pub const MOST_LEVELS: usize = 8;
const TILE: usize = GROUP_SIZE as usize;
/// Tiles under one box of their own, which can settle them all at once.
const CLUSTER: usize = 32;
/// Beyond this many spans in all, the shortest gaps between them are searched too.
const MOST_SPANS: usize = 1 << 21;

#[derive(Clone, Copy)]
struct Bounds {
    low: [f32; MOST_LEVELS],
    high: [f32; MOST_LEVELS],
}

impl Bounds {
    /// Holds the true point, whatever rounding did to its `leading` coordinates.
    fn around(leading: &[f32]) -> Self {
        let mut bounds = Self { low: [0.0; MOST_LEVELS], high: [0.0; MOST_LEVELS] };
        for (axis, value) in leading.iter().enumerate() {
            let error = value.abs() * 2.0 * f32::EPSILON + 1.0 / 4096.0;
            (bounds.low[axis], bounds.high[axis]) = (value - error, value + error);
        }
        bounds
    }

    fn union(self, other: Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    fn intersection(self, other: Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| self.low[axis].max(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].min(other.high[axis])),
        }
    }

    #[inline(always)]
    fn sum_to(&self, other: &Self, norm: Norm, axes: usize) -> f32 {
        let gap = |axis: usize| {
            (self.low[axis] - other.high[axis]).max(other.low[axis] - self.high[axis]).max(0.0)
        };
        (0..axes.min(MOST_LEVELS)).fold(0.0, |sum, axis| norm.add(sum, gap(axis)))
    }
}

/// It is the same on every run, so work items mean the same pairs wherever it is made.
pub struct Tiling {
    pub rows: Rows,
    axes: usize,
    tiles: Vec<Bounds>,
    /// The union of each cluster's boxes, and their intersection, whose ends may have crossed.
    clusters: Vec<[Bounds; 2]>,
}

impl Tiling {
    pub fn new(rows: &Rows, table: &Table, layout: &Layout) -> Result<Self> {
        let axes = layout.method.order.axes(table.dimensions);
        if axes == 0 {
            let rows = if layout.method.order == Order::Shuffled {
                shuffled(rows)?
            } else {
                rows.try_clone()?
            };
            return Ok(Self { rows, axes, tiles: Vec::new(), clusters: Vec::new() });
        }
        let leading = leading_coordinates(rows, table, layout, axes)?;
        let leading_of = |entry: u64| &leading[entry as u32 as usize * axes..][..axes];
        let entries = if let Order::Directory { fanout, .. } = layout.method.order {
            let mut entries = column::generate(rows.len(), |at| at as u64)?;
            sort_by_quantiles(&mut entries, &leading_of, 0..axes, fanout);
            entries
        } else {
            let key = |at: usize| layout.grid.key(leading_of(at as u64).iter().copied());
            let entries = column::generate(rows.len(), |at| cells::entry(key(at), at))?;
            cells::sort(entries, layout.grid.key_bits())?
        };
        let bounds = |tile: &[u64]| {
            tile.iter().map(|&entry| Bounds::around(leading_of(entry))).reduce(Bounds::union)
        };
        // Gathering the boxes on all cores copies them.
        headroom::check_for::<Bounds>(2 * entries.len().div_ceil(TILE))?;
        let tiles: Vec<_> = entries.par_chunks(TILE).with_min_len(64).filter_map(bounds).collect();
        let clusters = tiles.chunks(CLUSTER).map(|tiles| {
            [Bounds::union, Bounds::intersection]
                .map(|merge| tiles.iter().copied().fold(tiles[0], merge))
        });
        let ids = column::generate(rows.len(), |at| rows.id(entries[at] as u32 as usize))?;
        Ok(Self { rows: Rows::List(ids), axes, clusters: clusters.collect(), tiles })
    }

    /// Calls `each` with every panel of the sketch in `panels`, as it is made.
    pub fn sketch(
        &self,
        table: &Table,
        sketcher: &Sketcher,
        panels: std::ops::Range<usize>,
        mut each: impl FnMut(&mut [super::panel::Row]),
    ) {
        let (mut panel, mut scratch) = (vec![[0.0; PANEL]; 1 + sketcher.shape.width], Vec::new());
        for first in panels.map(|number| number * PANEL) {
            let ids: [u32; PANEL] =
                std::array::from_fn(|at| self.rows.id((first + at).min(self.rows.len() - 1)));
            sketcher.sketch(
                table,
                &ids[..PANEL.min(self.rows.len() - first)],
                &mut panel,
                &mut scratch,
            );
            each(&mut panel);
        }
    }

    /// For each of these tiles, the points of `right` in tiles that are within `radius` of it.
    /// Under `later_only`, they start at the tile's first query.
    pub fn spans(&self, right: &Self, later_only: bool, norm: Norm, radius: f64) -> Vec<Span> {
        let (len, right_len) = (self.rows.len(), right.rows.len());
        let most_spans = (MOST_SPANS / len.div_ceil(TILE)).max(8);
        let limit = norm.sum_at(radius as f32) * 1.00001;
        let spans_of = |tile: usize| {
            let first_tile = if later_only { tile } else { 0 };
            let near = match self.tiles.get(tile) {
                Some(own) => {
                    right.near(|other| own.sum_to(other, norm, self.axes) <= limit, first_tile)
                }
                None => vec![[first_tile, right_len.div_ceil(TILE)]],
            };
            let queries = TILE.min(len - tile * TILE) as u64;
            let span = move |[start, end]: [usize; 2]| {
                let (first, len) = (start * TILE, right_len.min(end * TILE) - start * TILE);
                let earlier =
                    if later_only && start == tile { queries * (queries + 1) / 2 } else { 0 };
                let candidates = queries * len as u64 - earlier;
                Span { tile: tile as u32, first: first as u32, len: len as u32, candidates }
            };
            bridged(near, most_spans).into_iter().map(span).filter(|span| span.candidates > 0)
        };
        (0..len.div_ceil(TILE)).into_par_iter().with_min_len(16).flat_map_iter(spans_of).collect()
    }

    /// The ranges of tiles from `first_tile` on whose boxes `is_near`.
    fn near(&self, is_near: impl Fn(&Bounds) -> bool, first_tile: usize) -> Vec<[usize; 2]> {
        let mut ranges: Vec<[usize; 2]> = Vec::new();
        let mut add = |first, stop| match ranges.last_mut() {
            Some([_, end]) if *end == first => *end = stop,
            _ => ranges.push([first, stop]),
        };
        for (number, [union, intersection]) in
            self.clusters.iter().enumerate().skip(first_tile / CLUSTER)
        {
            let tiles =
                first_tile.max(number * CLUSTER)..self.tiles.len().min((number + 1) * CLUSTER);
            if is_near(intersection) {
                add(tiles.start, tiles.end);
            } else if is_near(union) {
                tiles
                    .filter(|&tile| is_near(&self.tiles[tile]))
                    .for_each(|tile| add(tile, tile + 1));
            }
        }
        ranges
    }
}

/// Steps through the rows by about the golden ratio of their number, which spreads any stretch evenly.
fn shuffled(rows: &Rows) -> Result<Rows> {
    let len = rows.len() as u64;
    let is_coprime = |&step: &u64| {
        let (mut a, mut b) = (len, step);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    let step = ((len as f64 * 0.618_033_988_75) as u64..=len).find(is_coprime).unwrap_or(1);
    column::generate(rows.len(), |at| rows.id((at as u64 * step % len) as usize)).map(Rows::List)
}

/// Joins ranges across their shortest gaps, until there are at most `most`.
fn bridged(mut ranges: Vec<[usize; 2]>, most: usize) -> Vec<[usize; 2]> {
    if ranges.len() > most {
        let mut gaps: Vec<usize> = ranges.windows(2).map(|pair| pair[1][0] - pair[0][1]).collect();
        let longest_bridged = *gaps.select_nth_unstable(ranges.len() - most - 1).1;
        ranges.dedup_by(|next, kept| {
            let is_bridged = next[0] - kept[1] <= longest_bridged;
            kept[1] = if is_bridged { next[1] } else { kept[1] };
            is_bridged
        });
    }
    ranges
}

fn leading_coordinates(
    rows: &Rows,
    table: &Table,
    layout: &Layout,
    axes: usize,
) -> Result<Vec<f32>> {
    let (frame, rotation) = (layout.frame(), layout.sketcher.as_ref().and_then(Sketcher::rotation));
    let mut leading: Vec<f32> = column::zeroed(rows.len() * axes)?;
    let fill = |point: &mut Vec<f64>, (at, leading): (usize, &mut [f32])| {
        let Some(rotation) = rotation else {
            return frame
                .place_row(table, rows.id(at), axes, |axis, value| leading[axis] = value as f32);
        };
        point.clear();
        frame.place_row(table, rows.id(at), table.dimensions, |_, value| point.push(value));
        (0..)
            .zip(leading)
            .for_each(|(axis, value)| *value = rotation.coordinate(axis, point) as f32);
    };
    leading.par_chunks_mut(axes).enumerate().with_min_len(1024).for_each_init(Vec::new, fill);
    Ok(leading)
}

/// Sorts along the first of `axes`, cuts that into `fanout` parts of whole tiles, and goes on in each.
fn sort_by_quantiles<'l>(
    entries: &mut [u64],
    leading_of: &(impl Fn(u64) -> &'l [f32] + Sync),
    mut axes: std::ops::Range<usize>,
    fanout: usize,
) {
    let Some(axis) = axes.next().filter(|_| entries.len() > TILE) else { return };
    entries.par_iter_mut().with_min_len(4096).for_each(|entry| {
        let bits = leading_of(*entry)[axis].to_bits();
        let ascending = if bits >> 31 == 0 { bits | 1 << 31 } else { !bits };
        *entry = cells::entry(ascending, *entry as u32 as usize);
    });
    entries.par_sort_unstable();
    let part_len = entries.len().div_ceil(fanout).next_multiple_of(TILE);
    entries
        .par_chunks_mut(part_len)
        .for_each(|part| sort_by_quantiles(part, leading_of, axes.clone(), fanout));
}

#[cfg(test)]
mod tests {
    #[test]
    fn bridging_keeps_every_tile_and_the_longest_gaps() {
        let ranges = vec![[0, 1], [2, 3], [9, 10], [12, 14], [30, 31]];
        assert_eq!(super::bridged(ranges.clone(), 5), ranges);
        assert_eq!(super::bridged(ranges, 3), [[0, 3], [9, 14], [30, 31]]);
    }
}
