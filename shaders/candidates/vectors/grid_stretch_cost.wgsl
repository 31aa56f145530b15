// Counts the candidates of each tile of queries in a clustering's stretches.

#include exec/tile_cost.wgsl
#include candidates/vectors/grid_stretches.wgsl

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    select_query(thread_number(invocation));
    locate_query();
    var candidates = 0u;
    for (var row = begin_rows(); row < ROWS; row++) {
        open_row(row);
        while rest.x < rest.y {
            let stretch = next_stretch();
            candidates += stretch.y - stretch.x;
        }
    }
    record_cost(invocation, candidates, has_query);
    sign_off(invocation);
}
