//! Tries a device's matrix units before they are trusted, since no API specifies their precision.
//!
//! The real filter runs on products that are hard to round. Each point's product with its twin is
//! put just inside or outside the threshold, by the error that the margins allow. A search for the
//! nearest also relies on small whole numbers having exact products.

use super::device::tiles;
use super::nearest::bags::kernels::{Bag, Entry};
use super::probe_buffers::{
    BAG_WORDS, ENTRY_WORDS, MOST_SURVIVORS, POINTS, ProbeBuffers, ProbeWork,
};
use super::profile::EXACT_SQUARE;
use super::sketch::product_error;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::{block_on, lock};
use crate::base::tuning::Filter;
use crate::data::vectors::half::Half;
use crate::exec::sink::Survivors;
use crate::gpu::compose::Variant;
use crate::gpu::matrices::{MatrixKernel, MatrixUnits};
use crate::gpu::memory::{Allocator, Scratch};
use crate::gpu::{GROUP_SIZE, Gpu, Recorder, trial};

/// Wider sketches share one kernel.
const MOST_WIDTH: usize = 288;

fn variant_of(units: &MatrixUnits, kernel: MatrixKernel) -> Variant {
    tiles::matrices_variant(units, kernel.width).with("NEAREST", kernel.has_own_reaches)
}

/// The narrowest form that runs the same code as `kernel`.
pub fn shared_form(kernel: MatrixKernel) -> MatrixKernel {
    MatrixKernel { width: kernel.width.min(MOST_WIDTH), ..kernel }
}

/// What `kernel` takes for a pair that does not survive. The trial ends as soon as that is below `expected`.
pub fn seconds_a_pair(
    gpu: &Gpu,
    kernel: MatrixKernel,
    expected: f64,
    control: &Control,
) -> Result<f64> {
    // A filter reads the last panel in place of any later one, so a tile can meet many candidates.
    const WINDOW: u32 = 6144;
    let units = gpu.matrix_units.as_ref().expect("they have passed the probe");
    let (points, terms) = (vec![vec![1.0; kernel.width]; POINTS], [-1e6; POINTS]);
    let pairs = f64::from(GROUP_SIZE * WINDOW);
    Scratch::lend(gpu, control, |Scratch { allocator, .. }| {
        let work = ProbeWork { groups: trial::MOST_GROUPS, window: WINDOW };
        let buffers = ProbeBuffers::new(allocator, kernel, [(&points, &terms); 2], work)?;
        let filter = gpu.kernel(variant_of(units, kernel))?;
        Ok(block_on(trial::seconds_a_group(
            allocator,
            &filter,
            &buffers.named(),
            expected * pairs,
        ))? / pairs)
    })
}

/// Whether `gpu` has matrix units on which `kernel` is as accurate as the margins assume.
pub fn has_sound_matrices(gpu: &Gpu, kernel: MatrixKernel, control: &Control) -> bool {
    let Some(units) = &gpu.matrix_units else { return false };
    let kernel = shared_form(kernel);
    let variant = variant_of(units, kernel);
    if let Some(&is_sound) = lock(&units.is_sound).get(&variant) {
        return is_sound;
    }
    let allowed = product_error(Filter::Matrices, kernel.width);
    let try_both = |Scratch { allocator, .. }: Scratch| {
        Ok(errs_within(allocator, units, kernel, fractions, allowed)?
            && (!kernel.has_own_reaches
                || errs_within(allocator, units, kernel, whole_numbers, 0.0)?))
    };
    match Scratch::lend(gpu, control, try_both) {
        Ok(is_sound) => *lock(&units.is_sound).entry(variant).or_insert(is_sound),
        Err(error) => {
            tracing::warn!(%error, "cannot try the matrix units");
            false
        }
    }
}

/// A coordinate, given the number of its point, its axis, the width and some random bits.
type Coordinates = fn(usize, usize, usize, u64) -> f32;

