// Grid build, last step: finds each bucket's first cell, so that a lookup searches only a few.

#include gpu/dispatch.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> cell_numbers: array<u32>;
var<storage, read_write> table: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let bucket = thread_number(invocation);
    if bucket < grid.directory_len {
        var low = 0u;
        var high = cell_numbers[grid.len];
        while low < high {
            let middle = low + (high - low) / 2u;
            if table[cell_entry(middle)] >> grid.bucket_shift < bucket {
                low = middle + 1u;
            } else {
                high = middle;
            }
        }
        table[bucket] = low;
    }
    sign_off(invocation);
}
