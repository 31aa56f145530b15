// What the kernels of a search for nearest neighbours share. A work item's `skip` and `take` pick
// queries of its tile, and each of a batch's threads has a *slot* in the scratch buffers.

#include candidates/nearest/curve.wgsl

struct Nearest {
    curve: Curve,
    k: u32,
    // A few more than k are kept, to show that no other point comes close to the k-th.
    kept: u32,
    slots: u32,
    slots_an_item: u32,
    // Bounds the relative error of a length.
    growth: f32,
    // Sums below this are exact.
    exact_below: f32,
    // Turns a length's square into the reach of a filter by products; 0 for one by differences.
    product_scale: f32,
    pending_capacity: u32,
    survivors_an_item: u32,
    threads_a_query: u32,
}

var<uniform> nearest: Nearest;
