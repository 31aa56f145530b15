// Scales a caller's position. It is tested as integers, so a NaN is never computed with.

#include candidates/frames/frame.wgsl

// False for NaN, for infinity, from 2^60 radii out, where a squared distance could overflow, and from
// about 2^30 lengths outside a periodic box.
fn is_usable(bits: vec3u) -> bool {
    let exponents = (bits >> vec3u(23u)) & vec3u(0xffu);
    let largest = max(exponents.x, max(exponents.y, exponents.z));
    let can_wrap = all((frame.period == vec3f()) | (dropped_bits(bits) >= vec3i(24)));
    return can_wrap && largest < 0xffu && largest + (bitcast<u32>(frame.scale) >> 23u) < 2u * 127u + 60u;
}

// Of the product of a mantissa and an inverse length, those below 2^−32 of a turn.
fn dropped_bits(bits: vec3u) -> vec3i {
    return frame.inverse_power.xyz + 118 - max(vec3i((bits >> vec3u(23u)) & vec3u(0xffu)), vec3i(1));
}

// The low and high words, for a `small` below 2^24.
fn wide_product(small: u32, word: u32) -> vec2u {
    let parts = small * ((vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu));
    var high = parts.x;
    #for i 3
    high = parts[$i + 1] + (high >> 8u);
    #endfor
    return vec2u(small * word, high >> 8u);
}

// Where a coordinate lies along a periodic axis, in 2^−32 of its length. In integers, this is as
// exact far outside the box as within it.
fn phase(bits: u32, inverse: vec2u, dropped: u32) -> u32 {
    let mantissa = (bits & 0x7fffffu) | select(0u, 0x800000u, (bits & 0x7f800000u) != 0u);
    let low = wide_product(mantissa, inverse.x);
    let high = wide_product(mantissa, inverse.y);
    let middle = low.y + high.x;
    let top = high.y + u32(middle < low.y);
    let words = select(select(vec2u(top, 0u), vec2u(middle, top), dropped < 64u), vec2u(low.x, middle), dropped < 32u);
    let turn = (words.x >> (dropped % 32u)) | ((words.y << 1u) << (31u - dropped % 32u));
    return select(select(turn, 0u - turn, bits >= 0x80000000u), 0u, dropped >= 96u);
}

// Inside any periodic box, walls included.
fn scaled(bits: vec3u) -> vec3f {
    var position = bitcast<vec3f>(bits) * frame.scale;
    #for a AXES
    if frame.period[$a] > 0.0 {
        let turn = phase(bits[$a], vec2u(frame.inverse_low[$a], frame.inverse_high[$a]), u32(dropped_bits(bits)[$a]));
        position[$a] = f32(turn) * 0x1p-32f * frame.period[$a];
    }
    #endfor
    return position;
}
