// Ends a mutual batch's work on the bags. Its queries rely on all batches before it, and a batch is
// submitted before the host knows that the previous one ran. So the device keeps track of that.

#include candidates/bags/bags.wgsl

// Each query below this has been compared with all later points. Once a batch has failed, it is NOBODY.
var<storage, read_write> compared_up_to: u32;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    if invocation.lane == 0u {
        let has_run = atomicLoad(&status.finished_groups) == rung.groups_before && atomicLoad(&status.cut_short) == 0u;
        compared_up_to = select(NOBODY, rung.end_query, has_run && compared_up_to == rung.first_query);
    }
    sign_off(invocation);
}
