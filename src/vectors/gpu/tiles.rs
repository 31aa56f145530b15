//! The tile filters' kernels: which variant runs, on which buffers, in how large items.

use crate::base::tuning::Filter;
use crate::gpu::compose::Variant;
use crate::gpu::matrices::MatrixUnits;
use crate::gpu::memory::Buffer;
use crate::gpu::shader_struct;
use crate::vectors::method::Shape;
use crate::vectors::metric::Norm;

/// Candidates of a work item, at most. It keeps a batch's count of survivors within 32 bits.
const MOST_WINDOW: u32 = 8192;

shader_struct! {
    pub struct SketchesUniform as "Sketches" {
        left_len: u32,
        right_len: u32,
        width: u32,
        later_only: u32,
        reach: f32,
    }
}

/// A shader that includes `measures/norms.wgsl`.
pub fn with_norm(variant: Variant, norm: Norm) -> Variant {
    variant.with("MANHATTAN", norm == Norm::Manhattan).with("CHEBYSHEV", norm == Norm::Chebyshev)
}

pub fn f32_variant(norm: Norm, filter: Filter) -> Variant {
    with_norm(Variant::of("vectors/tile_f32.wgsl"), norm)
        .with("PRODUCTS", filter == Filter::Products)
}

pub fn matrices_variant(units: &MatrixUnits, width: usize) -> Variant {
    let (side, [least, most]) = (units.side, units.subgroup);
    // Queries and sums have to fit a thread's registers. Lavapipe takes minutes to compile a kernel
    // that holds the small fragments.
    let steps = width as u32 / side;
    let held_steps = if side == 16 && steps <= 12 { steps } else { 0 };
    Variant::of("vectors/tile_matrices.wgsl")
        .with("SIDE", side)
        .with("WIDE", side == 16)
        .with("FRAGMENTS", 32 / side)
        .with("TEAM_PANELS", if side == 16 && held_steps <= 4 { 2u32 } else { 1 })
        .with("HELD_STEPS", held_steps)
        .with("STEPS_A_TURN", side / 8)
        .with("SUBGROUP", most.clamp(4, 32))
        .with("FIXED_SUBGROUP", [least, most] == [32, 32])
        .with("SPILL_QUADS", units.stores_quads)
}

/// Few enough that a thread's loops stay within `steps` iterations.
pub fn window(shape: Shape, steps: u32) -> u32 {
    if shape.filter == Filter::Matrices {
        return MOST_WINDOW;
    }
    (64 * (steps / (shape.width as u32 / 3 + 2)).max(1)).min(MOST_WINDOW)
}

pub fn buffers<'b>(
    sketches: &'b Buffer,
    [left, right]: [&'b Buffer; 2],
) -> [(&'static str, &'b Buffer); 5] {
    [
        ("sketches", sketches),
        ("left_sketch", left),
        ("right_sketch", right),
        ("left_terms", left),
        ("right_terms", right),
    ]
}
