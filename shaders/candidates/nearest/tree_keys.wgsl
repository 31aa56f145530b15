// Tree build, first step in up to three dimensions: each point's place on a curve.

#include candidates/nearest/curve.wgsl
#include gpu/dispatch.wgsl

struct Keying {
    curve: Curve,
    len: u32,
}

var<uniform> keying: Keying;
var<storage> records: array<vec4u>;
#if GATHER
var<storage> order: array<u32>;
var<storage, read_write> sorted_records: array<vec4u>;
#else
var<storage, read_write> keys: array<u32>;
var<storage, read_write> order: array<u32>;
#endif

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at < keying.len {
        #if GATHER
        sorted_records[at] = records[order[at]];
        #else
        keys[at] = key_on(keying.curve, bitcast<vec3f>(records[at].xyz));
        order[at] = at;
        #endif
    }
    sign_off(invocation);
}
