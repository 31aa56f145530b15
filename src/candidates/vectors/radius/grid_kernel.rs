//! The SIMD filter of a grid: one query against a vector of candidates at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::grid_bins;
use super::grid_on_cpu::{CellRanges, GridSearchOnCpu, WINDOW_WORDS};
use crate::candidates::vectors::host::block::OVERHANG;
use crate::candidates::vectors::host::tile_filter::add;
use crate::data::vectors::norm::Norm;
use crate::exec::sink::{Detail, Run};
use crate::exec::{CpuSearch, Ledger, RunBuffer, WorkItem};
use crate::gpu::GROUP_SIZE;
use crate::measures::common::margin::Extent;

/// The axes after which a comparison may stop. Each look is a branch that is hard to predict.
const AXES_A_LOOK: usize = 16;

/// `DIMENSIONS` is the dimension, which unrolls the sum, or 0 for any.
#[inline(always)]
pub fn search<S: Simd, const NORM: usize, const DIMENSIONS: usize>(
    simd: S,
    search: &GridSearchOnCpu,
    items: &[WorkItem],
    detail: Detail,
    out: &mut RunBuffer,
) {
    let (left_axes, right_axes, right_ids) =
        (search.left.axes(), search.right.axes(), search.right.ids());
    let dimensions = if DIMENSIONS > 0 { DIMENSIONS } else { right_axes.len() };
    let (right_axes, mut query) = (&right_axes[..dimensions], vec![0.0; dimensions]);
    let (norm, lanes, mut candidates) = (Norm::ALL[NORM], S::f32s::LEN, CellRanges::default());
    let may_stop = search.join.short_circuit && dimensions > AXES_A_LOOK;

    for item in items {
        for at in search.queries(item.tile) {
            query.iter_mut().zip(&left_axes).for_each(|(own, axis)| *own = axis[at as usize]);
            let left_id = search.left.ids()[at as usize];
            let thresholds =
                search.margin_of(left_id).thresholds(norm, Extent::of(norm, &query[..dimensions]));
            let (first_left_out, left_out) = search.pair.keep.left_out(left_id);

            let start = if detail >= Detail::Ids { out.matches } else { 0 };
            if out.ids.len() < start + item.take as usize + OVERHANG {
                out.ids.resize(2 * start + item.take as usize + OVERHANG, 0);
            }
            let (room, mut found) = (&mut out.ids[start..], 0);
            for Range { start: mut first, end } in candidates.in_window(search, at, item) {
                while first < end {
                    let mut sum = S::f32s::splat(simd, 0.0);
                    for (axes, own) in
                        right_axes.chunks(AXES_A_LOOK).zip(query[..dimensions].chunks(AXES_A_LOOK))
                    {
                        for (axis, &own) in axes.iter().zip(own) {
                            let values = S::f32s::from_slice(simd, &axis[first..first + lanes]);
                            sum = add::<S>(norm, sum, values - own);
                        }
                        if may_stop && !sum.simd_le(thresholds.possible).any_true() {
                            break;
                        }
                    }
                    let ids = S::u32s::from_slice(simd, &right_ids[first..first + lanes]);
                    let wanted = (ids - first_left_out).simd_ge(left_out).to_bitmask()
                        & ((1 << lanes.min(end - first)) - 1);
                    let mut matching = sum.simd_le(thresholds.sure).to_bitmask() & wanted;
                    let doubtful =
                        sum.simd_le(thresholds.possible).to_bitmask() & wanted & !matching;
                    if doubtful != 0 {
                        out.rechecks += u64::from(doubtful.count_ones());
                        matching |= settle(search, left_id, &right_ids[first..], doubtful);
                    }
                    if detail >= Detail::Ids {
                        let kept = ids
                            .compress(<S::u32s as SimdBase<S>>::Mask::from_bitmask(simd, matching));
                        kept.store_slice(&mut room[found..found + lanes]);
                    }
                    found += matching.count_ones() as usize;
                    first += lanes;
                }
            }
            if found > 0 && detail > Detail::Total {
                out.runs.push(Run { left_id, start: start as u32, len: found as u32 });
            }
            out.matches += found;
        }
    }
}

/// The `doubtful` lanes that the definition accepts.
#[cold]
fn settle(search: &GridSearchOnCpu, left_id: u32, right_ids: &[u32], doubtful: u64) -> u64 {
    let lanes = (0..OVERHANG).filter(|lane| doubtful >> lane & 1 != 0);
    lanes.filter(|&lane| search.join.matches(left_id, right_ids[lane])).map(|lane| 1 << lane).sum()
}

impl CpuSearch for GridSearchOnCpu<'_> {
    fn ledger(&self) -> Ledger {
        let window = (WINDOW_WORDS / self.join.left.dimensions()).clamp(64, 4096) as u32;
        let tiles =
            (0..(self.left.len as u32).div_ceil(GROUP_SIZE)).into_par_iter().with_min_len(8);
        Ledger::new(
            tiles
                .map_init(CellRanges::default, |candidates, tile| self.span(tile, candidates))
                .collect(),
            window,
        )
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        macro_rules! search {
            ($norm:ident, $dimensions:literal) => {
                dispatch!(Level::new(), simd => search::<_, { Norm::$norm as usize }, $dimensions>(simd, self, items, detail, out))
            };
        }
        if !self.join.bin_edges.is_empty() {
            return dispatch!(Level::new(), _ => grid_bins::count(self, self.join.criterion.norm(), items, out));
        }
        match (self.join.criterion.norm(), self.join.left.dimensions()) {
            (Norm::Euclidean, 1) => search!(Euclidean, 1),
            (Norm::Euclidean, 2) => search!(Euclidean, 2),
            (Norm::Euclidean, 3) => search!(Euclidean, 3),
            (Norm::Euclidean, _) => search!(Euclidean, 0),
            (Norm::Manhattan, _) => search!(Manhattan, 0),
            (Norm::Chebyshev, _) => search!(Chebyshev, 0),
        }
    }
}
