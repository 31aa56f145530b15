// Grid build, after the sort: flags the first point of each cell, and the end of the last.
// Scanned, the flags number the non-empty cells.

#include gpu/dispatch.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> keys: array<u32>;
var<storage, read_write> cell_numbers: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at <= grid.len {
        cell_numbers[at] = u32(at == 0u || at == grid.len || keys[at] != keys[at - 1u]);
    }
    sign_off(invocation);
}
