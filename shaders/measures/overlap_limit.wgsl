// The overlap that two sets need. The twin of `sets/limit.rs`.
//
// A record's head is its id, its size, where its tokens start, and how many of them the right side
// lacks. Tokens are in order, rarest first, and padded to whole quads.

#include packed/records.wgsl

const JACCARD = 0u;
const DICE = 1u;
const COSINE = 2u;
const OVERLAP = 3u;
const NO_TOKEN = 0xffffffffu;

struct SetLimit {
    // The least similarity, or its square for the cosine: low and high words above and below the line.
    ratio: vec4u,
    // A little less than what turns the sizes into the overlap needed.
    slope: f32,
    // A pair exactly at the limit fails from this id on, if the candidate has this size or that is 0.
    tie: u32,
    tie_size: u32,
    kind: u32,
}

struct SetMeasure {
    limit: SetLimit,
    // Set if `pairing` starts with a limit for each query.
    @size(16) has_own_limits: u32,
}

var<uniform> measure: SetMeasure;

fn limit_of(a: u32) -> SetLimit {
    if measure.has_own_limits == 0u {
        return measure.limit;
    }
    let rest = pairing[2u * a + 1u];
    return SetLimit(pairing[2u * a], bitcast<f32>(rest.x), rest.y, rest.z, rest.w);
}

// No more than the overlap that sets of these sizes need, before it is rounded up.
fn about_needed(limit: SetLimit, sizes: vec2u) -> f32 {
    let both = vec2f(sizes);
    let scale = select(both.x + both.y, sqrt(max(both.x * both.y, 1.0)), limit.kind == COSINE);
    return max(limit.slope * select(scale, 1.0, limit.kind == OVERLAP), 0.5);
}

fn least_overlap(limit: SetLimit, sizes: vec2u) -> u32 {
    return u32(ceil(about_needed(limit, sizes)));
}

fn product(a: u32, b: u32) -> vec2u {
    let parts = vec4u(a & 0xffffu, a & 0xffffu, a >> 16u, a >> 16u) * vec4u(b & 0xffffu, b >> 16u, b & 0xffffu, b >> 16u);
    let middle = (parts.x >> 16u) + (parts.y & 0xffffu) + (parts.z & 0xffffu);
    return vec2u(a * b, parts.w + (parts.y >> 16u) + (parts.z >> 16u) + (middle >> 16u));
}

// `sum` plus `word`, which cannot overflow where `sum` is a product of two words plus one more.
fn plus(sum: vec2u, word: u32) -> vec2u {
    return vec2u(sum.x + word, sum.y + u32(sum.x + word < word));
}

fn wide_product(a: vec2u, b: vec2u) -> vec4u {
    let lowest = product(a.x, b.x);
    let first_row = plus(product(a.y, b.x), lowest.y);
    let second_row = plus(product(a.x, b.y), first_row.x);
    return vec4u(lowest.x, second_row.x, plus(plus(product(a.y, b.y), first_row.y), second_row.y));
}

fn verdict_for(a: u32, b: u32, overlap: u32) -> u32 {
    let limit = limit_of(a);
    let sizes = vec2u(left[a].y, right[b].y);
    if overlap < least_overlap(limit, sizes) {
        return OUT;
    }
    var similarity = vec4u(overlap, 0u, 1u, 0u);
    if limit.kind == JACCARD {
        similarity.z = sizes.x + sizes.y - overlap;
    } else if limit.kind == DICE {
        similarity = vec4u(2u * overlap, 0u, sizes.x + sizes.y, 0u);
    } else if limit.kind == COSINE {
        similarity = vec4u(product(overlap, overlap), product(sizes.x, sizes.y));
    }
    let own = wide_product(similarity.xy, limit.ratio.zw);
    let least = wide_product(limit.ratio.xy, similarity.zw);
    // The most significant word that differs outweighs the others.
    let order = dot(vec4i(own > least) - vec4i(own < least), vec4i(1, 2, 4, 8));
    let loses_ties = right[b].x >= limit.tie && (limit.tie_size == 0u || limit.tie_size == sizes.y);
    return select(OUT, SURE, order >= i32(loses_ties));
}

// The candidate's tokens among the query's.
fn shared_in(own: vec4u, other: vec4u) -> u32 {
    let is_shared = (other == own.xxxx) | (other == own.yyyy) | (other == own.zzzz) | (other == own.wwww);
    return dot(vec4u(is_shared & (other != vec4u(NO_TOKEN))), vec4u(1u));
}

// Merges a quad of each set at a time, for as long as the overlap needed can be reached. The
// includer defines `query_quad(start, number)`.
fn verdict_on(a: u32, b: u32) -> u32 {
    let heads = vec4u(left[a].yz, right[b].yz);
    let needed = least_overlap(limit_of(a), heads.xz);
    if heads.x / 4u + heads.z / 4u > MOST_STEPS {
        return select(OUT, DOUBTFUL, needed <= min(heads.x, heads.z));
    }
    var overlap = 0u;
    var done = vec2u();
    while all(4u * done < heads.xz) && overlap + min(heads.x - 4u * done.x, heads.z - 4u * done.y) >= needed {
        let own = query_quad(heads.y, done.x);
        let other = right[heads.w + done.y];
        overlap += shared_in(own, other);
        done += vec2u(u32(own.w <= other.w), u32(other.w <= own.w));
    }
    return verdict_for(a, b, overlap);
}
