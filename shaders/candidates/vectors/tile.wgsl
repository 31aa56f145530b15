// What the tile filters share: two blocks' sketches, and where the pairs go that they let through.
//
// A sketch comes in panels of 32 points. A panel opens with an f32 term for each point, which holds
// its share of the margin; `candidates/vectors/sketch.wgsl` makes them. In a search for the NEAREST, each
// query has a reach and a bag of its own. Otherwise the survivors go into one list.

#include exec/batch.wgsl
#include gpu/dispatch.wgsl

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

// Which of the 32 candidates from `first` on have passed the filter with one query, a bit each.
struct Passed {
    query: u32,
    first: u32,
    // Those within the query's reach.
    wanted: u32,
    // In a mutual search, those that have the query within theirs.
    wanting: u32,
}

var<uniform> sketches: Sketches;

// The places below `bound` among the 32 from `first` on.
fn bits_below(bound: u32, first: u32) -> u32 {
    let count = max(bound, first) - first;
    return select((1u << (count % 32u)) - 1u, 0xffffffffu, count >= 32u);
}

fn last_panel(len: u32) -> u32 {
    return (len - 1u) / PANEL;
}

// A filter works on whole panels. These are the candidates from `first` on that belong to the item.
fn bits_of_item(item: Item, query: u32, first: u32, later_only: bool) -> u32 {
    let start = max(item.skip, select(0u, query + 1u, later_only));
    return bits_below(item.skip + item.take, first) & ~bits_below(start, first);
}

#if NEAREST
#include candidates/bags/bags.wgsl

var<storage> reaches: array<vec4u>;

fn work_of(invocation: Invocation) -> Item {
    return share_of_rung(invocation, GROUP_SIZE);
}

fn word_of_reaches(at: u32) -> u32 {
    let four = reaches[at / 4u];
    let two = select(four.xy, four.zw, at % 4u >= 2u);
    return select(two.x, two.y, at % 2u == 1u);
}

fn reach_of(query: u32) -> f32 {
    let reach = word_of_reaches(select(0u, query - rung.origin, is_in_rung(query)));
    return select(no_reach(), bitcast<f32>(reach), is_in_rung(query));
}

// For a mutual filter: the falling reaches of four candidates. Past the last one, they mean nothing.
fn reaches_of_candidates(first: u32) -> vec4f {
    return bitcast<vec4f>(reaches[(rung.sorted_reaches + min(first, rung.end_candidate - 1u)) / 4u]);
}

fn hand_on(item: Item, passed: Passed) {
    let own = (passed.wanted | passed.wanting) & bits_of_item(item, passed.query, passed.first, false);
    for (var rest = select(0u, own, is_in_rung(passed.query)); rest != 0u; rest &= rest - 1u) {
        let bit = firstTrailingBit(rest);
        var place = passed.first + bit;
        if rung.is_mutual != 0u {
            place = word_of_reaches(rung.sorted_places + place);
        }
        if rung.is_mutual == 0u || place < passed.query {
            if (passed.wanted >> bit) % 2u == 1u {
                add_to_bag(passed.query, Entry(0.0, place));
            }
            if (passed.wanting >> bit) % 2u == 1u {
                add_to_bag(place, Entry(0.0, passed.query));
            }
        }
    }
}
#else
#include exec/items.wgsl

var<storage, read_write> survivors: array<Survivors>;

fn work_of(invocation: Invocation) -> Item {
    return item_of(invocation);
}

fn reach_of(query: u32) -> f32 {
    return sketches.reach;
}

fn hand_on(item: Item, passed: Passed) {
    let own = passed.wanted & bits_of_item(item, passed.query, passed.first, sketches.later_only != 0u);
    if own != 0u && passed.query < sketches.left_len {
        let at = atomicAdd(&status.survivors, 1u);
        if at < batch.run_capacity {
            survivors[at] = Survivors(passed.query, passed.first, own);
        }
    }
}
#endif
