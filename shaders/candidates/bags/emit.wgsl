// Ends a batch: hands the host what the last selection has left in each bag.

#include candidates/bags/bags.wgsl
#include exec/reserve.wgsl
#include candidates/vectors/records.wgsl

var<storage> compared_up_to: u32;
var<storage, read_write> runs: array<Run>;
var<storage, read_write> ids: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let has_run = thread_number(invocation) < rung.end_query - rung.first_query;
    let query = rung.first_query + select(0u, thread_number(invocation), has_run);
    let bag = query - rung.origin;
    var count = atomicLoad(&bags[bag].count);
    let has_seen_all = rung.is_mutual == 0u || compared_up_to == rung.end_query;
    let longest = min(LONGEST_RUN, batch.id_capacity / rung.words_a_match);
    let is_settled = has_seen_all && count <= min(rung.capacity, longest);
    count = select(0u, count, is_settled);
    let reserved = reserve(invocation.lane, has_run, count * rung.words_a_match);
    if has_run {
        runs[reserved.first_run] = Run(left_id(query), select(UNSETTLED, reserved.first_id, is_settled), count);
        for (var at = 0u; at < count && reserved.fits != 0u; at++) {
            ids[reserved.first_id + at] = entries[bag * rung.capacity + at].id;
        }
    }
    sign_off(invocation);
}
