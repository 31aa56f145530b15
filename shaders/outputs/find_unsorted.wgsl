// Lists the start and length of each row that is out of order, or too long for one thread to check.

#include gpu/dispatch.wgsl

struct RowRange {
    first: u32,
    len: u32,
    capacity: u32,
}

var<uniform> range: RowRange;
var<storage> offsets: array<u32>;
var<storage> row_ids: array<u32>;
var<storage, read_write> unsorted: array<vec2u>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    if thread_number(invocation) < range.len {
        let row = range.first + thread_number(invocation);
        let start = offsets[row];
        // Rows overlap if the caller wrote to the points during the join.
        let len = max(offsets[row + 1u], start) - start;
        var in_order = len <= LONGEST_SORTED;
        var previous = 0u;
        for (var at = 0u; at < len && in_order; at++) {
            let id = row_ids[start + at];
            in_order = previous <= id;
            previous = id;
        }
        if !in_order {
            atomicMax(&status.longest, len);
            let at = atomicAdd(&status.runs, 1u);
            if at < range.capacity {
                unsorted[at] = vec2u(start, len);
            }
        }
    }
    sign_off(invocation);
}
