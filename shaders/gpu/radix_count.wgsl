// Radix sort, first step: how often each digit occurs in each tile.

#include gpu/radix_tile.wgsl

var<workgroup> histogram: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let tile = group_number(invocation);
    let lane = invocation.lane;
    if lane < DIGITS {
        atomicStore(&histogram[lane], 0u);
    }
    workgroupBarrier();
    for (var at = tile * TILE + lane; at < min((tile + 1u) * TILE, sorting.len); at += GROUP_SIZE) {
        atomicAdd(&histogram[digit_of(keys[at])], 1u);
    }
    workgroupBarrier();
    if lane < DIGITS && tile < sorting.tiles {
        counts[lane * sorting.tiles + tile] = atomicLoad(&histogram[lane]);
    }
    sign_off(invocation);
}
