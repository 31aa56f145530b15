// Grid build: compacts the non-empty cells into the table.

#include gpu/dispatch.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> keys: array<u32>;
var<storage> cell_numbers: array<u32>;
var<storage, read_write> table: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at == grid.len || (at < grid.len && cell_numbers[at] != cell_numbers[at + 1u]) {
        let entry = cell_entry(cell_numbers[at]);
        table[entry] = select(keys[at], 0xffffffffu, at == grid.len);
        table[entry + 1u] = at;
    }
    sign_off(invocation);
}
