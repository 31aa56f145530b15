// What every kernel does first and last: find its workgroup's number, and sign off.

struct Status {
    finished_groups: atomic<u32>,
    cut_short: atomic<u32>,
    // Always zero, which the compiler cannot know.
    zero: u32,
    runs: atomic<u32>,
    // Low and high words, so that counting past any capacity never wraps.
    matches: array<atomic<u32>, 2>,
    doubts: array<atomic<u32>, 2>,
    longest: atomic<u32>,
    survivors: atomic<u32>,
    refinements: atomic<u32>,
    evaluations: array<atomic<u32>, 2>,
}

struct Invocation {
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group_id: vec3u,
}

var<storage, read_write> status: Status;

// Large dispatches are rectangles, so the last numbers may lie past the work. The width is a
// constant, because on DX12 naga gives `num_workgroups` only to the entry point itself.
fn group_number(invocation: Invocation) -> u32 {
    return invocation.group_id.y * ROW_OF_GROUPS + invocation.group_id.x;
}

fn thread_number(invocation: Invocation) -> u32 {
    return group_number(invocation) * GROUP_SIZE + invocation.lane;
}

// Zero. FXC plays through every loop whose start it knows, to unroll it, and can take minutes over that.
fn loop_start() -> u32 {
    #if FXC
    return status.zero;
    #else
    return 0u;
    #endif
}

// Once a driver's loop allowance is spent, each loop runs only once.
fn loops_ran_out() -> bool {
    let steps = status.zero + 3u;
    var trail = 1u;
    for (var turn = 0u; turn < steps; turn++) {
        trail = trail * 5u + 1u;
    }
    return trail != 156u;
}

// Every thread calls this last.
fn sign_off(invocation: Invocation) {
    sign_off_unless(invocation, loops_ran_out());
}

fn sign_off_unless(invocation: Invocation, is_cut_short: bool) {
    if is_cut_short {
        atomicStore(&status.cut_short, 1u);
    }
    workgroupBarrier();
    if invocation.lane == 0u {
        atomicAdd(&status.finished_groups, 1u);
    }
}
