// Orders a mutual batch's queries by falling reach, a stretch for each workgroup. The points of a panel
// then have similar reaches, and a filter can test all of them against the first one's.

#include candidates/bags/bags.wgsl

var<storage, read_write> reaches: array<u32>;

var<workgroup> keys: array<f32, SORTED_STRETCH>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let queries = rung.end_query - rung.first_query;
    let first = min(group_number(invocation) * SORTED_STRETCH, queries);
    let len = min(queries - first, SORTED_STRETCH);
    for (var at = invocation.lane; at < len; at += GROUP_SIZE) {
        keys[at] = bitcast<f32>(reaches[rung.first_query + first + at]);
    }
    workgroupBarrier();
    for (var done = 4u * invocation.lane; done < len; done += 4u * GROUP_SIZE) {
        let own = min(vec4u(done) + vec4u(0u, 1u, 2u, 3u), vec4u(len - 1u));
        let own_keys = vec4f(keys[own.x], keys[own.y], keys[own.z], keys[own.w]);
        var ranks = vec4u();
        for (var other = 0u; other < len; other++) {
            let key = vec4f(keys[other]);
            ranks += vec4u((key > own_keys) | ((key == own_keys) & (vec4u(other) < own)));
        }
        #for i 4
        reaches[rung.sorted_reaches + first + ranks[$i]] = bitcast<u32>(own_keys[$i]);
        reaches[rung.sorted_places + first + ranks[$i]] = rung.first_query + first + own[$i];
        #endfor
    }
    sign_off(invocation);
}
