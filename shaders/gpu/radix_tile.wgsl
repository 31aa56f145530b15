// One pass of the radix sort: each workgroup owns one tile of the entries.

#include gpu/dispatch.wgsl

const TILE = GROUP_SIZE * PER_THREAD;

struct Sorting {
    len: u32,
    tiles: u32,
    shift: u32,
}

var<uniform> sorting: Sorting;
var<storage> keys: array<u32>;
// By digit, then by tile: once scanned, where each tile's entries of each digit go.
var<storage, read_write> counts: array<u32>;

fn digit_of(key: u32) -> u32 {
    return (key >> sorting.shift) % DIGITS;
}
