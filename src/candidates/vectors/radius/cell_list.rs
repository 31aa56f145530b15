//! The cell list of a small radius join in up to three dimensions.
//!
//! One thread builds it without a sample, and the definition itself compares its candidates. So it
//! needs no frame, margin or periodic images, which take longer to set up than such a join runs.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::base::column;
use crate::base::error::Result;
use crate::candidates::host_scan::{self, HostScan};
use crate::candidates::query::Workload;
use crate::candidates::search::{PassRequest, ThresholdSearch};
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::sink::{Coverage, Detail, Run};
use crate::exec::{CpuSearch, Keep, Ledger, Pass, Rows, RunBuffer, Span, Traits, WorkItem};
use crate::gpu::memory::Scratch;
use crate::measures::common::criterion::Criterion;

pub const MOST_DIMENSIONS: usize = 3;
/// The most values past the end of a column that a vector reads or writes.
const PADDING: usize = 16;
/// The queries of a work item.
const TILE: usize = 64;
/// A side is longer than the radius by this factor, which outweighs the rounding of a place in cells.
const SLACK: f64 = 1.0 + 1.0 / (1 << 20) as f64;

/// The axes that an input lacks come first, and are 0.
type Point = [f64; MOST_DIMENSIONS];

#[derive(Clone, Copy)]
struct Axis {
    origin: f64,
    cells_a_unit: f64,
    cells: u32,
    /// Infinite for an open axis, so that going round is never shorter.
    period: f64,
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, period: f64, reach: f64, most_cells: u32) -> Self {
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        let [low, high] =
            if period > 0.0 { [0.0, period] } else { values.fold([f64::MAX, f64::MIN], widen) };
        // With two cells, each would be the other's neighbour on both sides.
        let cells = Some((((high - low) / (SLACK * reach)) as u32).min(most_cells))
            .filter(|&cells| cells > 2);
        Self {
            origin: low,
            cells_a_unit: cells.map_or(0.0, |cells| f64::from(cells) / (high - low)),
            cells: cells.unwrap_or(1),
            period: if period > 0.0 { period } else { f64::INFINITY },
        }
    }

    /// A value beyond either end goes into the cell there.
    fn cell_of(&self, value: f64) -> u32 {
        (((value - self.origin) * self.cells_a_unit) as u32).min(self.cells - 1)
    }

    /// A cell and its neighbours: those in line with it, and any across a wall of the box.
    fn around(&self, cell: u32) -> [Range<u32>; 2] {
        let (last, wraps) = (self.cells - 1, self.period.is_finite() && self.cells > 1);
        let across = match cell {
            0 if wraps => last..last + 1,
            _ if wraps && cell == last => 0..1,
            _ => 0..0,
        };
        [cell.saturating_sub(1)..last.min(cell + 1) + 1, across]
    }
}

/// The points of one side, cell after cell.
struct Sorted {
    /// A column for each axis. These and the ids have [`PADDING`].
    coordinates: [Vec<f64>; MOST_DIMENSIONS],
    ids: Vec<u32>,
    cells: Vec<u32>,
    /// Where each cell starts, and then where the last one ends.
    starts: Vec<u32>,
}

impl Sorted {
    fn new(points: &[Point], axes: &[Axis; MOST_DIMENSIONS]) -> Result<Self> {
        let cell_of = |point: &Point| {
            axes.iter().zip(point).fold(0, |cell, (axis, &at)| cell * axis.cells + axis.cell_of(at))
        };
        let cells = column::collect(points.iter().map(cell_of))?;
        let count: u32 = axes.iter().map(|axis| axis.cells).product();
        let mut starts = column::filled(0u32, count as usize + 1)?;
        cells.iter().for_each(|&cell| starts[cell as usize] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        let mut ids = column::filled(0, points.len())?;
        for (id, &cell) in cells.iter().enumerate().rev() {
            starts[cell as usize] -= 1;
            ids[starts[cell as usize] as usize] = id as u32;
        }
        let along = |axis: usize| {
            column::collect(ids.iter().map(|&id| points[id as usize][axis]).chain([0.0; PADDING]))
        };
        let coordinates = [along(0)?, along(1)?, along(2)?];
        let cells = column::collect(ids.iter().map(|&id| cells[id as usize]))?;
        ids.extend([0; PADDING]);
        Ok(Self { coordinates, ids, cells, starts })
    }

    fn len(&self) -> usize {
        self.cells.len()
    }
}

pub struct CellList {
    axes: [Axis; MOST_DIMENSIONS],
    /// `None` in a self-join.
    left: Option<Sorted>,
    right: Sorted,
    criterion: Criterion,
    /// The greatest sum of the definition whose length is within the radius.
    most_sum: f64,
    /// Of whole rows.
    candidates: u64,
}

impl CellList {
    /// The `criterion` is a plain radius, and the tables' given rows lie inside any `period`.
    pub fn new(
        left: Option<&Table>,
        right: &Table,
        criterion: Criterion,
        period: Option<&[f64]>,
    ) -> Result<Self> {
        let own_axis = |axis: usize| (axis + right.dimensions).checked_sub(MOST_DIMENSIONS);
        let points_of = |table: &Table| {
            let point =
                |id| from_fn(|axis| own_axis(axis).map_or(0.0, |it| table.given.get(id, it)));
            column::collect::<Point>((0..table.len).map(point))
        };
        let (points, reach) = (points_of(right)?, criterion.radii(right.dimensions).outer);
        let most_cells = f64::from(2 * right.len).powf(1.0 / right.dimensions as f64) as u32;
        let axes = from_fn(|axis| {
            let period = period.zip(own_axis(axis)).map_or(0.0, |(lengths, it)| lengths[it]);
            Axis::new(points.iter().map(|point| point[axis]), period, reach, most_cells)
        });
        let mut list = Self {
            axes,
            left: left.map(|left| Sorted::new(&points_of(left)?, &axes)).transpose()?,
            right: Sorted::new(&points, &axes)?,
            criterion,
            most_sum: most_sum(criterion.norm(), criterion.threshold()),
            candidates: 0,
        };
        list.candidates = list.count_candidates();
        Ok(list)
    }

