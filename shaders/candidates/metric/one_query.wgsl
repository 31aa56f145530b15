// What the searches that give each query a workgroup share. The measure defines:
// - `distance_between(a, b, most)`: the distance; or any value above `most` and not above it; or UNKNOWN;
// - `reach_of(a)`: a distance that no match of the query exceeds.

#include data/records.wgsl
#include exec/queue.wgsl

var<private> query: u32;
var<private> reach: f32;

fn take_query(item: Item) {
    query = item.tile;
    reach = reach_of(query);
}

fn query_id(owner: u32) -> u32 {
    return left[query].x;
}

fn candidate_id(candidate: u32) -> u32 {
    return right[candidate].x;
}

fn judge(owner: u32, candidate: u32, tag: u32) -> u32 {
    return verdict_on(query, candidate);
}

// Two items whose computed distances to a third are `near` and more than this do not match.
fn beyond(near: f32) -> f32 {
    return (near + reach) * bitcast<f32>(packed.counts.z) + bitcast<f32>(packed.counts.w);
}
