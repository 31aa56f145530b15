//! The tile filters' kernels: which variant runs, on which buffers, in how large items.

use crate::base::tuning::Filter;
use crate::candidates::vectors::bytes::WORD_AXES;
use crate::candidates::vectors::panel::{PANEL, TileShape};
use crate::candidates::vectors::sketch::Sketcher;
use crate::data::vectors::norm::Norm;
use crate::gpu::compose::Variant;
use crate::gpu::matrices::MatrixUnits;
use crate::gpu::memory::Buffer;
use crate::gpu::{Gpu, shader_struct};

/// Candidates of a work item, at most. It keeps a batch's count of survivors within 32 bits.
const MOST_WINDOW: u32 = 8192;
/// The words of each candidate that the filter by bytes stages at a time.
const STAGED_WORDS: u32 = 16;
/// A filter lists a query's survivors among at least so many candidates together.
pub const NARROWEST_STRIP: u32 = 16;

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
    with_norm(Variant::of("candidates/vectors/tile_f32.wgsl"), norm)
        .with("PRODUCTS", filter == Filter::Products)
}

/// A kernel for one width is a sixth faster on a narrow sketch, and gains nothing on a wide one.
pub fn bytes_variant(width: usize) -> Variant {
    let words = Some((width / WORD_AXES) as u32).filter(|&words| words <= STAGED_WORDS);
    with_norm(Variant::of("candidates/vectors/tile_bytes.wgsl"), Norm::Euclidean)
        .with("WORDS", words.unwrap_or(0))
        .with("UNROLLED_WORDS", words.unwrap_or(2))
}

pub fn matrices_variant(units: &MatrixUnits, width: usize) -> Variant {
    let (side, [least, most]) = (units.side, units.subgroup);
    let steps = width as u32 / side;
    // The steps of a panel of queries that fit a thread's registers beside the sums. AMD's fragments
    // take twice the registers, and lavapipe takes minutes to compile a kernel that holds its small ones.
    let room = match (side, units.subgroup) {
        (16, [32, 32]) => 16,
        (16, _) => 8,
        _ => 0,
    };
    // Each fragment that is loaded should serve as many products as the registers allow.
    let (team_panels, panels_a_turn, held_steps): (u32, u32, _) = match room {
        0 => (1, 1, 0),
        _ if 4 * steps <= room => (4, 1, steps),
        _ if 2 * steps <= room => (2, 1, steps),
        _ if steps <= room => (1, 2, steps),
        _ => (1, 2, room / 2),
    };
    // Workgroup memory limits how many workgroups of a narrow sketch run at once, and registers those
    // of a wide one. That one is better off with fewer barriers.
    let strip = if width <= 128 { NARROWEST_STRIP } else { PANEL as u32 };
    with_norm(Variant::of("candidates/vectors/tile_matrices.wgsl"), Norm::Euclidean)
        .with("SIDE", side)
        .with("WIDE", side == 16)
        .with("FRAGMENTS", 32 / side)
        .with("TEAM_PANELS", team_panels)
        .with("PANELS_A_TURN", panels_a_turn)
        .with("HELD_STEPS", held_steps)
        .with("HOLDS_ALL", held_steps == steps)
        .with("STRIP_QUADS", strip / 4)
        .with("SUBGROUP", most.clamp(4, 32))
        .with("FIXED_SUBGROUP", [least, most] == [32, 32])
        .with("SPILL_QUADS", units.stores_quads)
}

/// The filter for `shape`, which leaves the constant NEAREST open.
pub fn variant(gpu: &Gpu, norm: Norm, shape: TileShape) -> Variant {
    match (shape.filter, &gpu.matrix_units) {
        (Filter::Matrices, Some(units)) => matrices_variant(units, shape.width),
        (Filter::Matrices, None) => unreachable!("the planner knows the device"),
        (Filter::Bytes, _) => bytes_variant(shape.width),
        (filter, _) => f32_variant(norm, filter),
    }
}

/// The candidates of a work item: few enough to keep a thread's loops short.
pub fn window(shape: TileShape) -> u32 {
    if shape.filter == Filter::Matrices {
        return MOST_WINDOW;
    }
    let words = (Sketcher::panel_words(shape) / PANEL - 1) as u32;
    (64 * (WALK_STEPS / (words / 3 + 2)).max(1)).min(MOST_WINDOW)
}

pub fn buffers([left, right]: [&Buffer; 2]) -> [(&'static str, &Buffer); 4] {
    [("left_sketch", left), ("right_sketch", right), ("left_terms", left), ("right_terms", right)]
}

/// Loop iterations of one thread's walk. Two walks by lanes that diverge stay below the 65,535
/// after which old lavapipe gives up.
pub const WALK_STEPS: u32 = 8192;
