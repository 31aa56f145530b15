// The bits that two bit strings both have set. A record's size is its population count, and its tail
// holds its ROW_QUADS quads of bits.

#include measures/overlap_limit.wgsl

fn verdict_on(a: u32, b: u32) -> u32 {
    if ROW_QUADS > MOST_STEPS {
        return DOUBTFUL;
    }
    let starts = vec2u(left[a].z, right[b].z);
    var overlaps = vec4u();
    for (var quad = loop_start(); quad < ROW_QUADS; quad++) {
        overlaps += countOneBits(left[starts.x + quad] & right[starts.y + quad]);
    }
    return verdict_for(a, b, dot(overlaps, vec4u(1u)));
}
