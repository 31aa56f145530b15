// After a tile filter: each thread compares one query with its survivors, on every axis.

#include exec/runs.wgsl
#include candidates/vectors/records.wgsl

var<storage> survivors: array<Survivors>;

var<private> first: u32;
var<private> possible_bits: u32;
var<private> sure_bits: u32;

fn begin_query(invocation: Invocation) -> u32 {
    // After an overflow the batch runs again, so nothing is worth refining.
    let count = atomicLoad(&status.survivors);
    var own = Survivors();
    var id = 0u;
    if thread_number(invocation) < count && count <= batch.run_capacity {
        own = survivors[thread_number(invocation)];
        select_query(own.query);
        id = measure_query();
    }
    first = own.first;
    for (var rest = own.bits; rest != 0u; rest &= rest - 1u) {
        let bit = firstTrailingBit(rest);
        let sum = sum_to(first + bit);
        possible_bits |= u32(sum <= thresholds.possible) << bit;
        sure_bits |= u32(sum <= thresholds.sure) << bit;
    }
    let refined = group_scan(invocation.lane, countOneBits(own.bits)).total;
    if invocation.lane == 0u && refined > 0u {
        atomicAdd(&status.refinements, refined);
    }
    return id;
}

fn walk() {
    for (var rest = possible_bits; rest != 0u; rest &= rest - 1u) {
        let bit = firstTrailingBit(rest);
        offer(right_id(first + bit), ((sure_bits >> bit) & 1u) != 0u);
    }
}
