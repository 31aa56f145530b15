// Lists the ids of a grid's points in the grid's order.

#include gpu/dispatch.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> records: array<vec4u>;
var<storage, read_write> ids: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at < grid.len {
        ids[at] = records[(at + 1u) * grid.quads - 1u].w;
    }
    sign_off(invocation);
}
