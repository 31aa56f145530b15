// The state of a search that shows every point to every query, a *rung* of the points at a time.
//
// A query's *bag* holds, in no order, every point seen so far that does not come after the bag's
// *bound*. Filters add to the bags, and between two rungs a selection lowers the bounds.

#include exec/batch.wgsl
#include gpu/dispatch.wgsl
#include candidates/nearest/entry.wgsl

struct Bag {
    bound: Entry,
    // The query's thresholds.
    possible: f32,
    sure: f32,
    error: f32,
    // The entries that have their sums and ids. Each of the others has only a place in its block, as its id.
    measured: u32,
    // A bag whose count is above its capacity is lost, and its query is left unsettled.
    count: atomic<u32>,
}

// A mutual batch is sorted in stretches of this many queries. The reaches in the first panel of each lie far apart,
// which makes that panel slow.
const SORTED_STRETCH = 8192u;

// What the dispatches for one rung work on. Queries and candidates are places in their blocks.
// It repeats what holds for all rungs, because Mesa 22's lavapipe crashes on a branch that a fourth uniform decides.
struct Rung {
    @size(16) rounding: Rounding,
    capacity: u32,
    // Turns a length's square into the reach of a filter by products; 0 for one by differences.
    product_scale: f32,
    panel_words: u32,
    // Among the batch's ids: 1, or 3 where a run has room for sums after its ids.
    words_a_match: u32,
    // Where the reaches and the places of a sorted batch start in `reaches`, after each bag's reach.
    sorted_reaches: u32,
    sorted_places: u32,
    first_query: u32,
    end_query: u32,
    // The query that has the first bag.
    origin: u32,
    first_candidate: u32,
    end_candidate: u32,
    // The candidates that a workgroup takes.
    window: u32,
    // Set when a block meets itself and each pair is compared once, for the bags of both of its points.
    // The filter then has the sorted batch as its candidates, and the rung's points as its queries.
    is_mutual: u32,
    first_sorted: u32,
    // The threads that share a bag while they measure its entries, and while they select among them.
    measuring_team: u32,
    selecting_team: u32,
    // The selection bounds a bag by the entry of this rank, counted from 1.
    rank: u32,
    is_last: u32,
    // For the end of a batch: the workgroups that should have signed off by then.
    groups_before: u32,
}

var<uniform> rung: Rung;
var<storage, read_write> bags: array<Bag>;
var<storage, read_write> entries: array<Entry>;

fn is_in_rung(query: u32) -> bool {
    return query - rung.first_query < rung.end_query - rung.first_query;
}

fn add_to_bag(query: u32, entry: Entry) {
    let bag = query - rung.origin;
    let at = atomicAdd(&bags[bag].count, 1u);
    if at < rung.capacity {
        entries[bag * rung.capacity + at] = entry;
    }
}

// The reach of a query that wants no candidates. A filter by differences squares its reach.
fn no_reach() -> f32 {
    return select(0.0, -1e30, rung.product_scale > 0.0);
}

// What a tile filter has to let through, so that no entry up to `bound` is missed.
fn reach_for(bound: Entry, error: f32) -> f32 {
    let length = farthest(bound.sum, rung.rounding, error);
    return length * select(rung.rounding.growth, length * rung.product_scale, rung.product_scale > 0.0);
}

// A workgroup's share of a rung: a tile of `tile_len` queries, and a window of the candidates.
// Workgroups that run at the same time take the same window, which then stays in the cache.
fn share_of_rung(invocation: Invocation, tile_len: u32) -> Item {
    let first_tile = rung.first_query / tile_len;
    let tiles = (rung.end_query - 1u) / tile_len + 1u - first_tile;
    let tile = first_tile + group_number(invocation) % tiles;
    var len = rung.end_candidate - rung.first_candidate;
    if rung.is_mutual != 0u {
        // A point meets only the earlier ones, and no sorted point has left its stretch.
        len = min(len, (((tile + 1u) * tile_len - rung.first_sorted - 1u) / SORTED_STRETCH + 1u) * SORTED_STRETCH);
    }
    let passed = min(group_number(invocation) / tiles * rung.window, len);
    return Item(tile, rung.first_candidate + passed, min(rung.window, len - passed));
}
