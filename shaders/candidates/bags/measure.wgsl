// After a tile filter: compares the pairs that it has put into the bags, on every axis.

#include candidates/bags/bags.wgsl
#include candidates/vectors/records.wgsl

// Beyond every bound.
const LEFT_OUT = 3e38;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let number = thread_number(invocation) / rung.measuring_team;
    if number < rung.end_query - rung.first_query {
        select_query(rung.first_query + number);
        hold_query();
        let left_out = select(NOBODY, left_id(query_at), batch.keep == KEEP_OTHERS);
        let bag = query_at - rung.origin;
        let count = atomicLoad(&bags[bag].count);
        let first = bags[bag].measured + thread_number(invocation) % rung.measuring_team;
        for (var at = first; at < count && count <= rung.capacity; at += rung.measuring_team) {
            let place = entries[bag * rung.capacity + at].id;
            let id = right_id(place);
            entries[bag * rung.capacity + at] = Entry(select(sum_to(place), LEFT_OUT, id == left_out), id);
        }
    }
    sign_off(invocation);
}
