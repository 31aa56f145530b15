// Counts the candidates of each tile of queries, from which the host cuts bounded work items.

#include exec/tile_cost.wgsl
#include candidates/probes.wgsl

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let query = thread_number(invocation);
    var candidates = 0u;
    if query < packed.left_len {
        let probes = probes_of(query);
        for (var probe = probes.x; probe < probes.y; probe += PROBE_QUADS) {
            let entries = entries_of(query, probe);
            candidates += entries.y - entries.x;
        }
    }
    record_cost(invocation, candidates, query < packed.left_len);
    sign_off(invocation);
}
