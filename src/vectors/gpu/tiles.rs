//! The tile filters' kernels: which variant runs, on which buffers, in how large items.

use crate::base::tuning::Filter;
use crate::gpu::compose::Variant;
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

pub fn x(name: &str, default: u32) -> u32 {
    std::env::var(format!("X_{name}")).map_or(default, |text| text.parse().unwrap())
}

/// For fragments of `side` × `side`.
pub fn matrices_variant(side: u32, width: usize) -> Variant {
    let steps = width as u32 / side;
    Variant::of("vectors/tile_matrices.wgsl")
        .with("SIDE", side)
        .with("WIDE", side == 16)
        .with("FRAGMENTS", 32 / side)
        .with("TEAM_PANELS", x("TP", if side == 16 { 2 } else { 1 }))
        .with("HELD_STEPS", if steps <= x("HELD", 8) { steps } else { 0 })
        .with("VEC", x("VEC", 0))
        .with("FLIP", x("FLIP", 0))
        .with("ROW", x("ROW", 36))
        .with("ONE", x("ONE", 0))
}

/// Few enough that a thread's loops stay within `steps` iterations.
pub fn window(shape: Shape, steps: u32) -> u32 {
    if shape.filter == Filter::Matrices {
        return x("WINDOW", MOST_WINDOW);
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
