// What may change from one recorded frame to the next.

struct Frame {
    // Where the points are in the caller's buffer, in words.
    offset: u32,
    stride: u32,
    point_count: u32,
    // A power of two that brings the radius into 1..2.
    scale: f32,
    // No true neighbour's squared distance, scaled and rounded, is above this.
    threshold: f32,
    side: u32,
    // The frame's number from 1, low word first.
    number: vec2u,
    // A periodic box, scaled: its lengths, with 0 for an open axis, and how near to a wall a point
    // has to be to see through it. All are 0 in an open frame.
    @align(16) period: vec3f,
    reach: f32,
    // For each axis, 1 ÷ its length is (high · 2^32 + low) ÷ 2^power.
    inverse_low: vec4u,
    inverse_high: vec4u,
    inverse_power: vec4i,
}

var<uniform> frame: Frame;
