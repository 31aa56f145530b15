// Points in a caller's buffer. They are read as integers, so a NaN is never computed with.

#include gpu/dispatch.wgsl

const SIGN = 0x80000000u;
const INFINITE = 0x7f800000u;

// Sizes are in words. A kernel works on `len` rows from `first_row` on.
struct Source {
    offset: u32,
    stride: u32,
    dimensions: u32,
    first_row: u32,
    len: u32,
    scale: f32,
}

var<uniform> source: Source;
var<storage> source_words: array<u32>;

fn source_word(row: u32, axis: u32) -> u32 {
    return source_words[source.offset + row * source.stride + axis];
}
