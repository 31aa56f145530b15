// Where a threshold join writes its matches, and the pairs that the host has to settle.

#include gpu/dispatch.wgsl
#include exec/batch.wgsl

var<storage, read_write> doubts: array<vec2u>;
#if RUNS
var<storage, read_write> runs: array<Run>;
#endif
#if IDS
var<storage, read_write> ids: array<u32>;
#endif

// The first right id that a query does not keep, and how many.
fn left_out_by(left_id: u32) -> vec2u {
    if batch.keep == KEEP_OTHERS {
        return vec2u(left_id, 1u);
    }
    return vec2u(0u, select(0u, left_id + 1u, batch.keep == KEEP_GREATER));
}

fn doubt(left_id: u32, right_id: u32) {
    let at = atomicAdd(&status.doubts[0], 1u);
    if at < batch.doubt_capacity {
        doubts[at] = vec2u(left_id, right_id);
    } else if at == 0xffffffffu {
        atomicAdd(&status.doubts[1], 1u);
    }
}
