// Moves a finished batch into rows on the device. Word i + 1 of `offsets` counts row i; when there
// are ids to copy, it is that row's cursor.

#include shared/dispatch.wgsl
#include sinks/batch.wgsl

var<storage> runs: array<Run>;
var<storage, read_write> offsets: array<atomic<u32>>;

#if IDS
const TEAM = GROUP_SIZE / RUNS_A_GROUP;

var<storage> ids: array<u32>;
var<storage, read_write> row_ids: array<u32>;

var<workgroup> places: array<u32, RUNS_A_GROUP>;
#endif

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    #if IDS
    let number = thread_number(invocation) / TEAM;
    let member = invocation.lane % TEAM;
    var run = Run();
    if number < batch.run_count {
        run = runs[number];
        if member == 0u {
            places[invocation.lane / TEAM] = atomicAdd(&offsets[run.left_id + 1u], run.len);
        }
    }
    workgroupBarrier();
    for (var at = member; at < run.len; at += TEAM) {
        row_ids[places[invocation.lane / TEAM] + at] = ids[run.start + at];
    }
    #else
    let number = thread_number(invocation);
    if number < batch.run_count {
        atomicAdd(&offsets[runs[number].left_id + 1u], runs[number].len);
    }
    #endif
    sign_off(invocation);
}
