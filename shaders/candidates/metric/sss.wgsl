// A table of pivots; and, with none, the nested loop. The threads first share the distances from the
// query to the `counts.x` pivots, and then the items, so that they read adjacent words of each column.

#include candidates/metric/one_query.wgsl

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

fn is_near(candidate: u32, pivot: u32) -> bool {
    let own = to_pivots[pivot];
    let other = bitcast<f32>(table_word(pivot * packed.right_len + candidate));
    return (own == UNKNOWN) | (max(own, other) <= beyond(min(own, other)));
}

// Four pivots at a time, so that the latencies of their loads overlap.
fn survives(candidate: u32) -> bool {
    var may_match = true;
    for (var first = 0u; first < packed.counts.x && may_match; first += 4u) {
        #for i 4
        may_match &= is_near(candidate, min(first + $iu, packed.counts.x - 1u));
        #endfor
    }
    return may_match;
}

// The queue has room for one more from every thread.
fn walk() -> bool {
    for (; next < end && queue_has_room(); next += GROUP_SIZE) {
        _ = enqueue_bits(next, u32(survives(next)), 0u);
    }
    return next < end;
}
