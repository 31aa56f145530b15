// What the searches that give each query a workgroup share.

#include packed/records.wgsl
#include sinks/queue.wgsl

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
    return (near + reach) * packed.slack_factor + packed.slack_term;
}