/// Full mantissas. Some points have one large axis first, which swamps the others' low bits.
fn fractions(point: usize, axis: usize, _width: usize, noise: u64) -> f32 {
    let scale = match point / 2 % 4 {
        0 => 1.0,
        1 if axis == 0 => 2048.0,
        2 if noise >> 53 & 1 == 0 => 16_384.0,
        2 => -16_384.0,
        _ => 1.0 / (1 << (noise >> 50 & 7)) as f32,
    };
    Half::near((1.0 + (noise >> 54) as f32 / 1024.0) * scale).to_f32()
}

/// Points nearly as long as exact ones may be: by all of their axes, or by the first alone.
fn whole_numbers(point: usize, axis: usize, width: usize, noise: u64) -> f32 {
    let largest = match (point / 2 % 2, axis) {
        (0, _) => (EXACT_SQUARE / width as f64).sqrt() - 1.0,
        (_, 0) => EXACT_SQUARE.sqrt() - 8.0,
        _ => 7.0,
    };
    let sign = if (point / 4).is_multiple_of(2) || noise >> 53 & 1 == 0 { 1.0 } else { -1.0 };
    sign * (largest as f32 - (noise >> 61) as f32).floor()
}

fn errs_within(
    allocator: Allocator,
    units: &MatrixUnits,
    kernel: MatrixKernel,
    coordinates: Coordinates,
    allowed: f64,
) -> Result<bool> {
    let width = kernel.width;
    let [queries, candidates] = [0, 1].map(|side| -> Vec<Vec<f32>> {
        let coordinate = |point: usize, axis: usize| {
            let number = ((side * POINTS + point) * width + axis) as u64;
            coordinates(point, axis, width, (number + 1).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        };
        (0..POINTS).map(|point| (0..width).map(|axis| coordinate(point, axis)).collect()).collect()
    });
    // The product, and the sum of its terms' magnitudes.
    let product = |query: usize, candidate: usize| {
        let terms = queries[query]
            .iter()
            .zip(&candidates[candidate])
            .map(|(&a, &b)| f64::from(a) * f64::from(b));
        terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()))
    };
    let candidate_terms: Vec<f32> =
        (0..POINTS).map(|point| (product(point, point).1 / -2.0) as f32).collect();
    let excess_and_error = |query, candidate: usize, query_term: f32| {
        let ((sum, size), term) =
            (product(query, candidate), f64::from(candidate_terms[candidate]));
        (sum + term + f64::from(query_term), allowed * (size + term.abs()))
    };
    let query_term = |point: usize| {
        let (excess, error) = excess_and_error(point, point, 0.0);
        // Exact sums are multiples of a half.
        let offset = if allowed > 0.0 { 1.05 * error } else { 0.25 };
        (if point.is_multiple_of(2) { offset } else { -offset } - excess) as f32
    };
    let query_terms: Vec<f32> = (0..POINTS).map(query_term).collect();
    let sides = [(&queries[..], &query_terms[..]), (&candidates, &candidate_terms)];
    let passed = run(allocator, variant_of(units, kernel), kernel, sides)?;
    Ok((0..POINTS * POINTS).all(|pair| {
        let (query, candidate) = (pair / POINTS, pair % POINTS);
        let (excess, error) = excess_and_error(query, candidate, query_terms[query]);
        excess.abs() <= error || passed[pair] == (excess > 0.0)
    }))
}

