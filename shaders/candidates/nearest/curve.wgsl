// A Hilbert curve in up to three dimensions. Any stretch of it fills a compact box, where a Morton
// curve's jumps would make boxes overlap and a walk take several times the steps.

struct Curve {
    origins: vec4f,
    // The inverses of the sides.
    scales: vec4f,
    // The axes, longest first; and for each of those, how many times the longest halves to its side.
    axes: vec4u,
    halvings: vec4u,
}

// Skilling's transform. An axis takes no bits of the key until the cells have shrunk to its side.
fn key_on(curve: Curve, point: vec3f) -> u32 {
    let along = saturate((point - curve.origins.xyz) * curve.scales.xyz);
    let ordered = vec3f(along[curve.axes.x], along[curve.axes.y], along[curve.axes.z]);
    var bits = vec3u(ordered * 4294967040.0) >> min(curve.halvings.xyz, vec3u(31u));
    var key = 0u;
    var len = 0u;
    for (var level = 0u; len < 32u; level++) {
        let own = 0x80000000u >> level;
        #for a 3
        if level >= curve.halvings[$a] && len < 32u {
            let is_set = (bits[$a] & own) != 0u;
            let swapped = select((bits.x ^ bits[$a]) & (own - 1u), 0u, is_set);
            bits.x ^= select(swapped, own - 1u, is_set);
            bits[$a] ^= swapped;
            key = 2u * key + ((key & 1u) ^ u32(is_set));
            len++;
        }
        #endfor
    }
    return key;
}
