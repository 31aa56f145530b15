// What the tile filters share: two blocks' sketches, and the list of the pairs that they let through.
//
// A sketch comes in panels of 32 points. A panel opens with an f32 term for each point, which holds
// its share of the margin; `candidates/vectors/sketch.rs` makes them. In a search for the NEAREST, each
// query has a reach of its own.

#include exec/items.wgsl

const PANEL = 32u;

struct Sketches {
    left_len: u32,
    right_len: u32,
    // The axes that a sketch has.
    width: u32,
    later_only: u32,
    // For products, half of the radius's square. For differences, the radius.
    reach: f32,
}

var<uniform> sketches: Sketches;
var<storage, read_write> survivors: array<Survivors>;

// The places below `bound` among the 32 from `first` on.
fn bits_below(bound: u32, first: u32) -> u32 {
    let count = max(bound, first) - first;
    return select((1u << (count % 32u)) - 1u, 0xffffffffu, count >= 32u);
}

#if NEAREST
#include candidates/nearest/bound.wgsl

// The candidates of one round, which workgroups take a window at a time for each of the batch's items.
struct Round {
    first: u32,
    len: u32,
    window: u32,
    slots_an_item: u32,
    survivors_an_item: u32,
}

var<uniform> this_round: Round;

var<private> own_queries_of: Item;
var<private> first_slot: u32;

fn work_of(invocation: Invocation) -> Item {
    let number = group_number(invocation) % batch.item_count;
    let passed = min(group_number(invocation) / batch.item_count * this_round.window, this_round.len);
    let item = items[number];
    own_queries_of = item;
    first_slot = number * this_round.slots_an_item;
    return Item(item.tile, this_round.first + passed, min(this_round.window, this_round.len - passed));
}

fn reach_of(query: u32) -> f32 {
    let number = query % GROUP_SIZE - own_queries_of.skip;
    return select(0.0, bounds[first_slot + min(number, own_queries_of.take - 1u)].reach, number < own_queries_of.take);
}

fn list(query: u32, first: u32, bits: u32) {
    let number = query % GROUP_SIZE - own_queries_of.skip;
    if number < own_queries_of.take {
        // Masses of ties must not wrap the count.
        let capacity = batch.item_count * this_round.survivors_an_item;
        var at = atomicLoad(&status.survivors);
        if at < capacity {
            at = atomicAdd(&status.survivors, 1u);
        }
        if at < capacity {
            survivors[at] = Survivors(first_slot + number, first, bits);
        } else {
            atomicOr(&bounds[first_slot + number].pending, LOST);
        }
    }
}
#else
fn work_of(invocation: Invocation) -> Item {
    return item_of(invocation);
}

fn reach_of(query: u32) -> f32 {
    return sketches.reach;
}

fn list(query: u32, first: u32, bits: u32) {
    let at = atomicAdd(&status.survivors, 1u);
    if at < batch.run_capacity {
        survivors[at] = Survivors(query, first, bits);
    }
}
#endif

// A filter works on whole panels, so `bits` may hold pairs that are not the item's.
fn survive(item: Item, query: u32, first: u32, bits: u32) {
    let start = max(item.skip, select(0u, query + 1u, sketches.later_only != 0u));
    let own = bits & bits_below(item.skip + item.take, first) & ~bits_below(start, first);
    if own != 0u && query < sketches.left_len {
        list(query, first, own);
    }
}

fn last_panel(len: u32) -> u32 {
    return (len - 1u) / PANEL;
}
