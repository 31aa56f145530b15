//! A projection onto the principal axes of a sample, along which a short prefix prunes most.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::panel::{PANEL, Row};
use crate::base::sampling::spread_of;

/// Rounds of orthogonal iteration. Axes that are only roughly principal cost a little speed.
const ROUNDS: usize = 4;
/// The widest axis is about the first, so it is sought among these.
const LEADING_AXES: usize = 4;

/// The rows that each is multiplied with, to tell whether axes are correlated.
const PARTNERS: usize = 8;
/// Below this ratio of all squared covariances to the squared variances, a rotation gains next to nothing.
const LEAST_CORRELATED: f64 = 1.1;

pub struct Rotation {
    dimensions: usize,
    /// Nearly orthonormal rows, or rows of zeros.
    rows: Vec<f32>,
    /// No vector gets longer by more than this factor.
    pub stretch: f64,
    /// How far from zero nearly all coordinates lie, along the widest of the leading axes.
    pub spread: f64,
}

impl Rotation {
    pub const MOST_DIMENSIONS: usize = 4096;
    pub const MOST_AXES: usize = 256;

    /// Whether the axes of the centred rows in `sample` are correlated. If not, they are principal already.
    ///
    /// The mean square of two rows' product is the sum of all squared covariances, and the mean of the
    /// product of their squares is that of the squared variances alone.
    pub fn could_help(sample: &[f32], dimensions: usize) -> bool {
        let mut points = tamed(sample, dimensions);
        let len = points.len() / dimensions;
        let mut mean = vec![0.0; dimensions];
        points
            .chunks(dimensions)
            .for_each(|point| add_multiple(&mut mean, 1.0 / len as f32, point));
        points.chunks_mut(dimensions).for_each(|point| add_multiple(point, -1.0, &mean));
        let point = |at: usize| &points[at % len * dimensions..][..dimensions];
        let squares_of = |pair: usize| {
            let (a, b) = (point(pair), point(pair + (pair / len + 1) * len / (2 * PARTNERS + 1)));
            let products: Vec<f32> = a.iter().zip(b).map(|(a, b)| a * b).collect();
            [dot(a, b).powi(2), dot(&products, &products)].map(f64::from)
        };
        let squares: Vec<_> = (0..PARTNERS * len).into_par_iter().map(squares_of).collect();
        let [all, variances] = [0, 1].map(|at| squares.iter().map(|it| it[at]).sum::<f64>());
        all > LEAST_CORRELATED * variances
    }

    /// `sample` holds centred rows.
    pub fn fit(sample: &[f32], dimensions: usize) -> Self {
        let points = tamed(sample, dimensions);
        let mut rows = vec![0.0; dimensions.min(Self::MOST_AXES) * dimensions];
        for (axis, row) in rows.chunks_mut(dimensions).enumerate() {
            // A little of every axis, so that none is missed for being uncorrelated with the first.
            for (at, value) in row.iter_mut().enumerate() {
                let noise = ((axis * dimensions + at) as u64 + 1)
                    .pow(2)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15);
                *value = if at == axis { 1.0 } else { (noise >> 56) as i8 as f32 / 1e4 };
            }
        }
        for _ in 0..ROUNDS {
            rows.par_chunks_mut(dimensions).for_each(|row| {
                dispatch!(Level::new(), _ => multiply_by_covariance(row, &points));
            });
            dispatch!(Level::new(), _ => orthonormalise(&mut rows, dimensions));
        }
        // Gershgorin's bound on the greatest eigenvalue of the rows' Gram matrix.
        let wide_dot = |a: &[f32], b: &[f32]| -> f64 {
            a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
        };
        let row_sum = |a| rows.chunks(dimensions).map(|b| wide_dot(a, b).abs()).sum::<f64>();
        let eigenvalue = rows.par_chunks(dimensions).map(row_sum).reduce(|| 1.0, f64::max);
        let spread_along =
            |row| spread_of(sample.chunks(dimensions).map(|point| dot(row, point).into()));
        let spread =
            rows.chunks(dimensions).take(LEADING_AXES).map(spread_along).fold(0.0, f64::max);
        Self { dimensions, stretch: eigenvalue.sqrt() * (1.0 + 1e-9), spread, rows }
    }

    pub fn axes(&self) -> usize {
        self.rows.len() / self.dimensions
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.rows.chunks_exact(self.dimensions)
    }

    /// One coordinate of a rotated point, in f64.
    pub fn coordinate(&self, axis: usize, point: &[f64]) -> f64 {
        let row = &self.rows[axis * self.dimensions..][..self.dimensions];
        row.iter().zip(point).map(|(&weight, value)| f64::from(weight) * value).sum()
    }

    /// Fills `rotated` with the first coordinates of a panel of `points`, and any more with zeros.
    #[inline(always)]
    pub fn apply(&self, points: &[Row], rotated: &mut [Row]) {
        rotated.fill([0.0; PANEL]);
        for (sums, weights) in rotated.iter_mut().zip(self.rows.chunks_exact(self.dimensions)) {
            let mut sum = [0.0; PANEL];
            for (values, weight) in points.iter().zip(weights) {
                sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            }
            *sums = sum;
        }
    }
}