    pub fn work(&self) -> Workload {
        Workload {
            candidates: self.candidates as f64,
            compared_words: MOST_DIMENSIONS as f64,
            item_words: MOST_DIMENSIONS as f64,
            is_for_cpu: true,
            ..Workload::default()
        }
    }

    fn queries(&self) -> &Sorted {
        self.left.as_ref().unwrap_or(&self.right)
    }

    fn count_candidates(&self) -> u64 {
        let mut near = Vec::new();
        let of_cell = |queries: &[u32]| {
            self.places_near(queries[0], &mut near);
            queries.len() as u64 * near.iter().map(|places| places.len() as u64).sum::<u64>()
        };
        self.queries().cells.chunk_by(u32::eq).map(of_cell).sum()
    }

    /// Sets `near` to the places of the right points in and around a `cell`.
    fn places_near(&self, cell: u32, near: &mut Vec<Range<usize>>) {
        let [x, y, z] = &self.axes;
        let start = |cell: u32| self.right.starts[cell as usize] as usize;
        let (layer, along) = (cell / z.cells, z.around(cell % z.cells));
        near.clear();
        for first in x.around(layer / y.cells).into_iter().flatten() {
            for second in y.around(layer % y.cells).into_iter().flatten() {
                let row = (first * y.cells + second) * z.cells;
                let places = along.iter().map(|it| start(row + it.start)..start(row + it.end));
                near.extend(places.filter(|places| !places.is_empty()));
            }
        }
    }

    /// A bit for each of a vector of right points, from the place `first` on, that the definition accepts.
    #[inline(always)]
    fn matches_from<S: Simd>(&self, simd: S, norm: Norm, query: Point, first: usize) -> u64 {
        let mut sums = S::f64s::splat(simd, 0.0);
        for (axis, own) in query.into_iter().enumerate() {
            let others = &self.right.coordinates[axis][first..first + S::f64s::LEN];
            let direct = (S::f64s::from_slice(simd, others) - own).abs();
            let gaps = direct.min(S::f64s::splat(simd, self.axes[axis].period) - direct);
            sums = match norm {
                Norm::Euclidean => sums + gaps * gaps,
                Norm::Manhattan => sums + gaps,
                Norm::Chebyshev => sums.max(gaps),
            };
        }
        sums.simd_le(self.most_sum).to_bitmask()
    }

    /// Puts the ids of the matches at `places` into `room`, which has a vector to spare, and counts them.
    #[inline(always)]
    fn list_matches<S: Simd>(
        &self,
        simd: S,
        norm: Norm,
        query: Point,
        Range { start: mut first, end }: Range<usize>,
        room: &mut [u32],
    ) -> usize {
        let (lanes, mut found) = (S::u32s::LEN, 0);
        while first < end {
            let low = self.matches_from(simd, norm, query, first);
            let high = self.matches_from(simd, norm, query, first + lanes / 2);
            let matches = (low | high << (lanes / 2)) & ((1 << lanes.min(end - first)) - 1);
            let ids = S::u32s::from_slice(simd, &self.right.ids[first..first + lanes]);
            let kept = ids.compress(<S::u32s as SimdBase<S>>::Mask::from_bitmask(simd, matches));
            kept.store_slice(&mut room[found..found + lanes]);
            found += matches.count_ones() as usize;
            first += lanes;
        }
        found
    }
}

fn most_sum(norm: Norm, radius: f64) -> f64 {
    let mut sum = norm.add_wide(0.0, radius).min(f64::MAX);
    while norm.length_at(sum) > radius {
        sum = sum.next_down();
    }
    while sum < f64::MAX && norm.length_at(sum.next_up()) <= radius {
        sum = sum.next_up();
    }
    sum
}

pub struct CellSearch<'s> {
    pub list: &'s CellList,
    /// The left side and the right.
    pub tables: [Table<'s>; 2],
}

impl ThresholdSearch for CellSearch<'_> {
    fn is_mutual(&self) -> bool {
        self.list.left.is_none()
    }

