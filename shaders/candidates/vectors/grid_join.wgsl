// The grid join: each thread compares its query with the points of the adjacent cells.

#include exec/runs.wgsl
#include candidates/vectors/grid_walk.wgsl

fn meet(at: u32, sum: f32) {
    offer(right_id(at), sum <= thresholds.sure);
}
