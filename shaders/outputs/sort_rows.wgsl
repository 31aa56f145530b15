// One step of a bitonic sort of each listed row. The first step of a stage compares mirror images,
// so every exchange moves the smaller id down, and a row needs no padding to a power of two.

#include gpu/dispatch.wgsl

struct SortingStep {
    row_count: u32,
    groups_a_row: u32,
    distance: u32,
    mirrored: u32,
}

var<uniform> sorting: SortingStep;
var<storage> unsorted: array<vec2u>;
var<storage, read_write> row_ids: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let group = group_number(invocation);
    if group / sorting.groups_a_row < sorting.row_count {
        let row = unsorted[group / sorting.groups_a_row];
        let within = sorting.distance - 1u;
        let threads = sorting.groups_a_row * GROUP_SIZE;
        // No exchange from number `len` ÷ 2 + `distance` on has both of its ends in the row.
        let exchanges = min(row.y, row.y / 2u + sorting.distance);
        for (var number = group % sorting.groups_a_row * GROUP_SIZE + invocation.lane; number < exchanges; number += threads) {
            let low = 2u * (number & ~within) + (number & within);
            let high = low ^ select(sorting.distance, sorting.distance | within, sorting.mirrored != 0u);
            if high < row.y {
                let pair = vec2u(row_ids[row.x + low], row_ids[row.x + high]);
                if pair.x > pair.y {
                    row_ids[row.x + low] = pair.y;
                    row_ids[row.x + high] = pair.x;
                }
            }
        }
    }
    sign_off(invocation);
}
