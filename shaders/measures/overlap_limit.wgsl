// The overlap that two sets need. The twin of `overlap_limit.rs`.
//
// A record's head is its id, its size, where its tail starts, and how many of its tokens no
// partner has. The measure defines `fraction_of(overlap, sizes)`, its similarity in the form of a
// limit's ratio; and `growth_of(sizes)`, to which the overlap that a pair needs is proportional.

#include data/records.wgsl
#include measures/products.wgsl

struct OverlapLimit {
    // The least similarity, or its square for the cosine: low and high words above and below the line.
    ratio: vec4u,
    // A little less than what turns the sizes into the overlap needed.
    slope: f32,
    // A pair exactly at the limit fails from this id on, if the candidate has this size or that is 0.
    tie: u32,
    tie_size: u32,
    // Only the host reads this.
    growth: u32,
}

struct OverlapUniform {
    limit: OverlapLimit,
    // Set if `pairing` starts with a limit for each query.
    has_own_limits: u32,
    // Where in those the candidates' own limits start, if either end may accept a pair.
    @size(12) first_right_limit: u32,
}

var<uniform> measure: OverlapUniform;

fn limit_of(a: u32) -> OverlapLimit {
    if measure.has_own_limits == 0u {
        return measure.limit;
    }
    let rest = pairing[2u * a + 1u];
    return OverlapLimit(pairing[2u * a], bitcast<f32>(rest.x), rest.y, rest.z, rest.w);
}

// No more than the overlap that sets of these sizes need, before it is rounded up.
fn about_needed(limit: OverlapLimit, sizes: vec2u) -> f32 {
    return max(limit.slope * growth_of(vec2f(sizes)), 0.5);
}

fn least_overlap(limit: OverlapLimit, sizes: vec2u) -> u32 {
    return u32(ceil(about_needed(limit, sizes)));
}

fn tests_both_ends() -> bool {
    return measure.first_right_limit != 0xffffffffu;
}

// No match of these two has less.
fn least_overlap_of(a: u32, b: u32, sizes: vec2u) -> u32 {
    let own = least_overlap(limit_of(a), sizes);
    if !tests_both_ends() {
        return own;
    }
    return min(own, least_overlap(limit_of(measure.first_right_limit + b), sizes.yx));
}

// `id` and the second size are those of the end that the limit does not belong to.
fn is_within(limit: OverlapLimit, overlap: u32, sizes: vec2u, id: u32) -> bool {
    if overlap < least_overlap(limit, sizes) {
        return false;
    }
    let similarity = fraction_of(overlap, sizes);
    let own = wide_product(similarity.xy, limit.ratio.zw);
    let least = wide_product(limit.ratio.xy, similarity.zw);
    // The most significant word that differs outweighs the others.
    let order = dot(vec4i(own > least) - vec4i(own < least), vec4i(1, 2, 4, 8));
    let loses_ties = id >= limit.tie && (limit.tie_size == 0u || limit.tie_size == sizes.y);
    return order >= i32(loses_ties);
}

fn verdict_for(a: u32, b: u32, overlap: u32) -> u32 {
    let sizes = vec2u(left[a].y, right[b].y);
    var matches = is_within(limit_of(a), overlap, sizes, right[b].x);
    if !matches && tests_both_ends() {
        matches = is_within(limit_of(measure.first_right_limit + b), overlap, sizes.yx, left[a].x);
    }
    return select(OUT, SURE, matches);
}

// Each token that only one set has flips a bit. The bound is convex in the candidate's size.
fn most_differing_bits(a: u32, shortest: u32, longest: u32) -> i32 {
    let limit = limit_of(a);
    let head = left[a];
    let needed = vec2f(about_needed(limit, vec2u(head.y, shortest)), about_needed(limit, vec2u(head.y, longest)));
    let twice = select(vec2u(ceil(2.0 * needed)), 2u * vec2u(ceil(needed)), shortest == longest);
    let most = vec2i(head.y - head.w + vec2u(shortest, longest)) - vec2i(twice);
    return select(max(most.x, most.y), -1, u32(ceil(needed.x)) > min(head.y - head.w, longest));
}
