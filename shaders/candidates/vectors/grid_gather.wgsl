// Grid build, after the sort: copies the records into key order, a thread for each quad.

#include gpu/dispatch.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> records: array<vec4u>;
var<storage> order: array<u32>;
var<storage, read_write> sorted_records: array<vec4u>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let quad = thread_number(invocation);
    let at = quad / grid.quads;
    if at < grid.len {
        sorted_records[quad] = records[order[at] * grid.quads + quad % grid.quads];
    }
    sign_off(invocation);
}