/// The sample at unit scale, with its outliers pulled in, so that they do not choose the axes.
fn tamed(sample: &[f32], dimensions: usize) -> Vec<f32> {
    let mut lengths: Vec<f32> = sample.chunks(dimensions).map(length).collect();
    lengths.sort_unstable_by(f32::total_cmp);
    let usual = lengths.get(lengths.len() * 9 / 10).map_or(0.0, |&length| length).max(1e-15);
    let mut points = sample.to_vec();
    for point in points.chunks_mut(dimensions) {
        let scale = 1.0 / length(point).max(usual);
        point.iter_mut().for_each(|value| *value *= scale);
    }
    points
}

#[inline(always)]
fn multiply_by_covariance(row: &mut [f32], points: &[f32]) {
    // What is kept of the row itself spans the directions in which the sample does not vary.
    let mut product: Vec<f32> = row.iter().map(|value| value / 16.0).collect();
    for point in points.chunks_exact(row.len()) {
        add_multiple(&mut product, dot(row, point), point);
    }
    row.copy_from_slice(&product);
}

#[inline(always)]
fn orthonormalise(rows: &mut [f32], dimensions: usize) {
    for start in (0..rows.len()).step_by(dimensions) {
        let (earlier, rest) = rows.split_at_mut(start);
        let row = &mut rest[..dimensions];
        // The second turn removes what rounding left of the first.
        for other in earlier.chunks_exact(dimensions).chain(earlier.chunks_exact(dimensions)) {
            add_multiple(row, -dot(row, other), other);
        }
        let scale = if length(row) > 1e-6 { 1.0 / length(row) } else { 0.0 };
        row.iter_mut().for_each(|value| *value *= scale);
    }
}

#[inline(always)]
fn add_multiple(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<PANEL>(), b.as_chunks::<PANEL>());
    let mut sums = [0.0; PANEL];
    for (a, b) in a.iter().zip(b) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    // Halving takes five steps, where one sum of the lanes would take 32.
    for half in [16, 8, 4, 2, 1] {
        (0..half).for_each(|lane| sums[lane] += sums[lane + half]);
    }
    a_rest.iter().zip(b_rest).fold(sums[0], |sum, (a, b)| sum + a * b)
}

#[inline(always)]
fn length(values: &[f32]) -> f32 {
    dot(values, values).sqrt()
}

#[cfg(test)]
mod tests {
    use super::Rotation;

    #[test]
    fn only_correlated_axes_are_worth_rotating() {
        let mut random = fastrand::Rng::with_seed(1);
        // Skewed, off centre and of unequal spread, but independent.
        let mut sample: Vec<f32> =
            (0..1000 * 24).map(|at| random.f32().powi(3) * (1 + at % 24) as f32).collect();
        assert!(!Rotation::could_help(&sample, 24));
        for point in sample.chunks_mut(24) {
            let shared = 10.0 * random.f32();
            point.iter_mut().for_each(|value| *value += shared);
        }
        assert!(Rotation::could_help(&sample, 24));
    }
}
