// What the kernels that walk an index for the nearest share. A work item's `skip` and `take` pick
// queries of its tile, and each of a batch's threads has a *slot* in the scratch buffers.

#include candidates/nearest/curve.wgsl
#include candidates/nearest/entry.wgsl

struct Nearest {
    curve: Curve,
    @size(16) rounding: Rounding,
    k: u32,
    // A few more than k are kept, to show that no other point comes close to the k-th.
    kept: u32,
    slots: u32,
    slots_an_item: u32,
    @size(16) threads_a_query: u32,
}

var<uniform> nearest: Nearest;
