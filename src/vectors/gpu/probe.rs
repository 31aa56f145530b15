//! Tries a device's matrix units before they are trusted, since no API specifies their precision.
//!
//! The real filter runs on products that are hard to round. Each point's product with its twin is
//! put just inside or outside the threshold, by the error that the margins allow.

use std::array::from_fn;

use super::tiles::{self, SketchesUniform};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::tuning::Filter;
use crate::driver::WorkItem;
use crate::gpu::matrices::MatrixUnits;
use crate::gpu::memory::Allocator;
use crate::gpu::{GROUP_SIZE, Gpu};
use crate::sinks::{BatchUniform, Survivors};
use crate::vectors::half::Half;
use crate::vectors::input::with_scratch;
use crate::vectors::method::Shape;
use crate::vectors::tiles::{PANEL, Row, Sketcher, product_error};

const POINTS: usize = GROUP_SIZE as usize;
/// Wider sketches share one kernel.
const MOST_WIDTH: usize = 288;

/// Whether `gpu` has matrix units whose kernel for `width` axes is as accurate as the margins assume.
pub fn has_sound_matrices(gpu: &Gpu, width: usize, control: &Control) -> bool {
    let Some(units) = &gpu.matrix_units else { return false };
    let (width, variant) = (width.min(MOST_WIDTH), tiles::matrices_variant(units, width));
    if let Some(&is_sound) = lock(&units.is_sound).get(&variant) {
        return is_sound;
    }
    let allowed = product_error(Filter::Matrices, width);
    match with_scratch(gpu, control, |allocator, _| errs_within(allocator, units, width, allowed)) {
        Ok(is_sound) => *lock(&units.is_sound).entry(variant).or_insert(is_sound),
        Err(error) => {
            tracing::warn!(%error, "cannot try the matrix units");
            false
        }
    }
}

/// Full mantissas. Some points have one large axis first, which swamps the others' low bits.
fn points(seed: usize, width: usize) -> Vec<Vec<f32>> {
    let coordinate = |point: usize, axis: usize| {
        let number = ((seed * POINTS + point) * width + axis) as u64;
        let noise = (number + 1).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let scale = match point / 2 % 4 {
            0 => 1.0,
            1 if axis == 0 => 2048.0,
            2 if noise >> 53 & 1 == 0 => 16_384.0,
            2 => -16_384.0,
            _ => 1.0 / (1 << (noise >> 50 & 7)) as f32,
        };
        Half::near((1.0 + (noise >> 54) as f32 / 1024.0) * scale).to_f32()
    };
    (0..POINTS).map(|point| (0..width).map(|axis| coordinate(point, axis)).collect()).collect()
}

fn errs_within(
    allocator: Allocator,
    units: &MatrixUnits,
    width: usize,
    allowed: f64,
) -> Result<bool> {
    let (queries, candidates) = (points(0, width), points(1, width));
    // The product, and the sum of its terms' magnitudes.
    let product = |query: usize, candidate: usize| {
        let terms = queries[query]
            .iter()
            .zip(&candidates[candidate])
            .map(|(&a, &b)| f64::from(a) * f64::from(b));
        terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()))
    };
    let candidate_terms: Vec<f32> =
        (0..POINTS).map(|point| (product(point, point).1 / -4.0) as f32).collect();
    let excess_and_error = |query, candidate: usize, query_term: f32| {
        let ((sum, size), term) =
            (product(query, candidate), f64::from(candidate_terms[candidate]));
        (sum + term + f64::from(query_term), allowed * (size + term.abs()))
    };
    let query_term = |point: usize| {
        let (excess, error) = excess_and_error(point, point, 0.0);
        (if point.is_multiple_of(2) { 1.05 * error } else { -1.05 * error } - excess) as f32
    };
    let query_terms: Vec<f32> = (0..POINTS).map(query_term).collect();
    let passed =
        run(allocator, units, [(&queries, &query_terms), (&candidates, &candidate_terms)])?;
    Ok((0..POINTS * POINTS).all(|pair| {
        let (query, candidate) = (pair / POINTS, pair % POINTS);
        let (excess, error) = excess_and_error(query, candidate, query_terms[query]);
        excess.abs() <= error || passed[pair] == (excess > 0.0)
    }))
}

/// Whether the filter lets each pair through. Each side has its points and their terms.
fn run(
    allocator: Allocator,
    units: &MatrixUnits,
    sides: [(&[Vec<f32>], &[f32]); 2],
) -> Result<Vec<bool>> {
    let shape = Shape { filter: Filter::Matrices, width: sides[0].0[0].len(), rotated: false };
    let sketch = |side: usize| {
        let ((points, terms), panel_words) = (sides[side], Sketcher::panel_words(shape));
        let mut words = vec![0; POINTS / PANEL * panel_words];
        for (first, words) in (0..).step_by(PANEL).zip(words.chunks_mut(panel_words)) {
            let mut panel: Vec<Row> = vec![from_fn(|at| terms[first + at])];
            panel.extend((0..shape.width).map(|axis| from_fn(|at| points[first + at][axis])));
            Sketcher::store(shape.filter, &panel, words);
        }
        allocator.filled(&words)
    };
    let (len, capacity) = (GROUP_SIZE, (POINTS * POINTS / PANEL) as u32);
    let (left, right, survivors) = (sketch(0)?, sketch(1)?, allocator.words(3 * capacity)?);
    let width = shape.width as u32;
    let sketches = allocator.uniform(&SketchesUniform {
        left_len: len,
        right_len: len,
        width,
        later_only: 0,
        reach: 0.0,
    })?;
    let batch =
        BatchUniform { run_capacity: capacity, item_count: 1, ..bytemuck::Zeroable::zeroed() };
    let batch = allocator.uniform(&batch)?;
    let items =
        allocator.filled(bytemuck::cast_slice(&[WorkItem { tile: 0, skip: 0, take: len }]))?;
    let mut buffers = vec![
        ("batch", &batch),
        ("items", &items),
        ("survivors", &survivors),
        ("sketches", &sketches),
    ];
    buffers.extend(tiles::buffers([&left, &right]));

    let kernel =
        allocator.gpu.kernel(tiles::matrices_variant(units, shape.width).with("NEAREST", false))?;
    let status = allocator
        .run("the probe of the matrix units", |recorder| recorder.dispatch(&kernel, 1, &buffers))?;
    let (words, mut passed) =
        (allocator.fetch(&survivors, (3 * capacity).into())?, vec![false; POINTS * POINTS]);
    for entry in bytemuck::cast_slice::<_, Survivors>(&words).iter().take(status.survivors as usize)
    {
        let pairs = passed.iter_mut().skip(entry.query as usize * POINTS + entry.first as usize);
        (0..32).zip(pairs).for_each(|(bit, passed)| *passed |= entry.bits >> bit & 1 != 0);
    }
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::stats::Meter;
    use crate::gpu::adapters::{Request, open};

    #[test]
    fn matrix_units_pass_the_probe_but_not_one_that_allows_no_rounding() {
        let (gpu, meter) = (open(&Request::default()).unwrap(), Meter::default());
        for width in [16, 128, 256, 1024] {
            assert_eq!(
                has_sound_matrices(&gpu, width, &Control::default()),
                gpu.matrix_units.is_some()
            );
        }
        assert!(gpu.matrix_units.is_some() || std::env::var_os("SIMJOIN_TEST_MATRICES").is_none());
        if let Some(units) = &gpu.matrix_units {
            assert!(!errs_within(Allocator::new(&gpu, &meter), units, 64, 0.0).unwrap());
        }
    }
}
