//! The error margin of a filter that sums differences. `docs/exactness.md` proves it.

use crate::data::vectors::frame::{INTERIOR, LATTICE, Precision};
use crate::data::vectors::norm::{Norm, Radii};
use crate::gpu::shader_struct;

/// The relative error of one f32 operation that may round either way.
const ROUNDING: f64 = f32::EPSILON as f64;
/// Bounds what centring, folding and flushing subnormals do to one coordinate.
pub const PLACING_ERROR: f64 = 1.0 / (1u64 << 33) as f64;

shader_struct! {
    pub struct Margin as "Margin" {
        outer: f32,
        inner: f32,
        slope: f32,
        base: f32,
        exact: f32,
        interior: f32,
    }
}

pub struct SumLimits {
    /// A sum above this is surely out.
    pub possible: f32,
    /// A sum up to this is surely in.
    pub sure: f32,
}

/// How far a record lies from the frame's centre.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct Extent {
    /// The record's own sum.
    pub size: f32,
    pub largest: f32,
}

impl Extent {
    #[inline(always)]
    pub fn of(norm: Norm, record: &[f32]) -> Self {
        record.iter().fold(Self::default(), |Self { size, largest }, &value| Self {
            size: norm.add(size, value),
            largest: Norm::Chebyshev.add(largest, value),
        })
    }
}

impl Margin {
    /// `radii` are in the frame's scale, and so below 2.
    pub fn new(norm: Norm, radii: Radii, dimensions: usize, precision: Precision) -> Self {
        let growth = Norm::error_factor(dimensions);
        let slope = if precision == Precision::Rounded { ROUNDING } else { 0.0 };
        let diagonal = norm.diagonal(dimensions);
        let is_exact = precision == Precision::Lattice && radii.inner == radii.outer;
        Self {
            outer: (radii.outer * growth) as f32,
            inner: (radii.inner / growth) as f32,
            slope: (slope * growth * growth) as f32,
            base: (4.0 * PLACING_ERROR * diagonal * growth) as f32,
            exact: if is_exact { lattice_threshold(norm, radii.outer) } else { -1.0 },
            interior: INTERIOR as f32 - 8.0,
        }
    }

    /// What rounding can add to a distance from a record whose own sum is `size`.
    #[inline(always)]
    pub fn error(&self, norm: Norm, size: f32) -> f32 {
        let length = if norm == Norm::Euclidean { (1.0 + size).sqrt() } else { 1.0 + size };
        self.slope * length + self.base
    }

    /// The twin of the shader's `thresholds_for`.
    #[inline(always)]
    pub fn thresholds(&self, norm: Norm, Extent { size, largest }: Extent) -> SumLimits {
        let error = self.error(norm, size);
        let (outer, inner) = (self.outer + error, self.inner - error);
        let (possible, sure) = match () {
            () if self.exact >= 0.0 => (self.exact, self.exact),
            () if inner > self.base => (norm.sum_at(outer), norm.sum_at(inner)),
            () => (norm.sum_at(outer), -1.0),
        };
        SumLimits { possible, sure: if largest > self.interior { -1.0 } else { sure } }
    }
}

/// The greatest sum on the lattice whose distance is at most `radius`.
fn lattice_threshold(norm: Norm, radius: f64) -> f32 {
    if norm != Norm::Euclidean {
        return ((radius * LATTICE).floor() / LATTICE) as f32;
    }
    let unit = 1.0 / (LATTICE * LATTICE);
    let mut squared = ((radius * radius / unit).floor() + 1.0) * unit;
    while squared.sqrt() > radius {
        squared -= unit;
    }
    squared as f32
}
