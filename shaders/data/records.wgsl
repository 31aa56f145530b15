// The two packed blocks of a join. `data/records.rs` describes their layout.
//
// A measure's file defines `verdict_on(a, b)`, for places `a` on the left and `b` on the right.

#include exec/verdicts.wgsl

// In place of a distance that is too costly.
const UNKNOWN = -1.0;

struct Packed {
    left_len: u32,
    right_len: u32,
    // The records in a column: the items, and then any centres or pivots.
    left_stride: u32,
    right_stride: u32,
    left_signatures: u32,
    right_signatures: u32,
    // Where the right block's index starts.
    table: u32,
    // Where the algorithm's part of `pairing` starts. The measure's comes first.
    plan: u32,
    // Set when a block meets itself and each pair is wanted once: only later items are candidates.
    later_only: u32,
    // The algorithm's own numbers.
    counts: vec4u,
}

var<uniform> packed: Packed;
var<storage> left: array<vec4u>;
var<storage> right: array<vec4u>;
// What the host has worked out for this pair of blocks.
var<storage> pairing: array<vec4u>;

fn left_quad(at: u32, column: u32) -> vec4u {
    return left[(column + 1u) * packed.left_stride + at];
}

fn right_quad(at: u32, column: u32) -> vec4u {
    return right[(column + 1u) * packed.right_stride + at];
}

fn table_word(at: u32) -> u32 {
    return right[packed.table + at / 4u][at % 4u];
}

// The bits below `len`, which is at most 32.
fn low_bits(len: u32) -> u32 {
    return select((1u << len) - 1u, 0xffffffffu, len >= 32u);
}

// Of 32 places from `first` on, those from `start` up to `end`.
fn bits_between(first: u32, start: u32, end: u32) -> u32 {
    return low_bits(min(end - min(end, first), 32u)) & ~low_bits(min(start - min(start, first), 32u));
}

// `len` bits from `shift` on, of a word and the next.
fn window_of(low: vec4u, high: vec4u, shift: u32, len: u32) -> vec4u {
    return ((low >> vec4u(shift)) | ((high << vec4u(1u)) << vec4u(31u - shift))) & vec4u(low_bits(len));
}
