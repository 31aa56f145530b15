// Empties each query's bag, and bounds it by the caller's threshold.

#include candidates/bags/bags.wgsl
#include candidates/vectors/records.wgsl

var<storage, read_write> reaches: array<f32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let query = rung.first_query + thread_number(invocation);
    let bag = query - rung.origin;
    if query < rung.end_query {
        select_query(query);
        measure_query();
        let bound = Entry(thresholds.possible, NOBODY - 1u);
        bags[bag].bound = bound;
        bags[bag].possible = thresholds.possible;
        bags[bag].sure = thresholds.sure;
        bags[bag].error = thresholds.error;
        bags[bag].measured = 0u;
        atomicStore(&bags[bag].count, 0u);
        reaches[bag] = reach_for(bound, thresholds.error);
    }
    sign_off(invocation);
}
