// The entry point of a threshold join whose comparisons are costly.
//
// Threads walk their candidates and queue those that a filter passes. Whenever the queue is nearly
// full, all threads share its comparisons evenly, so none waits while another compares. Each query
// with a match among them then gets a run.
//
// The includer defines `begin(item, lane)`; `walk() -> bool`, which queues candidates and tells
// whether it has more; `query_id(owner)`, for a query of the tile; `candidate_id(candidate)`; and
// `judge(owner, candidate, tag)`, which gives a verdict.

#include exec/items.wgsl
#include exec/reserve.wgsl
#include exec/results.wgsl
#include exec/verdicts.wgsl

const QUEUE_ROOM = NEARLY_FULL + 2u * GROUP_SIZE;
const NO_MATCH = 0xffffffffu;

// A candidate, and its label: its query's number in the tile, plus GROUP_SIZE times any tag.
// Once judged: its id, and that number plus GROUP_SIZE times its place in the run.
var<workgroup> queue: array<vec2u, QUEUE_ROOM>;
// Counts on past the room.
var<workgroup> queued: atomic<u32>;
var<workgroup> has_more: atomic<u32>;
// How many to judge now, and whether the walk goes on.
var<workgroup> turn: vec2u;
var<workgroup> found: array<atomic<u32>, GROUP_SIZE>;
var<workgroup> evaluated: atomic<u32>;
#if IDS
var<workgroup> run_starts: array<u32, GROUP_SIZE>;
#endif

var<private> evaluations: u32;

fn queue_has_room() -> bool {
    return atomicLoad(&queued) < NEARLY_FULL;
}

// Queues `first + i` for each bit i. Returns the bits that did not fit.
fn enqueue_bits(first: u32, bits: u32, label: u32) -> u32 {
    var rest = bits;
    if rest != 0u {
        var at = atomicAdd(&queued, countOneBits(rest));
        for (; rest != 0u && at < QUEUE_ROOM; rest &= rest - 1u) {
            queue[at] = vec2u(first + firstTrailingBit(rest), label);
            at++;
        }
    }
    return rest;
}

// Queues candidates from `first` on. Returns how many did fit.
fn enqueue_range(first: u32, len: u32) -> u32 {
    let asked = min(len, QUEUE_ROOM);
    let at = min(atomicAdd(&queued, asked), QUEUE_ROOM);
    let taken = min(asked, QUEUE_ROOM - at);
    for (var number = 0u; number < taken; number++) {
        queue[at + number] = vec2u(first + number, 0u);
    }
    return taken;
}

fn judge_entry(entry: vec2u) -> vec2u {
    let owner = entry.y % GROUP_SIZE;
    let left_id = query_id(owner);
    let left_out = left_out_by(left_id);
    let id = candidate_id(entry.x);
    var verdict = OUT;
    if id - left_out.x >= left_out.y {
        verdict = judge(owner, entry.x, entry.y / GROUP_SIZE);
        evaluations++;
    }
    var label = NO_MATCH;
    if verdict == SURE {
        label = atomicAdd(&found[owner], 1u) * GROUP_SIZE + owner;
    } else if verdict == DOUBTFUL {
        doubt(left_id, id);
    }
    return vec2u(id, label);
}

fn empty_queue(lane: u32, len: u32) {
    for (var at = lane; at < len; at += GROUP_SIZE) {
        queue[at] = judge_entry(queue[at]);
    }
    workgroupBarrier();
    let matches = atomicExchange(&found[lane], 0u);
    let reserved = reserve(lane, matches > 0u, matches);
    #if RUNS
    if matches > 0u && reserved.first_run < batch.run_capacity {
        runs[reserved.first_run] = Run(query_id(lane), reserved.first_id, matches);
    }
    #endif
    #if IDS
    run_starts[lane] = reserved.first_id;
    workgroupBarrier();
    for (var at = lane; at < len; at += GROUP_SIZE) {
        let entry = queue[at];
        if entry.y != NO_MATCH && reserved.fits != 0u {
            ids[run_starts[entry.y % GROUP_SIZE] + entry.y / GROUP_SIZE] = entry.x;
        }
    }
    workgroupBarrier();
    #endif
}

fn next_turn() -> vec2u {
    let goes_on = atomicExchange(&has_more, 0u);
    if goes_on != 0u && queue_has_room() {
        return vec2u(0u, goes_on);
    }
    return vec2u(min(atomicExchange(&queued, 0u), QUEUE_ROOM), goes_on);
}

fn count_evaluations(lane: u32) {
    atomicAdd(&evaluated, evaluations);
    workgroupBarrier();
    if lane == 0u {
        let total = atomicLoad(&evaluated);
        let before = atomicAdd(&status.evaluations[0], total);
        if before + total < before {
            atomicAdd(&status.evaluations[1], 1u);
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let lane = invocation.lane;
    atomicStore(&found[lane], 0u);
    if lane == 0u {
        atomicStore(&queued, 0u);
        atomicStore(&has_more, 0u);
        atomicStore(&evaluated, 0u);
    }
    begin(item_of(invocation), lane);
    workgroupBarrier();
    loop {
        if walk() {
            atomicStore(&has_more, 1u);
        }
        workgroupBarrier();
        if lane == 0u {
            turn = next_turn();
        }
        let now = workgroupUniformLoad(&turn);
        if now.x > 0u {
            empty_queue(lane, now.x);
        }
        if now.y == 0u {
            break;
        }
    }
    count_evaluations(lane);
    sign_off(invocation);
}
