// Tree build: the boxes of one level, a thread for each quad of each node.
//
// Node i has the children 2i and 2i + 1, and the leaves hold LEAF consecutive points each. A node is
// two records: its least coordinates, with its least id; and its greatest. An empty node has the id
// NOBODY. If the points lie along a curve, a quad for each leaf follows the nodes: its first key.

#include candidates/nearest/curve.wgsl
#include gpu/dispatch.wgsl

const NOBODY = 0xffffffffu;

struct Level {
    curve: Curve,
    // Also the number of its first node.
    nodes: u32,
    leaves: u32,
    len: u32,
    quads: u32,
}

// As a uniform, it would make lavapipe compile this kernel anew for every level.
var<storage> level: Level;
var<storage> records: array<vec4u>;
var<storage, read_write> nodes: array<vec4u>;

var<private> low: vec4u;
var<private> high: vec4u;
var<private> is_empty: bool = true;

// An id is compared as an integer: as a float it could be a NaN.
fn take_in(least: vec4u, most: vec4u, has_id: bool) {
    let is_id = vec4(false, false, false, has_id);
    let lower = bitcast<vec4f>(select(least, vec4u(), is_id)) < bitcast<vec4f>(select(low, vec4u(), is_id));
    let higher = bitcast<vec4f>(select(most, vec4u(), is_id)) > bitcast<vec4f>(select(high, vec4u(), is_id));
    low = select(low, least, select(lower, least < low, is_id) | vec4(is_empty));
    high = select(high, most, higher | vec4(is_empty));
    is_empty = false;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let quads = level.quads;
    let number = thread_number(invocation) / quads;
    let quad = thread_number(invocation) % quads;
    let has_id = quad + 1u == quads;
    if number < level.nodes {
        let node = level.nodes + number;
        low.w = select(0u, NOBODY, has_id);
        if level.nodes == level.leaves {
            for (var at = number * LEAF; at < min((number + 1u) * LEAF, level.len); at++) {
                take_in(records[at * quads + quad], records[at * quads + quad], has_id);
            }
            if has_id && !is_empty && level.curve.key_words > 0u {
                let first = number * LEAF * quads;
                nodes[4u * level.leaves * quads + number] = key_on(level.curve, records[first], records[first + min(1u, quad)]);
            }
        } else {
            for (var child = 2u * node; child < 2u * node + 2u; child++) {
                if nodes[(2u * child + 1u) * quads - 1u].w != NOBODY {
                    take_in(nodes[2u * child * quads + quad], nodes[(2u * child + 1u) * quads + quad], has_id);
                }
            }
        }
        nodes[2u * node * quads + quad] = low;
        nodes[(2u * node + 1u) * quads + quad] = high;
    }
    sign_off(invocation);
}
