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

// The candidates of three rows are walked as one stretch, which evens out the threads' turns.
fn walk() {
    var to_skip = item.skip;
    var to_take = item.take;
    for (var number = first_triple(); number < TRIPLES && to_take > 0u; number++) {
        let rows = triple_of_rows(number);
        let ends = vec3u(rows.lens.x, rows.lens.x + rows.lens.y, dot(rows.lens, vec3u(1u)));
        // What turns a step of the stretch into a place in the block, for each of its rows.
        let shifts = rows.starts + rows.lens - ends;
        let start = min(to_skip, ends.z);
        let end = start + min(to_take, ends.z - start);
        to_skip -= start;
        to_take -= end - start;
        // Two at a time, so that the latencies of their loads overlap.
        for (var taken = start; taken < end; taken += 2u) {
            #for i 2
            let step_$i = min(taken + $iu, end - 1u);
            let at_$i = step_$i + select(select(shifts.z, shifts.y, step_$i < ends.y), shifts.x, step_$i < ends.x);
            let sum_$i = sum_to(at_$i);
            #endfor
            #for i 2
            if (sum_$i <= thresholds.possible) & (taken + $iu < end) {
                meet(at_$i, sum_$i);
            }
            #endfor
        }
    }
}
