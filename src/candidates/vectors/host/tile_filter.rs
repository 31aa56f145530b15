//! The register-blocked SIMD filter: a few queries against two vectors of candidates at a time.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::byte_filter;
use super::tile_pair::{TILE, TilePair};
use crate::candidates::vectors::panel::PANEL;
use crate::data::vectors::norm::Norm;

const MOST_QUERIES: usize = 8;

/// Adds to the `survivors` of each query of the tile.
#[inline(always)]
pub fn filter<S: Simd, const NORM: usize, const PRODUCTS: bool>(
    simd: S,
    pair: TilePair,
    survivors: &mut [Vec<(usize, u64)>],
) {
    if PRODUCTS && pair.right.is_in_bytes {
        return byte_filter::filter(pair, survivors);
    }
    // Sixteen lanes come with 32 registers, and fewer mostly with 16.
    let (norm, lanes) = (Norm::ALL[NORM], S::f32s::LEN);
    let queries = if lanes == 16 { MOST_QUERIES } else { MOST_QUERIES / 2 };
    let tile = pair.queries.start / queries * queries..pair.queries.end;
    let Range { start, end } = pair.candidates;

    for first in (start / (2 * lanes) * (2 * lanes)..end).step_by(2 * lanes) {
        let (terms, candidate_axes) = pair.right.panel::<f32>(first);
        let column = first % PANEL / (2 * lanes) * (2 * lanes);
        let load = |row: &[f32; PANEL], half: usize| {
            S::f32s::from_slice(simd, &row[column + half * lanes..][..lanes])
        };
        let zero = S::f32s::splat(simd, 0.0);
        let opening = if PRODUCTS { [load(terms, 0), load(terms, 1)] } else { [zero; 2] };

        for first_query in tile.clone().step_by(queries) {
            let (own_terms, query_axes) = pair.left.panel::<f32>(first_query);
            let own = first_query % PANEL / queries * queries;
            let mut sums = [opening; MOST_QUERIES];
            for (query_row, candidate_row) in query_axes.iter().zip(candidate_axes) {
                let candidates = [load(candidate_row, 0), load(candidate_row, 1)];
                for (sums, &value) in sums.iter_mut().zip(&query_row[own..][..queries]) {
                    let value = S::f32s::splat(simd, value);
                    for (sum, candidate) in sums.iter_mut().zip(candidates) {
                        *sum = match PRODUCTS {
                            true => candidate.mul_add(value, *sum),
                            false => add::<S>(norm, *sum, candidate - value),
                        };
                    }
                }
            }
            let mut passed = [0; MOST_QUERIES];
            let terms = own_terms[own..][..queries].iter().zip(&pair.reaches[first_query % TILE..]);
            for ((passed, [low, high]), (term, reach)) in passed.iter_mut().zip(sums).zip(terms) {
                let reach = term + reach;
                let (low, high) = match PRODUCTS {
                    true => (low.simd_ge(-reach), high.simd_ge(-reach)),
                    false => (low.simd_le(norm.sum_at(reach)), high.simd_le(norm.sum_at(reach))),
                };
                if (low | high).any_true() {
                    *passed = low.to_bitmask() | high.to_bitmask() << lanes;
                }
            }
            if passed != [0; MOST_QUERIES] {
                pair.keep(first_query, first, &passed, survivors);
            }
        }
    }
}

#[inline(always)]
pub fn sum_between<S: Simd>(simd: S, norm: Norm, a: &[f32], b: &[f32]) -> f32 {
    let lanes = S::f32s::LEN;
    let (whole, mut sum) = (a.len() / lanes * lanes, 0.0);
    if whole > 0 {
        let mut sums = S::f32s::splat(simd, 0.0);
        for (a, b) in a.chunks_exact(lanes).zip(b.chunks_exact(lanes)) {
            sums =
                add::<S>(norm, sums, S::f32s::from_slice(simd, a) - S::f32s::from_slice(simd, b));
        }
        sum = if norm == Norm::Chebyshev { sums.reduce_max() } else { sums.reduce_sum() };
    }
    a[whole..].iter().zip(&b[whole..]).fold(sum, |sum, (a, b)| norm.add(sum, a - b))
}

/// As [`Norm::add`], on every lane.
#[inline(always)]
pub fn add<S: Simd>(norm: Norm, sum: S::f32s, difference: S::f32s) -> S::f32s {
    match norm {
        Norm::Euclidean => difference.mul_add(difference, sum),
        Norm::Manhattan => sum + difference.abs(),
        Norm::Chebyshev => sum.max(difference.abs()),
    }
}
