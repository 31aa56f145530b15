// Orders each stretch of a mutual batch's queries by falling reach. The points of a panel then have
// similar reaches, and a filter can test all of them against the first one's.
//
// A thread counts the queries that come before its own. That is quadratic, but takes one short dispatch.

#include candidates/bags/bags.wgsl

const_assert SORTED_STRETCH % (4u * GROUP_SIZE) == 0u;

// As integers, reaches keep their order. Only the reach that wants nothing is negative.
var<storage, read_write> reaches: array<i32>;

var<workgroup> keys: array<vec4i, GROUP_SIZE>;

// Past the last query, a key comes after all others.
fn key_of(number: u32) -> i32 {
    let queries = rung.end_query - rung.first_query;
    return select(-2147483647, reaches[rung.first_query + min(number, queries - 1u)], number < queries);
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group_id: vec3u) {
    let queries = rung.end_query - rung.first_query;
    let first_of_group = group_number(Invocation(0u, group_id)) * GROUP_SIZE;
    let own = first_of_group + lane;
    let own_key = key_of(own);
    let start = first_of_group / SORTED_STRETCH * SORTED_STRETCH;
    var before = vec4u();
    for (var first = start; first < min(queries, start + SORTED_STRETCH); first += 4u * GROUP_SIZE) {
        let loaded = first + 4u * lane;
        workgroupBarrier();
        keys[lane] = vec4i(key_of(loaded), key_of(loaded + 1u), key_of(loaded + 2u), key_of(loaded + 3u));
        workgroupBarrier();
        for (var quad = 0u; quad < GROUP_SIZE && first + 4u * quad < queries; quad++) {
            let wins_a_tie = vec4u(first + 4u * quad) + vec4u(0u, 1u, 2u, 3u) < vec4u(own);
            before += vec4u(keys[quad] + vec4i(wins_a_tie) > vec4i(own_key));
        }
    }
    if own < queries {
        let at = start + before.x + before.y + before.z + before.w;
        reaches[rung.sorted_reaches + at] = own_key;
        reaches[rung.sorted_places + at] = i32(rung.first_query + own);
    }
    sign_off(Invocation(lane, group_id));
}
