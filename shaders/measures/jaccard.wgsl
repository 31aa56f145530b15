// Jaccard's similarity: o ÷ (a + b − o).

fn fraction_of(overlap: u32, sizes: vec2u) -> vec4u {
    return vec4u(overlap, 0u, sizes.x + sizes.y - overlap, 0u);
}

fn growth_of(sizes: vec2f) -> f32 {
    return sizes.x + sizes.y;
}
