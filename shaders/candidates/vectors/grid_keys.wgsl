// Grid build, first step: each point's cell key, for the sort.

#include gpu/dispatch.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> records: array<u32>;
var<storage, read_write> keys: array<u32>;
var<storage, read_write> order: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at < grid.len {
        var key = 0u;
        var all_cells = 1u;
        for (var axis = 0u; axis < grid.indexed_axes; axis++) {
            let coordinate = bitcast<f32>(records[at * grid.quads * 4u + axis]);
            key = key * grid.axes[axis].cells + cell_along(axis, coordinate);
            all_cells *= grid.axes[axis].cells;
        }
        keys[at] = select(key, all_cells, records[(at + 1u) * grid.quads * 4u - 1u] == NO_POINT);
        order[at] = at;
    }
    sign_off(invocation);
}
