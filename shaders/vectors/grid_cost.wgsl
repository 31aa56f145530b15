// Counts the candidates of each tile of queries, from which the host cuts bounded work items.

#include shared/dispatch.wgsl
#include shared/group_scan.wgsl
#include vectors/grid_query.wgsl

// The sum comes in two parts, because it can pass 32 bits.
struct TileCost {
    longest: u32,
    sum_of_low_bytes: u32,
    sum_of_rest: u32,
}

var<storage, read_write> costs: array<TileCost>;

var<workgroup> longest: atomic<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let tile = group_number(invocation);
    let lane = invocation.lane;
    select_query(tile * GROUP_SIZE + lane);
    locate_query();
    var candidates = 0u;
    for (var row = first_row(); row < ROWS; row++) {
        let range = row_range(row);
        candidates += range.y - range.x;
    }

    if lane == 0u {
        atomicStore(&longest, 0u);
    }
    let low_bytes = group_scan(lane, candidates & 0xffu).total;
    atomicMax(&longest, candidates);
    let rest = group_scan(lane, candidates >> 8u).total;
    if lane == 0u && has_query {
        costs[tile] = TileCost(atomicLoad(&longest), low_bytes, rest);
    }
    sign_off(invocation);
}
