// The hybrid's GPU side: a team of threads shares the points around one query, and its first thread
// then merges their lists. A query whose k-th point lies beyond the cells' side is left to the host.

#include candidates/nearest/emit.wgsl
#include candidates/vectors/grid_query.wgsl

// So is one with this many quads to read for each thread, so that no dispatch runs for long.
const MOST_STEPS = 1u << 17u;

var<workgroup> gave_up: array<u32, GROUP_SIZE>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let team = nearest.threads_a_query;
    let member = invocation.lane % team;
    begin_query(item_of(invocation), invocation.lane / team);
    locate_query();
    var steps = 0u;
    if has_query {
        start_list(group_number(invocation) * nearest.slots_an_item + invocation.lane, thresholds.possible);
        for (var row = loop_start(); row < ROWS; row++) {
            let range = row_range(row);
            steps += min((range.y - range.x) / team, MOST_STEPS / quads() + 1u) * quads();
            for (var at = range.x + member; at < range.y && steps < MOST_STEPS; at += team) {
                compare(at);
            }
            steps = min(steps, MOST_STEPS);
        }
    }
    gave_up[invocation.lane] = u32(steps >= MOST_STEPS || loops_ran_out());
    storageBarrier();
    workgroupBarrier();

    has_query &= member == 0u;
    var any_gave_up = gave_up[invocation.lane];
    for (var other = 1u; has_query && other < team; other++) {
        any_gave_up |= gave_up[invocation.lane + other];
        for (var at = 0u; at < nearest.kept; at++) {
            consider(entry_in(slot + other, at));
        }
    }
    emit(invocation, any_gave_up != 0u);
}
