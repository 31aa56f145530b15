//! Tile against tile under a radius on the CPU, and the refinement of survivors.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::grid_on_cpu::WINDOW_WORDS;
use super::index::RadiusIndex;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::host::tile_filter::{filter, sum_between};
use crate::candidates::vectors::host::tile_pair::{TILE, TilePair};
use crate::candidates::vectors::host::tiles::HostTiles;
use crate::candidates::vectors::own_radii::OwnRadii;
use crate::candidates::vectors::panel::PANEL;
use crate::candidates::vectors::sketch::Sketcher;
use crate::data::vectors::norm::Norm;
use crate::exec::sink::{Detail, Run};
use crate::exec::{BlockPair, CpuSearch, Ledger, RunBuffer, WorkItem};
use crate::measures::common::margin::Margin;

pub struct TileSearch<'s> {
    pub join: &'s RadiusIndex<'s>,
    pub pair: BlockPair<'s>,
    pub left: Arc<HostTiles>,
    pub right: Arc<HostTiles>,
    margin: Margin,
    reach: f32,
    sketcher: &'s Sketcher,
}

impl<'s> TileSearch<'s> {
    pub fn new(join: &'s RadiusIndex, sketcher: &'s Sketcher, pair: BlockPair<'s>) -> Result<Self> {
        let left = HostTiles::of(
            pair.left,
            &join.left.table().of_queries(pair.queries),
            &join.layout,
            sketcher,
            &join.control,
        )?;
        let right = match std::ptr::eq(pair.left, pair.right) {
            true => left.clone(),
            false => HostTiles::of(
                pair.right,
                join.right.table(),
                &join.layout,
                sketcher,
                &join.control,
            )?,
        };
        let (margin, reach) =
            (join.margin(left.precision.max(right.precision)), sketcher.reach(join.radii()));
        Ok(Self { join, pair, left, right, margin, reach, sketcher })
    }

    #[inline(always)]
    pub fn margin_of(&self, left_id: u32) -> Margin {
        let precision = || self.left.precision.max(self.right.precision);
        self.join.own_radii().map_or(self.margin, |own| own.margin(left_id, precision()))
    }

    /// What the filter adds to the term of the query at `place`.
    pub fn reach_at(&self, place: usize) -> f32 {
        let own_reach = |own: OwnRadii| self.sketcher.reach(own.of(self.left.record(place).0));
        self.join.own_radii().map_or(self.reach, own_reach)
    }
}

impl CpuSearch for TileSearch<'_> {
    fn ledger(&self) -> Ledger {
        let spans =
            self.join.spans(self.sketcher, [&self.left.tiling, &self.right.tiling], self.pair);
        let window = (WINDOW_WORDS / self.sketcher.shape.width).clamp(256, 4096);
        Ledger::new(spans, window.next_multiple_of(PANEL) as u32)
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        macro_rules! search {
            ($norm:ident, $products:literal) => {
                dispatch!(Level::new(), simd => search::<_, { Norm::$norm as usize }, $products>(simd, self, items, detail, out))
            };
        }
        match (self.join.criterion.norm(), self.sketcher.shape.filter) {
            (Norm::Euclidean, Filter::Differences) => search!(Euclidean, false),
            // Halves are kept as f32, whose products are within the margin of the matrix units'.
            (Norm::Euclidean, _) => search!(Euclidean, true),
            (Norm::Manhattan, _) => search!(Manhattan, false),
            (Norm::Chebyshev, _) => search!(Chebyshev, false),
        }
    }
}

#[inline(always)]
pub fn search<S: Simd, const NORM: usize, const PRODUCTS: bool>(
    simd: S,
    search: &TileSearch,
    items: &[WorkItem],
    detail: Detail,
    out: &mut RunBuffer,
) {
    // For each query of a tile: the first of some candidates, and a bit for each that survived.
    let mut survivors = vec![Vec::new(); TILE];
    let (left, right, later_only) = (&*search.left, &*search.right, search.pair.later_only);
    let mut reaches = [0.0; TILE];
    for &item in items {
        let first = item.tile as usize * TILE;
        let queries = first..left.tiling.rows.len().min(first + TILE);
        queries.clone().for_each(|place| reaches[place % TILE] = search.reach_at(place));
        let candidates = item.skip as usize..(item.skip + item.take) as usize;
        let tiles = TilePair { left, right, queries, candidates, later_only, reaches: &reaches };
        filter::<S, NORM, PRODUCTS>(simd, tiles, &mut survivors);
        for (query, survivors) in (item.tile as usize * TILE..).zip(&mut survivors) {
            if !survivors.is_empty() {
                refine(simd, Norm::ALL[NORM], search, query, survivors, detail, out);
                survivors.clear();
            }
        }
    }
}

/// Compares a query with its survivors on every axis.
#[inline(always)]
fn refine<S: Simd>(
    simd: S,
    norm: Norm,
    search: &TileSearch,
    query: usize,
    survivors: &[(usize, u64)],
    detail: Detail,
    out: &mut RunBuffer,
) {
    let (left_id, own) = search.left.record(query);
    let thresholds = search.margin_of(left_id).thresholds(norm, search.left.extents[query]);
    let (first_left_out, left_out) = search.pair.keep.left_out(left_id);
    let start = out.matches;
    for &(first, mut bits) in survivors {
        out.refinements += u64::from(bits.count_ones());
        while bits != 0 {
            let (id, other) = search.right.record(first + bits.trailing_zeros() as usize);
            bits &= bits - 1;
            let sum = sum_between(simd, norm, own, other);
            if sum > thresholds.possible || id.wrapping_sub(first_left_out) < left_out {
                continue;
            }
            out.rechecks += u64::from(sum > thresholds.sure);
            if sum <= thresholds.sure || search.join.matches(left_id, id) {
                if detail >= Detail::Ids {
                    out.ids.truncate(out.matches);
                    out.ids.push(id);
                }
                out.matches += 1;
            }
        }
    }
    if out.matches > start && detail > Detail::Total {
        out.runs.push(Run { left_id, start: start as u32, len: (out.matches - start) as u32 });
    }
}
