// The overlap of two sets. Their tokens are in order, rarest first, and padded to whole quads.

#include measures/overlap_limit.wgsl

const NO_TOKEN = 0xffffffffu;

// Counts the candidate's tokens among the query's.
fn shared_in(own: vec4u, other: vec4u) -> u32 {
    let is_shared = (other == own.xxxx) | (other == own.yyyy) | (other == own.zzzz) | (other == own.wwww);
    return dot(vec4u(is_shared & (other != vec4u(NO_TOKEN))), vec4u(1u));
}

// Merges a quad of each set at a time, for as long as the overlap needed can be reached. The
// kernel defines `query_quad(start, number)`.
fn verdict_on(a: u32, b: u32) -> u32 {
    let heads = vec4u(left[a].yz, right[b].yz);
    let needed = least_overlap_of(a, b, heads.xz);
    if heads.x / 4u + heads.z / 4u > MOST_STEPS {
        return select(OUT, DOUBTFUL, needed <= min(heads.x, heads.z));
    }
    var overlap = 0u;
    // Lacking tokens come first, and add nothing.
    var done = vec2u(left[a].w, right[b].w) / 4u;
    while all(4u * done < heads.xz) && overlap + min(heads.x - 4u * done.x, heads.z - 4u * done.y) >= needed {
        let own = query_quad(heads.y, done.x);
        let other = right[heads.w + done.y];
        overlap += shared_in(own, other);
        done += vec2u(u32(own.w <= other.w), u32(other.w <= own.w));
    }
    return verdict_for(a, b, overlap);
}
