//! The kernels that compare whole records, and their uniform.

use super::grid_build::lookup_variant;
use super::tiles::with_norm;
use crate::data::vectors::norm::Norm;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;
use crate::measures::common::margin::Margin;

/// Records up to this long get a kernel of their own, with the query in registers.
const MOST_UNROLLED_QUADS: u32 = 4;

shader_struct! {
    pub struct BlocksUniform as "Blocks" {
        margin: Margin,
        padding: [u32; 2],
        left_len: u32,
        right_len: u32,
        quads: u32,
        later_only: u32,
        has_own_radii: u32,
    }
}

/// The kernels that compare whole records.
#[derive(Clone, Copy)]
pub struct RecordKernels {
    pub norm: Norm,
    pub quads: u32,
    pub short_circuit: bool,
}

impl RecordKernels {
    /// Counting candidates compares nothing, so one kernel serves all records.
    pub const COUNTING: Self =
        Self { norm: Norm::Euclidean, quads: u32::MAX, short_circuit: false };

    /// The join on a grid of `axes`, and the count of its candidates.
    pub fn on_grid(self, axes: usize) -> [Variant; 2] {
        [
            self.specialise(lookup_variant("candidates/vectors/grid_join.wgsl", axes)),
            Self::COUNTING.specialise(lookup_variant("candidates/vectors/grid_cost.wgsl", axes)),
        ]
    }

    pub fn binning(self, axes: usize) -> Variant {
        self.specialise(lookup_variant("candidates/vectors/grid_bins.wgsl", axes))
    }

    pub fn refining(self) -> Variant {
        self.specialise(Variant::of("candidates/vectors/refine.wgsl"))
    }

    pub fn specialise(self, variant: Variant) -> Variant {
        with_norm(variant, self.norm)
            .with("QUADS", if self.quads <= MOST_UNROLLED_QUADS { self.quads } else { 0 })
            .with("SHORT_CIRCUIT", self.short_circuit && self.quads > 1)
    }
}
