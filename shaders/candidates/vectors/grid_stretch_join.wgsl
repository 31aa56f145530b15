// The grid join of a clustering: each thread compares its query with the points of some stretches.

#include exec/items.wgsl
#include exec/runs.wgsl
#include candidates/vectors/grid_stretches.wgsl

var<private> item: Item;

fn begin_query(invocation: Invocation) -> u32 {
    item = item_of(invocation);
    select_query(item.tile * GROUP_SIZE + invocation.lane);
    locate_query();
    return measure_query();
}

// Returns whether the pair is sure to reach the sink.
fn hand_over(at: u32, sum: f32) -> bool {
    let id = right_id(at);
    offer(id, sum <= thresholds.sure);
    return sum <= thresholds.sure && id - left_out.x >= left_out.y;
}

fn scan(start: u32, end: u32) {
    var matches = 0u;
    var at = start;
    while at < end {
        let sum = sum_to(at);
        var next = at + 1u;
        if sum <= thresholds.possible {
            #if LABELS
            // One match stands for all the points of its run.
            if label_at(at) == own_label || hand_over(at, sum) {
                next = end_of_run(at);
            }
            #else
            matches += u32(hand_over(at, sum));
            next = select(next, end, matches >= stretches.enough);
            #endif
        }
        at = next;
    }
}

fn walk() {
    var to_skip = item.skip;
    var to_take = item.take;
    for (var row = begin_rows(); row < ROWS && to_take > 0u; row++) {
        open_row(row);
        while rest.x < rest.y && to_take > 0u {
            let stretch = next_stretch();
            let skipped = min(to_skip, stretch.y - stretch.x);
            let start = stretch.x + skipped;
            let end = start + min(to_take, stretch.y - start);
            to_skip -= skipped;
            to_take -= end - start;
            scan(start, end);
        }
    }
}
