// A List of Clusters. Each turn, every thread compares the query with one centre, and the next turn
// it queues that bucket, unless its ball is too far or an earlier one contains the query's.
//
// A cluster is `counts.x` items in a row, its centre first. The table holds the covering radii, and
// the lowest bit of `counts.y` allows the early stop. If its other bits are not 0, the centres have
// been compared already: each query has that many words in the plan, with a bit for each cluster.

#include candidates/metric/one_query.wgsl

// The first cluster whose ball contains the query's.
var<workgroup> last_cluster: atomic<u32>;

var<private> window: vec2u;
var<private> next_cluster: u32;
// What is still to be queued of the cluster before that.
var<private> members: vec2u;

fn begin(item: Item, lane: u32) {
    take_query(item);
    window = vec2u(item.skip, item.skip + item.take);
    next_cluster = item.skip / packed.counts.x + lane;
    if lane == 0u {
        atomicStore(&last_cluster, (max(window.y, 1u) - 1u) / packed.counts.x);
    }
}

fn visit(cluster: u32) {
    let route_words = packed.counts.y >> 1u;
    if route_words != 0u {
        let at = query * route_words + cluster / 32u;
        if ((pairing[packed.plan + at / 4u][at % 4u] >> (cluster % 32u)) & 1u) != 0u {
            members = vec2u(max(cluster * packed.counts.x, window.x), min((cluster + 1u) * packed.counts.x, window.y));
        }
        return;
    }
    let radius = bitcast<f32>(table_word(cluster));
    let distance = distance_between(query, packed.right_len + cluster, beyond(radius));
    evaluations++;
    if distance <= beyond(radius) {
        let first = cluster * packed.counts.x;
        members = vec2u(max(first + u32(distance > beyond(0.0)), window.x), min(first + packed.counts.x, window.y));
    }
    if distance != UNKNOWN && radius > beyond(distance) && packed.counts.y != 0u {
        atomicMin(&last_cluster, cluster);
    }
}

fn walk() -> bool {
    if members.x < members.y {
        if next_cluster - GROUP_SIZE > atomicLoad(&last_cluster) {
            return false;
        }
        members.x += enqueue_range(members.x, members.y - members.x);
    }
    if members.x >= members.y && next_cluster <= atomicLoad(&last_cluster) && window.x < window.y {
        visit(next_cluster);
        next_cluster += GROUP_SIZE;
    }
    return members.x < members.y || (next_cluster <= atomicLoad(&last_cluster) && window.x < window.y);
}
