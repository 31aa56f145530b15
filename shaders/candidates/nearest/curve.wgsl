// A Hilbert curve in up to seven dimensions. Any stretch of it fills a compact box, where a Morton
// curve's jumps would make boxes overlap and a walk take several times the steps.

struct CurveAxis {
    // Its place in a record.
    coordinate: u32,
    origin: f32,
    // The inverse of its side.
    scale: f32,
    // How many times the longest side halves to its own; 32 for an axis that is not used.
    halvings: u32,
}

struct Curve {
    // The longest comes first.
    axes: array<CurveAxis, 7>,
    @size(16) key_words: u32,
}

// The key of the record that starts with these two quads, with its lowest word first.
// This is Skilling's transform. An axis takes no bits of the key until the cells have shrunk to its side.
fn key_on(curve: Curve, first: vec4u, second: vec4u) -> vec4u {
    #for a 7
    let axis_$a = curve.axes[$a];
    let value_$a = bitcast<f32>(select(first, second, axis_$a.coordinate >= 4u)[axis_$a.coordinate % 4u]);
    var bits_$a = u32(saturate((value_$a - axis_$a.origin) * axis_$a.scale) * 4294967040.0) >> min(axis_$a.halvings, 31u);
    #endfor
    let key_bits = 32u * curve.key_words;
    var key = vec4u();
    var len = 0u;
    var last_bit = 0u;
    for (var level = 0u; level < 32u && len < key_bits; level++) {
        let own = 0x80000000u >> level;
        #for a 7
        if level >= axis_$a.halvings && len < key_bits {
            let is_set = (bits_$a & own) != 0u;
            let swapped = select((bits_0 ^ bits_$a) & (own - 1u), 0u, is_set);
            bits_0 ^= select(swapped, own - 1u, is_set);
            bits_$a ^= swapped;
            last_bit ^= u32(is_set);
            key = select(key, vec4u(0u, key.xyz), len % 32u == 0u);
            key.x = 2u * key.x + last_bit;
            len++;
        }
        #endfor
    }
    return key;
}

fn is_lower_key(a: vec4u, b: vec4u) -> bool {
    let weights = vec4u(1u, 2u, 4u, 8u);
    return dot(vec4u(a < b), weights) > dot(vec4u(a > b), weights);
}