    fn passes(&self, PassRequest { rows, coverage, .. }: PassRequest) -> Result<Vec<Pass<'_>>> {
        let (list, ids) = (self.list, &self.list.queries().ids[..self.tables[0].len as usize]);
        let is_whole = rows.len() == ids.len();
        let inside = (0..).zip(ids).filter(|(_, id)| rows.contains(id)).map(|(place, _)| place);
        let places =
            if is_whole { Rows::Range(rows) } else { Rows::List(column::collect(inside)?) };
        let later_only = is_whole && self.is_mutual() && coverage == Coverage::HalfPairs;
        let coverage = (self.is_mutual() && !later_only).then_some(coverage);
        Ok(vec![host_scan::pass(Scan { list, later_only }, places, coverage)])
    }

    fn preparation(&self) -> Pass<'_> {
        host_scan::pass(Scan { list: self.list, later_only: false }, Rows::Range(0..0), None)
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.list.criterion.value_of_rows(&self.tables[0], left_id, &self.tables[1], right_id)
    }

    fn accepted(&self, _: &[[u32; 2]], _: Scratch) -> Result<Vec<[u32; 2]>> {
        unreachable!("a result on the device needs a GPU's search")
    }
}

/// Its queries are places among the sorted left points.
#[derive(Clone, Copy)]
struct Scan<'s> {
    list: &'s CellList,
    /// Whether a query meets only the points behind its own place.
    later_only: bool,
}

impl HostScan for Scan<'_> {
    fn traits(&self) -> Traits {
        self.list.work().traits(self.list.right.len() as u32)
    }

    fn search<'s>(&'s self, places: &'s Rows, keep: Keep) -> Box<dyn CpuSearch + 's> {
        Box::new(ScanOfQueries { scan: *self, places, keep })
    }
}

struct ScanOfQueries<'s> {
    scan: Scan<'s>,
    places: &'s Rows,
    keep: Keep,
}

impl ScanOfQueries<'_> {
    #[inline(always)]
    fn search_by<S: Simd>(
        &self,
        simd: S,
        norm: Norm,
        items: &[WorkItem],
        detail: Detail,
        out: &mut RunBuffer,
    ) {
        let Scan { list, later_only } = self.scan;
        let (queries, mut near, mut cell, mut room) =
            (list.queries(), Vec::new(), None, Vec::new());
        out.ids.clear();
        for first in items.iter().map(|item| item.tile as usize * TILE) {
            for at in first..self.places.len().min(first + TILE) {
                let place = self.places.id(at) as usize;
                if cell.replace(queries.cells[place]) != Some(queries.cells[place]) {
                    list.places_near(queries.cells[place], &mut near);
                    room.resize(near.iter().map(Range::len).sum::<usize>() + PADDING, 0);
                }
                let query = from_fn(|axis| queries.coordinates[axis][place]);
                let (left_id, least) = (queries.ids[place], if later_only { place + 1 } else { 0 });
                let mut found = 0;
                for places in &near {
                    let places = places.start.max(least)..places.end;
                    found += list.list_matches(simd, norm, query, places, &mut room[found..]);
                }
                if let (from, count @ 1..) = self.keep.left_out(left_id) {
                    found = keep_if(&mut room[..found], |id| id.wrapping_sub(from) >= count);
                }
                out.matches += found;
                if found > 0 && detail > Detail::Total {
                    out.runs.push(Run { left_id, start: out.ids.len() as u32, len: found as u32 });
                }
                if detail >= Detail::Ids {
                    out.ids.extend_from_slice(&room[..found]);
                }
            }
        }
    }
}

/// Moves the wanted `ids` to the front, and counts them.
fn keep_if(ids: &mut [u32], is_wanted: impl Fn(u32) -> bool) -> usize {
    (0..ids.len()).fold(0, |kept, at| {
        ids[kept] = ids[at];
        kept + usize::from(is_wanted(ids[kept]))
    })
}

impl CpuSearch for ScanOfQueries<'_> {
    /// The whole search is one batch, because each costs a round of waking the threads.
    fn ledger(&self) -> Ledger {
        let Scan { list, later_only } = self.scan;
        let all_tiles = list.queries().len().div_ceil(TILE).max(1) as u64;
        let candidates = (list.candidates >> u32::from(later_only)).div_ceil(all_tiles).max(1);
        let tiles = self.places.len().div_ceil(TILE);
        let spans = (0..tiles as u32).map(|tile| Span { tile, first: 0, len: 1, candidates });
        Ledger::new(spans.collect(), 1).with_least_items(tiles)
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        dispatch!(Level::new(), simd => match self.scan.list.criterion.norm() {
            Norm::Euclidean => self.search_by(simd, Norm::Euclidean, items, detail, out),
            Norm::Manhattan => self.search_by(simd, Norm::Manhattan, items, detail, out),
            Norm::Chebyshev => self.search_by(simd, Norm::Chebyshev, items, detail, out),
        });
    }
}
