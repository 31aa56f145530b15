//! The Euclidean filter's error margin. `docs/design.md` proves it.

use super::frame::{INTERIOR, LATTICE, Precision};
use crate::gpu::shader_struct;

/// The relative error of one f32 operation that may round either way.
const ROUNDING: f64 = f32::EPSILON as f64;
/// Bounds what centring, folding and flushing subnormals do to one coordinate.
const PLACING_ERROR: f64 = 1.0 / (1u64 << 33) as f64;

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

pub struct Thresholds {
    /// A sum above this is surely out.
    pub possible: f32,
    /// A sum up to this is surely in.
    pub sure: f32,
}

impl Margin {
    /// `radius` is in the frame's scale, and so below 2.
    pub fn new(radius: f64, dimensions: usize, precision: Precision) -> Self {
        let growth = ((dimensions + 16) as f64 * ROUNDING).exp();
        let slope = if precision == Precision::Rounded { ROUNDING } else { 0.0 };
        Self {
            outer: (radius * growth) as f32,
            inner: (radius / growth) as f32,
            slope: (slope * growth * growth) as f32,
            base: (4.0 * PLACING_ERROR * (dimensions as f64).sqrt() * growth) as f32,
            exact: if precision == Precision::Lattice { lattice_threshold(radius) } else { -1.0 },
            interior: INTERIOR as f32 - 8.0,
        }
    }

    /// The twin of the shader's `thresholds_for`.
    #[inline(always)]
    pub fn thresholds(&self, squared_norm: f32, largest: f32) -> Thresholds {
        let error = self.slope * (1.0 + squared_norm).sqrt() + self.base;
        let (outer, inner) = (self.outer + error, self.inner - error);
        let (possible, sure) = match () {
            () if self.exact >= 0.0 => (self.exact, self.exact),
            () if inner > self.base => (outer * outer, inner * inner),
            () => (outer * outer, -1.0),
        };
        Thresholds { possible, sure: if largest > self.interior { -1.0 } else { sure } }
    }
}

/// The greatest squared distance on the lattice whose root is at most `radius`.
fn lattice_threshold(radius: f64) -> f32 {
    let unit = 1.0 / (LATTICE * LATTICE);
    let mut squared = ((radius * radius / unit).floor() + 1.0) * unit;
    while squared.sqrt() > radius {
        squared -= unit;
    }
    squared as f32
}
