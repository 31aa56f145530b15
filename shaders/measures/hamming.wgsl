// The Hamming distance. A record's columns are its bits.

#include measures/edit_limit.wgsl

fn scale_of(lens: vec2u) -> u32 {
    return lens.x;
}

fn distance_between(a: u32, b: u32, most: f32) -> f32 {
    if measure.columns > MOST_STEPS {
        return UNKNOWN;
    }
    var differing = 0u;
    for (var column = 0u; column < measure.columns && f32(differing) <= most; column++) {
        differing += dot(countOneBits(left_quad(a, column) ^ right_quad(b, column)), vec4u(1u));
    }
    return f32(differing);
}

fn most_differing_bits(a: u32, shortest: u32, longest: u32) -> i32 {
    return i32(limit_of(a).edits);
}

#for s 2
// The 32 bits of that word, on the left (0) or the right (1).
fn word_$s(at: u32, word: u32) -> vec4u {
    let column = min(word / 4u, measure.columns - 1u);
    #if $s
    return vec4u(right_quad(at, column)[word % 4u]);
    #else
    return vec4u(left_quad(at, column)[word % 4u]);
    #endif
}

// `len` is from 1 to 32.
fn segment_$s(at: u32, start: u32, len: u32) -> u32 {
    return window_of(word_$s(at, start / 32u), word_$s(at, start / 32u + 1u), start % 32u, len).x;
}
#endfor

fn segment_hash(a: u32, segment: vec4u) -> u32 {
    return segment_0(a, segment.x, segment.z);
}

fn share(a: u32, b: u32, segment: vec4u) -> bool {
    return segment_0(a, segment.x, segment.z) == segment_1(b, segment.y, segment.z);
}
