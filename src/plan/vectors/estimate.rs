//! What a sample says about the k-th distance, and about how well a tree prunes.
//!
//! A bad sample can only slow a search down. Nothing here bears on its result.

use rayon::prelude::*;

use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::candidates::vectors::kd_order::LEAF;
use crate::candidates::vectors::nearest::list::NearestList;
use crate::candidates::vectors::nearest::tree::{Tree, Walk};
use crate::data::vectors::frame::Frame;
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::data::vectors::values::Values;
use crate::exec::Rows;
use crate::measures::common::criterion::Criterion;

const QUERIES: usize = 32;
/// The ranks whose distances are compared.
const NEAR: usize = 2;
const FAR: usize = 8;
/// The k of a trial walk.
const TRIAL_K: usize = 4;
/// At so many times a distance from the centre, a margin is about as wide as that distance.
const RESOLVED_DISTANCES: f64 = (1 << 21) as f64;

/// The usual distance of a query's k-th point, from sampled rows of the `right` side's `len`, and of
/// the `left` one unless that is the same.
pub fn usual_distance(
    left: Option<&[f64]>,
    right: &[f64],
    dimensions: usize,
    norm: Norm,
    len: u32,
    k: usize,
) -> f64 {
    let (queries, own) = (left.unwrap_or(right), usize::from(left.is_none()));
    let ranked = |query: &[f64]| {
        let distance = |point: &[f64]| norm.of(query.iter().zip(point).map(|(a, b)| a - b));
        let mut distances: Vec<f64> = right.chunks(dimensions).map(distance).collect();
        let kept = distances.len().min(FAR + own).checked_sub(1)?;
        distances.select_nth_unstable_by(kept, f64::total_cmp).0.sort_unstable_by(f64::total_cmp);
        Some([1, NEAR, FAR].map(|rank| distances[kept.min(rank + own - 1)]))
    };
    let step = (queries.len() / dimensions).div_ceil(QUERIES).max(1);
    let queries =
        queries.par_chunks(dimensions).step_by(step).with_min_len((64 / dimensions).max(1));
    let mut found: Vec<[f64; 3]> = queries.filter_map(ranked).collect();
    found.retain(|[_, near, _]| *near > 0.0);
    found.sort_unstable_by(|a, b| a[1].total_cmp(&b[1]));
    let Some(&[_, near, _]) = found.get(found.len() / 2) else {
        return 0.0;
    };
    // A query beside a small cluster sees the next one far off, which says nothing of either.
    let growth = found.iter().map(|[_, near, far]| (far / near).min(4.0).ln()).sum::<f64>()
        / found.len() as f64;
    // Near a point, the number within a distance grows as this power of it.
    let dimension = ((FAR as f64 / NEAR as f64).ln() / growth).clamp(1.0, dimensions as f64);
    let rank = k as f64 * (right.len() / dimensions) as f64 / f64::from(len);
    near * (rank / NEAR as f64).powf(1.0 / dimension)
}

/// The share of the sampled `queries` that lie so far out that f32 cannot order points at `distance`.
pub fn unresolved_share(queries: &[f64], frame: &Frame, distance: f64) -> f64 {
    let farthest = RESOLVED_DISTANCES * distance * frame.scale;
    let is_unresolved = |query: &&[f64]| {
        frame
            .axes
            .iter()
            .any(|&(axis, centre)| (query[axis] * frame.scale - centre).abs() > farthest)
    };
    let queries = queries.chunks(frame.axes.len());
    let unresolved = queries.clone().filter(is_unresolved).count();
    if distance > 0.0 { unresolved as f64 / queries.len().max(1) as f64 } else { 0.0 }
}

/// About how many points a query meets in a tree. Beyond few dimensions, that depends on the data
/// by orders of magnitude: so this walks trees on two samples, and extends their trend.
pub fn visits([left, right]: [Points; 2], norm: Norm, k: usize, control: &Control) -> Result<f64> {
    let (dimensions, len) = (right.dimensions(), f64::from(right.len()));
    let if_uniform = (2.0 * (k + LEAF) as f64 * (0.8 * dimensions as f64).exp2()).min(len);
    let sample_len = (right.len().min(left.len()) as usize / 128)
        .clamp(512, 1 << 14)
        .min((1 << 21) / dimensions);
    if dimensions <= 4 || sample_len < 256 || right.len() < 2048 || left.len() == 0 {
        return Ok(if_uniform);
    }
    let queries = left.sample(&sampled_ids(left.len(), QUERIES - 1), control)?;
    let met = |len: usize| {
        let values = right.sample(&sampled_ids(right.len(), len), control)?;
        let len = (values.len() / dimensions) as u32;
        let tree = Tree::new(
            &Rows::Range(0..len),
            &Table::plain(Values::F64(&values), dimensions, len),
            control,
        )?;
        let leaves_met = |point| {
            let best =
                &mut NearestList::new(Criterion::Within(norm, f64::INFINITY), dimensions, TRIAL_K);
            tree.search(
                norm,
                &mut Walk { point, left_out: u32::MAX, rank_of: None::<fn(u32) -> f64>, best },
            )
        };
        let leaves: usize = queries.par_chunks(dimensions).map(leaves_met).sum();
        Result::Ok((leaves * LEAF) as f64 / (queries.len() / dimensions) as f64)
    };
    let (few, more) = (met(sample_len / 8)?, met(sample_len)?);
    let power = (more / few).log(8.0).clamp(0.0, 1.0);
    let for_k = ((k + LEAF) as f64 / (TRIAL_K + LEAF) as f64).powf(1.0 - power);
    Ok((more * (len / sample_len as f64).powf(power) * for_k).min(if_uniform))
}

pub fn has_duplicates(rows: &[f64], dimensions: usize) -> bool {
    let mut rows: Vec<&[u64]> = bytemuck::cast_slice(rows).chunks(dimensions).collect();
    rows.sort_unstable();
    rows.windows(2).any(|pair| pair[0] == pair[1])
}

/// How far all but the odd outlier of `rows` lie from `centres` along any axis.
pub fn extent(rows: &[f64], centres: &[f64]) -> f64 {
    let of_row = |row: &[f64]| Norm::Chebyshev.of(row.iter().zip(centres).map(|(a, b)| a - b));
    let mut extents: Vec<f64> = rows.chunks(centres.len()).map(of_row).collect();
    extents.sort_unstable_by(|a, b| b.total_cmp(a));
    extents.get(extents.len() / 256).copied().unwrap_or(0.0)
}

pub fn medians(rows: &[f64], dimensions: usize) -> Vec<f64> {
    let median = |axis| {
        let mut values: Vec<f64> = rows.iter().skip(axis).step_by(dimensions).copied().collect();
        let middle = values.len() / 2;
        if values.is_empty() {
            0.0
        } else {
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        }
    };
    (0..dimensions).map(median).collect()
}
