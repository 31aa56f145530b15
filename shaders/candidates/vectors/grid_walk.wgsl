// A thread's walk over its query's candidates in a work item. Queries come in key order, so
// neighbouring threads read the same points.
//
// The includer defines `meet(at, sum)`, for each candidate that is not surely out.

#include exec/items.wgsl
#include candidates/vectors/grid_query.wgsl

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
        // Two at a time, so that the latencies of their loads overlap.
        for (var at = start; at < end; at += 2u) {
            #for i 2
            let sum_$i = sum_to(min(at + $iu, end - 1u));
            #endfor
            #for i 2
            if (sum_$i <= thresholds.possible) & (at + $iu < end) {
                meet(at + $iu, sum_$i);
            }
            #endfor
        }
    }
}
