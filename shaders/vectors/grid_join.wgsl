// The grid join: each thread compares its query with the points of the adjacent cells.
// Queries come in key order, so neighbouring threads read the same points.

#include sinks/items.wgsl
#include sinks/runs.wgsl
#include vectors/grid_query.wgsl

var<private> item: Item;

fn begin_query(invocation: Invocation) -> u32 {
    item = item_of(invocation);
    select_query(item.tile * GROUP_SIZE + invocation.lane);
    locate_query();
    return measure_query();
}

fn walk() {
    var to_skip = item.skip;
    var to_take = item.take;
    for (var row = first_row(); row < ROWS && to_take > 0u; row++) {
        let range = row_range(row);
        let skipped = min(to_skip, range.y - range.x);
        let start = range.x + skipped;
        let end = start + min(to_take, range.y - start);
        to_skip -= skipped;
        to_take -= end - start;
        for (var at = start; at < end; at++) {
            let sum = sum_to(at);
            if sum <= thresholds.possible {
                offer(right_id(at), sum <= thresholds.sure);
            }
        }
    }
}
