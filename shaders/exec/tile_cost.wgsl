// The candidates of a tile of queries: the most that one has, and their sum.

#include gpu/dispatch.wgsl
#include gpu/group_scan.wgsl

// The sum comes in two parts, because it can pass 32 bits.
struct TileCost {
    longest: u32,
    sum_of_low_bytes: u32,
    sum_of_rest: u32,
}

var<storage, read_write> costs: array<TileCost>;

var<workgroup> most_candidates: atomic<u32>;

// All threads call this together.
fn record_cost(invocation: Invocation, candidates: u32, has_query: bool) {
    let lane = invocation.lane;
    if lane == 0u {
        atomicStore(&most_candidates, 0u);
    }
    let low_bytes = group_scan(lane, candidates & 0xffu).total;
    atomicMax(&most_candidates, candidates);
    let rest = group_scan(lane, candidates >> 8u).total;
    if lane == 0u && has_query {
        costs[group_number(invocation)] = TileCost(atomicLoad(&most_candidates), low_bytes, rest);
    }
}
