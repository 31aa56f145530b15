// Scales a caller's position. It is tested as integers, so a NaN is never computed with.

#include frames/frame.wgsl

// False for NaN, for infinity, and from 2^60 radii out, where a squared distance could overflow.
fn is_usable(bits: vec3u) -> bool {
    let exponents = (bits >> vec3u(23u)) & vec3u(0xffu);
    let largest = max(exponents.x, max(exponents.y, exponents.z));
    return largest < 0xffu && largest + (bitcast<u32>(frame.scale) >> 23u) < 2u * 127u + 60u;
}

fn scaled(bits: vec3u) -> vec3f {
    return bitcast<vec3f>(bits) * frame.scale;
}
