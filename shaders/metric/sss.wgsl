// A table of pivots; and, with none, the nested loop. The threads first share the distances from the
// query to the `counts.x` pivots, and then the items, so that they read adjacent words of each column.

#include metric/one_query.wgsl

var<workgroup> to_pivots: array<f32, MOST_PIVOTS>;

var<private> next: u32;
var<private> end: u32;

fn begin(item: Item, lane: u32) {
    take_query(item);
    next = item.skip + lane;
    end = item.skip + item.take;
    for (var pivot = lane; pivot < packed.counts.x && item.take > 0u; pivot += GROUP_SIZE) {
        to_pivots[pivot] = distance_between(query, packed.right_len + pivot, 1e30);
        evaluations++;
    }
}

fn survives(candidate: u32) -> bool {
    var is_near = true;
    for (var pivot = 0u; pivot < packed.counts.x && is_near; pivot++) {
        let own = to_pivots[pivot];
        let other = bitcast<f32>(table_word(pivot * packed.right_len + candidate));
        is_near = own == UNKNOWN || max(own, other) <= beyond(min(own, other));
    }
    return is_near;
}

// The queue has room for one more from every thread.
fn walk() -> bool {
    for (; next < end && queue_has_room(); next += GROUP_SIZE) {
        _ = enqueue_bits(next, u32(survives(next)), 0u);
    }
    return next < end;
}
