// Reads strings that are packed in bit planes.
//
// A chunk is 32 characters in 4 × QUADS bit planes: plane p holds bit p of each one's code. That
// gives the places of a character without a table, for any alphabet. A record's columns are its first
// chunk, and its tail has the others.

#include data/records.wgsl

alias Chunk = array<vec4u, QUADS>;

#for s 2
// A quad of a chunk of a string on the left (0) or the right (1).
fn planes_$s(at: u32, number: u32, quad: u32) -> vec4u {
    #if $s
    let place = select(vec2u(right[at].z + (number - 1u) * QUADS, 1u), vec2u(packed.right_stride + at, packed.right_stride), number == 0u);
    return right[place.x + quad * place.y];
    #else
    let place = select(vec2u(left[at].z + (number - 1u) * QUADS, 1u), vec2u(packed.left_stride + at, packed.left_stride), number == 0u);
    return left[place.x + quad * place.y];
    #endif
}

fn chunk_$s(at: u32, number: u32) -> Chunk {
    var chunk: Chunk;
    #for q QUADS
    chunk[$q] = planes_$s(at, number, $qu);
    #endfor
    return chunk;
}

// A quad of a segment's planes. `len` is from 1 to 32.
fn segment_$s(at: u32, start: u32, len: u32, quad: u32) -> vec4u {
    let own = planes_$s(at, start / 32u, quad);
    var next: vec4u;
    if start % 32u + len > 32u {
        next = planes_$s(at, start / 32u + 1u, quad);
    }
    return window_of(own, next, start % 32u, len);
}
#endfor

// Hashes a query's segment. Equal segments get equal hashes.
fn segment_hash(a: u32, segment: vec4u) -> u32 {
    var hash = 0u;
    #loop q QUADS
    hash = hash * QUAD_FACTOR + dot(segment_0(a, segment.x, segment.z, $qu), vec4u(PLANE_0, PLANE_1, PLANE_2, PLANE_3));
    #endfor
    return hash;
}

fn share(a: u32, b: u32, segment: vec4u) -> bool {
    var differing = vec4u();
    #loop q QUADS
    differing |= segment_0(a, segment.x, segment.z, $qu) ^ segment_1(b, segment.y, segment.z, $qu);
    #endfor
    return all(differing == vec4u());
}

// The places in `rows` of the character at `place` in `columns`.
fn places_of(rows: Chunk, columns: Chunk, place: u32) -> u32 {
    var differing = vec4u();
    #for q QUADS
    differing |= rows[$q] ^ bitcast<vec4u>(bitcast<vec4i>(columns[$q] << vec4u(31u - place)) >> vec4u(31u));
    #endfor
    return ~(differing.x | differing.y | differing.z | differing.w);
}
