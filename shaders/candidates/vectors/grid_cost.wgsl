// Counts the candidates of each tile of queries, from which the host cuts bounded work items.

#include exec/tile_cost.wgsl
#include candidates/vectors/grid_query.wgsl

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    select_query(thread_number(invocation));
    locate_query();
    var candidates = 0u;
    for (var number = first_triple(); number < TRIPLES; number++) {
        candidates += dot(triple_of_rows(number).lens, vec3u(1u));
    }
    record_cost(invocation, candidates, has_query);
    sign_off(invocation);
}
