// The number of shared tokens.

fn fraction_of(overlap: u32, sizes: vec2u) -> vec4u {
    return vec4u(overlap, 0u, 1u, 0u);
}

fn growth_of(sizes: vec2f) -> f32 {
    return 1.0;
}
