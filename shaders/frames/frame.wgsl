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
}

var<uniform> frame: Frame;
