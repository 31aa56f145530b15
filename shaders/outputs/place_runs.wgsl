// Moves a finished batch into rows on the device. Word i + 1 of `offsets` counts row i; when there
// are ids to copy, it is that row's cursor.

#include gpu/dispatch.wgsl
#include exec/batch.wgsl

var<storage> runs: array<Run>;
var<storage, read_write> offsets: array<atomic<u32>>;

#if IDS
// Threads that copy one run together.
const TEAM = 16u;

var<storage> ids: array<u32>;
var<storage, read_write> row_ids: array<u32>;

// Where each thread's run starts in the batch and in its row, and its length.
var<workgroup> moves: array<vec3u, GROUP_SIZE>;
#endif

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    var run = Run();
    var place = 0u;
    if thread_number(invocation) < batch.run_count {
        run = runs[thread_number(invocation)];
        place = atomicAdd(&offsets[run.left_id + 1u], run.len);
    }
    #if IDS
    moves[invocation.lane] = vec3u(run.start, place, run.len);
    workgroupBarrier();
    for (var number = invocation.lane / TEAM; number < GROUP_SIZE; number += GROUP_SIZE / TEAM) {
        let own = moves[number];
        // Three loads at a time, so that their latencies overlap.
        for (var at = invocation.lane % TEAM; at < own.z; at += 3u * TEAM) {
            #for i 3
            let id_$i = ids[own.x + min(at + $iu * TEAM, own.z - 1u)];
            #endfor
            #for i 3
            if at + $iu * TEAM < own.z {
                row_ids[own.y + at + $iu * TEAM] = id_$i;
            }
            #endfor
        }
    }
    #endif
    sign_off(invocation);
}
