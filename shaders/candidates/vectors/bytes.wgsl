// Sketches in signed bytes, as in `candidates/vectors/bytes.rs`.

const MOST_STEPS = 1073741824.0;
const MOST_TERM = 268435456.0;

struct Quantised {
    bytes: vec4i,
    // What rounding lost, in steps. Clamping and folding lengthen no distance, so they need no margin.
    residuals: vec4f,
}

fn quantised_from(steps: vec4f) -> Quantised {
    let clamped = clamp(steps, vec4f(-MOST_STEPS), vec4f(MOST_STEPS));
    let rounded = round(clamped);
    // Every other stretch of 256 steps runs backwards.
    let places = (vec4i(rounded) + 128) & vec4i(511);
    return Quantised(min(places, 511 - places) - 128, clamped - rounded);
}

fn packed_bytes(bytes: vec4i) -> u32 {
    let shifted = (bitcast<vec4u>(bytes) & vec4u(0xffu)) << vec4u(0u, 8u, 16u, 24u);
    return shifted.x | shifted.y | shifted.z | shifted.w;
}

// Terms or reaches as the filter adds them: rounded up, which only lets more through.
fn whole(terms: vec4f) -> vec4i {
    return vec4i(ceil(clamp(terms, vec4f(-4.0 * MOST_TERM), vec4f(MOST_TERM))));
}
