// Holds a workgroup's survivors until its work item is done.
//
// Handing one on takes atomics on device memory, and a subgroup would wait for them with its sums idle.
// At the end, all threads hand them on at once. What does not fit the queue is handed on right away.

#include candidates/vectors/tile.wgsl

// The filters leave 1 KiB of the workgroup memory that a device has to have.
const QUEUE_WORDS = 255u;
// An entry has the pairs' place in the item, and `wanted`; in a search for the nearest also `wanting`.
const ENTRY_WORDS = 2u + NEAREST;
const QUEUED = QUEUE_WORDS / ENTRY_WORDS;

struct Queue {
    // It goes on counting when the queue is full.
    len: atomic<u32>,
    words: array<u32, QUEUE_WORDS>,
}

var<workgroup> queue: Queue;

// All threads call this together, before any pair passes.
fn open_queue(lane: u32) {
    if lane == 0u {
        atomicStore(&queue.len, 0u);
    }
    workgroupBarrier();
}

// The filters start at a whole panel.
fn first_of(item: Item) -> u32 {
    return item.skip / PANEL * PANEL;
}

fn survive(item: Item, passed: Passed) {
    if (passed.wanted | passed.wanting) != 0u {
        let at = atomicAdd(&queue.len, 1u);
        if at < QUEUED {
            queue.words[ENTRY_WORDS * at] = (passed.first - first_of(item)) * GROUP_SIZE + passed.query % GROUP_SIZE;
            queue.words[ENTRY_WORDS * at + 1u] = passed.wanted;
            #if NEAREST
            queue.words[ENTRY_WORDS * at + 2u] = passed.wanting;
            #endif
        } else {
            hand_on(item, passed);
        }
    }
}

// All of the workgroup's `threads` call this together.
fn empty_queue(item: Item, lane: u32, threads: u32) {
    workgroupBarrier();
    let len = min(atomicLoad(&queue.len), QUEUED);
    for (var at = lane; at < len; at += threads) {
        let place = queue.words[ENTRY_WORDS * at];
        let query = item.tile * GROUP_SIZE + place % GROUP_SIZE;
        var passed = Passed(query, first_of(item) + place / GROUP_SIZE, queue.words[ENTRY_WORDS * at + 1u], 0u);
        #if NEAREST
        passed.wanting = queue.words[ENTRY_WORDS * at + 2u];
        #endif
        hand_on(item, passed);
    }
}
