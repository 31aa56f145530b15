// The square of the cosine of two sets: o² ÷ ab.

fn fraction_of(overlap: u32, sizes: vec2u) -> vec4u {
    return vec4u(product(overlap, overlap), product(sizes.x, sizes.y));
}

fn growth_of(sizes: vec2f) -> f32 {
    return sqrt(max(sizes.x * sizes.y, 1.0));
}
