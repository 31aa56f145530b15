// The measure on sets, for the kernels that filter too.

#include sets/limit.wgsl

fn query_quad(start: u32, number: u32) -> vec4u {
    return left[start + number];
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
