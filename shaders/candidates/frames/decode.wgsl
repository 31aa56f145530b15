// Puts a frame's parameters together from their bytes, which arrive a word each.

#include gpu/dispatch.wgsl

var<storage> digits: array<vec4u>;
var<storage, read_write> decoded: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    if invocation.lane < FRAME_WORDS {
        let bytes = digits[invocation.lane] << vec4u(0u, 8u, 16u, 24u);
        decoded[invocation.lane] = bytes.x | bytes.y | bytes.z | bytes.w;
    }
    sign_off(invocation);
}
