// Dice's coefficient: 2o ÷ (a + b).

fn fraction_of(overlap: u32, sizes: vec2u) -> vec4u {
    return vec4u(2u * overlap, 0u, sizes.x + sizes.y, 0u);
}

fn growth_of(sizes: vec2f) -> f32 {
    return sizes.x + sizes.y;
}
