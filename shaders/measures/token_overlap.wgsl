// The overlap of two sets. Their tokens are in order, rarest first, and padded to whole quads.

#include measures/overlap_limit.wgsl

const NO_TOKEN = 0xffffffffu;

// Counts the candidate's tokens among the query's.
fn shared_in(own: vec4u, other: vec4u) -> u32 {
    let is_shared = (other == own.xxxx) | (other == own.yyyy) | (other == own.zzzz) | (other == own.wwww);
    return dot(vec4u(is_shared & (other != vec4u(NO_TOKEN))), vec4u(1u));
}

// Each token that only one set has flips a bit of the wide signatures, which start at these quads.
fn least_unshared(starts: vec2u) -> u32 {
    var differing = vec4u();
    #for q WIDE_QUADS
    differing += countOneBits(left[starts.x + $qu] ^ right[starts.y + $qu]);
    #endfor
    return dot(differing, vec4u(1u));
}

// Merges a quad of each set at a time, for as long as the overlap needed can be reached. The
// kernel defines `query_quad(start, number)`.
fn verdict_on(a: u32, b: u32) -> u32 {
    let own = left[a];
    let other = right[b];
    let needed = least_overlap_of(a, b, vec2u(own.y, other.y));
    // The tails have no lacking tokens.
    let lens = vec2u(own.y - own.w, other.y - other.w);
    if min(lens.x, lens.y) >= LEAST_WIDELY_SIGNED
        && least_unshared(vec2u(own.z, other.z) + (lens + 3u) / 4u) + 2u * needed > lens.x + lens.y {
        return OUT;
    }
    if lens.x / 4u + lens.y / 4u > MOST_STEPS {
        return select(OUT, DOUBTFUL, needed <= min(lens.x, lens.y));
    }
    var overlap = 0u;
    var done = vec2u();
    while all(4u * done < lens) && overlap + min(lens.x - 4u * done.x, lens.y - 4u * done.y) >= needed {
        let own_quad = query_quad(own.z, done.x);
        let other_quad = right[other.z + done.y];
        overlap += shared_in(own_quad, other_quad);
        done += vec2u(u32(own_quad.w <= other_quad.w), u32(other_quad.w <= own_quad.w));
    }
    return verdict_for(a, b, overlap);
}
