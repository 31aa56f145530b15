// Tree build, first step in few dimensions: the points' order along a curve. One stable sort follows
// for each word of the keys, from the lowest. With GATHER, the records are then copied into that order.

#include candidates/nearest/curve.wgsl
#include gpu/dispatch.wgsl

struct Keying {
    curve: Curve,
    len: u32,
    quads: u32,
    @size(8) word: u32,
}

// As a uniform, it would make lavapipe compile this kernel anew for every word.
var<storage> keying: Keying;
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
    let quads = keying.quads;
    if at < keying.len {
        #if GATHER
        for (var quad = 0u; quad < quads; quad++) {
            sorted_records[at * quads + quad] = records[order[at] * quads + quad];
        }
        #else
        if keying.word == 0u {
            order[at] = at;
        }
        let first = order[at] * quads;
        keys[at] = key_on(keying.curve, records[first], records[first + min(1u, quads - 1u)])[keying.word];
        #endif
    }
    sign_off(invocation);
}