/// Whether the filter lets each pair through. Each side has its points and their terms.
fn run(
    allocator: Allocator,
    filter: Variant,
    kernel: MatrixKernel,
    sides: [(&[Vec<f32>], &[f32]); 2],
) -> Result<Vec<bool>> {
    let own =
        ProbeBuffers::new(allocator, kernel, sides, ProbeWork { groups: 1, window: GROUP_SIZE })?;
    let (buffers, ProbeBuffers { bags, entries, survivors, .. }) = (own.named(), &own);
    let filter = allocator.gpu.kernel(filter)?;
    let probe = |recorder: &mut Recorder| recorder.dispatch(&filter, 1, &buffers);
    let status = block_on(allocator.run("the probe of the matrix units", probe))?;
    let mut passed = vec![false; POINTS * POINTS];
    if kernel.has_own_reaches {
        let bags = block_on(allocator.fetch(bags, BAG_WORDS as u64))?;
        let entries = block_on(allocator.fetch(entries, ENTRY_WORDS.into()))?;
        let contents = bytemuck::cast_slice::<_, Entry>(&entries).chunks(POINTS);
        let bags = bytemuck::cast_slice::<_, Bag>(&bags).iter().zip(contents);
        for ((bag, entries), passed) in bags.zip(passed.chunks_mut(POINTS)) {
            let places = entries.iter().take(bag.count as usize).map(|entry| entry.id as usize);
            places.filter(|&place| place < POINTS).for_each(|place| passed[place] = true);
        }
        return Ok(passed);
    }
    let words = block_on(allocator.fetch(survivors, (3 * MOST_SURVIVORS).into()))?;
    for entry in bytemuck::cast_slice::<_, Survivors>(&words).iter().take(status.survivors as usize)
    {
        let pairs = passed.iter_mut().skip(entry.query as usize * POINTS + entry.first as usize);
        (0..32).zip(pairs).for_each(|(bit, passed)| *passed |= entry.bits >> bit & 1 != 0);
    }
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Arc;

    use super::*;
    use crate::base::stats::Meter;
    use crate::{Device, Engine, Euclidean, Index, Tuning, Vectors};

    /// CI runs these on an adapter with matrices too, and says so by this variable.
    fn open_engine() -> (Engine, Arc<Gpu>) {
        let engine = Engine::builder().device(Device::Gpu).build().unwrap();
        let gpu = engine.0.gpu().unwrap();
        assert!(gpu.matrix_units.is_some() || std::env::var_os("SIMJOIN_TEST_MATRICES").is_none());
        (engine, gpu)
    }

    #[test]
    fn matrix_units_pass_the_probe_but_not_one_that_allows_no_rounding() {
        let ((_, gpu), meter) = (open_engine(), Meter::default());
        for has_own_reaches in [false, true] {
            for width in [16, 128, 256, 1024] {
                let kernel = MatrixKernel { width, has_own_reaches };
                let is_sound = has_sound_matrices(&gpu, kernel, &Control::default());
                assert_eq!(is_sound, gpu.matrix_units.is_some(), "{kernel:?}");
            }
            if let Some(units) = &gpu.matrix_units {
                let kernel = MatrixKernel { width: 64, has_own_reaches };
                let allocator = Allocator::new(&gpu, &meter);
                assert!(
                    !errs_within(allocator, units, kernel, fractions, f64::MIN_POSITIVE).unwrap()
                );
            }
        }
    }

    #[test]
    fn only_matrix_kernels_that_passed_the_probe_run() {
        let (engine, gpu) = open_engine();
        let mut random = fastrand::Rng::with_seed(1);
        let points = Vectors::shared((0..200 * 32).map(|_| random.f32()).collect::<Vec<_>>(), 32);
        let (points, by_matrices) = (points.unwrap(), Tuning::new().filter(Filter::Matrices));
        let indexes = [Euclidean.within(1.8), Euclidean.nearest(3)]
            .map(|predicate| engine.index(&points, predicate).wait().unwrap());
        let forced =
            |index: &Index<_>| index.self_join().tuning(by_matrices.clone()).pairs().wait();
        let Some(units) = &gpu.matrix_units else {
            return assert!(indexes.iter().all(|index| forced(index).is_err()));
        };
        let found = indexes.each_ref().map(|index| forced(index).unwrap());
        let used: HashSet<_> = lock(&gpu.faults.used).keys().cloned().collect();
        let used: HashSet<_> = used.into_iter().filter(|it| it.path.contains("matrices")).collect();
        assert!(used.len() >= 2 && used == lock(&units.is_sound).keys().cloned().collect());

        lock(&units.is_sound).values_mut().for_each(|is_sound| *is_sound = false);
        for (index, found) in indexes.iter().zip(found) {
            assert!(forced(index).unwrap_err().to_string().contains("no matrix units"));
            let without = index.self_join().pairs().wait().unwrap();
            assert!(
                !without.stats().plan().contains("matrices") && without.iter().eq(found.iter())
            );
        }
    }
}
