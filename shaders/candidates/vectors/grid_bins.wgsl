// Counts a grid's pairs by the first of several radii that they are within. A workgroup leaves a
// run for each bin that it filled, with the bin's number as its left id.

#include exec/reserve.wgsl
#include exec/results.wgsl
#include candidates/vectors/grid_walk.wgsl

struct Bins {
    // The `outer`, `inner` and `exact` of each radius's margin, from the least up.
    edges: array<vec4f, GROUP_SIZE>,
    @size(16) count: u32,
}

var<uniform> bins: Bins;

// Threads read different edges at once, which is slow in a uniform.
var<workgroup> edges: array<vec4f, GROUP_SIZE>;
var<workgroup> tallies: array<atomic<u32>, GROUP_SIZE>;

var<private> own_id: u32;
var<private> left_out: vec2u;

fn thresholds_of(bin: u32) -> Thresholds {
    let edge = edges[bin];
    return thresholds_at(Margin(edge.x, edge.y, 0.0, blocks.margin.base, edge.z, 0.0), thresholds.error);
}

fn meet(at: u32, sum: f32) {
    let id = right_id(at);
    if id - left_out.x < left_out.y {
        return;
    }
    // Passes the edges that the pair is surely beyond.
    var bin = 0u;
    #for i 7
    if (64u >> $iu) < bins.count {
        let next = bin + (64u >> $iu);
        bin = select(bin, next, next < bins.count && sum > thresholds_of(next - 1u).possible);
    }
    #endfor
    if sum <= min(thresholds_of(bin).sure, thresholds.sure) {
        atomicAdd(&tallies[bin], 1u);
    } else {
        doubt(own_id, id);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let lane = invocation.lane;
    edges[lane] = bins.edges[lane];
    atomicStore(&tallies[lane], 0u);
    own_id = begin_query(invocation);
    left_out = left_out_by(own_id);
    workgroupBarrier();
    walk();
    workgroupBarrier();
    let found = atomicLoad(&tallies[lane]);
    let reserved = reserve(lane, found > 0u, found);
    if found > 0u {
        runs[reserved.first_run] = Run(lane, 0u, found);
    }
    sign_off(invocation);
}
