// Completes a result on the device, whose rows all have k ids: its OFFSETS, or else some rows that
// the host has settled. Each of those is its number and then its ids.

#include gpu/dispatch.wgsl

struct FullRows {
    rows: u32,
    k: u32,
}

var<uniform> full: FullRows;
#if OFFSETS
var<storage, read_write> offsets: array<u32>;
#else
var<storage> settled: array<u32>;
var<storage, read_write> row_ids: array<u32>;
#endif

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    #if OFFSETS
    if at <= full.rows {
        offsets[at] = at * full.k;
    }
    #else
    if at < full.rows * full.k {
        let start = at / full.k * (full.k + 1u);
        row_ids[settled[start] * full.k + at % full.k] = settled[start + 1u + at % full.k];
    }
    #endif
    sign_off(invocation);
}
