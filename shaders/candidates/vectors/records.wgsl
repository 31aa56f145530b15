// The two blocks of a join, and the current thread's query.
//
// A record is a point's coordinates, padded with zeros, with its id in the last word. It takes a
// whole number of quads (`vec4u`). QUADS gives that number where it is small enough to unroll.
//
// Where queries have radii of their own, a left record's last word is the number of a quad that follows
// the records. That quad holds the id, and the `outer`, `inner` and `exact` of the query's margin.

#include measures/margin.wgsl

struct Blocks {
    @size(32) margin: Margin,
    left_len: u32,
    right_len: u32,
    quads: u32,
    // Set when a block meets itself and each pair is wanted once: only later points are candidates.
    later_only: u32,
    has_own_radii: u32,
}

var<uniform> blocks: Blocks;
var<storage> left: array<vec4u>;
var<storage> right: array<vec4u>;

// The query's place in its block. A thread past the end repeats the last, and walks nothing.
var<private> query_at: u32;
var<private> has_query: bool;
var<private> thresholds: Thresholds;
#if QUADS
var<private> query: array<vec4f, QUADS>;
#endif

fn quads() -> u32 {
    return select(blocks.quads, QUADS, QUADS > 0u);
}

// The id is masked as an integer: as a float it could be a NaN.
fn coordinates(raw: vec4u, quad: u32) -> vec4f {
    return bitcast<vec4f>(vec4u(raw.xyz, select(raw.w, 0u, quad + 1u == quads())));
}

fn query_quad(quad: u32) -> vec4f {
    return coordinates(left[query_at * quads() + quad], quad);
}

// For blocks whose queries have no radii of their own.
fn left_id(at: u32) -> u32 {
    return left[(at + 1u) * quads() - 1u].w;
}

fn right_id(at: u32) -> u32 {
    return right[(at + 1u) * quads() - 1u].w;
}

fn select_query(at: u32) {
    has_query = at < blocks.left_len;
    query_at = min(at, blocks.left_len - 1u);
}

fn hold_query() {
    #for q QUADS
    query[$q] = query_quad($qu);
    #endfor
}

// The sum between the query and a candidate; under SHORT_CIRCUIT, perhaps only as much of it as
// rules the pair out.
fn sum_to(at: u32) -> f32 {
    var sum = 0.0;
    #if QUADS
    #for q QUADS
    if SHORT_CIRCUIT == 0u || $qu == 0u || sum <= thresholds.possible {
        sum = add_all(sum, query[$q] - coordinates(right[at * QUADS + $qu], $qu));
    }
    #endfor
    #else
    let last = blocks.quads - 1u;
    // Four loads at a time, so that their latencies overlap.
    for (var done = 0u; done <= last && (SHORT_CIRCUIT == 0u || sum <= thresholds.possible); done += 4u) {
        #for q 4
        let quad_$q = min(done + $qu, last);
        let difference_$q = query_quad(quad_$q) - coordinates(right[at * blocks.quads + quad_$q], quad_$q);
        sum = add_all(sum, select(vec4f(), difference_$q, done + $qu <= last));
        #endfor
    }
    #endif
    return sum;
}

// Sets the query's thresholds, and returns its id.
fn measure_query() -> u32 {
    hold_query();
    var size = 0.0;
    var largest = vec4f();
    for (var quad = 0u; quad < quads(); quad++) {
        let part = query_quad(quad);
        size = add_all(size, part);
        largest = max(largest, abs(part));
    }
    let most = max(max(largest.x, largest.y), max(largest.z, largest.w));
    var id = left[(query_at + 1u) * quads() - 1u].w;
    var margin = blocks.margin;
    if blocks.has_own_radii != 0u {
        let own = left[blocks.left_len * quads() + id];
        id = own.x;
        margin.outer = bitcast<f32>(own.y);
        margin.inner = bitcast<f32>(own.z);
        margin.exact = select(-1.0, bitcast<f32>(own.w), margin.exact >= 0.0);
    }
    thresholds = thresholds_for(margin, size, most);
    return id;
}
