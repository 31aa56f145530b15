// Reads strings that are packed in bit planes.
//
// A chunk is 32 characters in 4 × QUADS bit planes: plane p holds bit p of each one's code. That
// gives the places of a character without a table, for any alphabet. A record's columns are its first
// chunk, and its tail has the others.

#include data/records.wgsl

alias Chunk = array<vec4u, QUADS>;

#for s 2
// A chunk of a string on the left (0) or the right (1).
fn chunk_$s(at: u32, number: u32) -> Chunk {
    var chunk: Chunk;
    #if $s
    let place = select(vec2u(right[at].z + (number - 1u) * QUADS, 1u), vec2u(packed.right_stride + at, packed.right_stride), number == 0u);
    #for q QUADS
    chunk[$q] = right[place.x + $qu * place.y];
    #endfor
    #else
    let place = select(vec2u(left[at].z + (number - 1u) * QUADS, 1u), vec2u(packed.left_stride + at, packed.left_stride), number == 0u);
    #for q QUADS
    chunk[$q] = left[place.x + $qu * place.y];
    #endfor
    #endif
    return chunk;
}

// `len` is from 1 to 32.
fn segment_$s(at: u32, start: u32, len: u32) -> Chunk {
    var planes = chunk_$s(at, start / 32u);
    var next: Chunk;
    if start % 32u + len > 32u {
        next = chunk_$s(at, start / 32u + 1u);
    }
    #for q QUADS
    planes[$q] = window_of(planes[$q], next[$q], start % 32u, len);
    #endfor
    return planes;
}
#endfor

// Hashes a query's segment. Equal segments get equal hashes.
fn segment_hash(a: u32, segment: vec4u) -> u32 {
    let planes = segment_0(a, segment.x, segment.z);
    var hash = 0u;
    #for q QUADS
    hash = hash * QUAD_FACTOR + dot(planes[$q], vec4u(PLANE_0, PLANE_1, PLANE_2, PLANE_3));
    #endfor
    return hash;
}

fn share(a: u32, b: u32, segment: vec4u) -> bool {
    let own = segment_0(a, segment.x, segment.z);
    let other = segment_1(b, segment.y, segment.z);
    var differing = vec4u();
    #for q QUADS
    differing |= own[$q] ^ other[$q];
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
