// What the tile filters share: two blocks' sketches, and the list of the pairs that they let through.
//
// A sketch comes in panels of 32 points. A panel opens with an f32 term for each point, which holds
// its share of the margin; `vectors/tiles/sketch.rs` makes them.

#include sinks/items.wgsl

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

// A filter works on whole panels, so `bits` may hold pairs that are not the item's.
fn survive(item: Item, query: u32, first: u32, bits: u32) {
    let start = max(item.skip, select(0u, query + 1u, sketches.later_only != 0u));
    let own = bits & bits_below(item.skip + item.take, first) & ~bits_below(start, first);
    if own != 0u && query < sketches.left_len {
        let at = atomicAdd(&status.survivors, 1u);
        if at < batch.survivor_capacity {
            survivors[at] = Survivors(query, first, own);
        }
    }
}

fn last_panel(len: u32) -> u32 {
    return (len - 1u) / PANEL;
}
