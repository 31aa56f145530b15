// The edit distance, by Myers' bit-parallel algorithm.
//
// A chunk is 32 characters in 4 × QUADS bit planes: plane p holds bit p of each one's code. That
// gives the places of a character without a table, for any alphabet. A record's columns are its first
// chunk, and its tail has the others.

#include strings/limit.wgsl

alias Chunk = array<vec4u, QUADS>;

// Chunks of the band that one block of rows hands to the next.
const CARRIED = 16u;

#for s 2
// Of a string on the left (0) or the right (1).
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

// Of a query's segment; equal for equal ones.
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

// Deltas are a word of the places that rise by one, and a word of those that fall. This moves the
// `vertical` ones on by a column, given the horizontal delta above; and returns the one below.
fn advance(vertical: ptr<function, vec2u>, equal_places: u32, above: vec2u) -> vec2u {
    let rises = (*vertical).x;
    let falls = (*vertical).y;
    let equal = equal_places | above.y;
    let diagonal = (((equal & rises) + rises) ^ rises) | equal;
    let horizontal = vec2u(falls | ~(diagonal | rises), rises & diagonal);
    let shifted = (horizontal << vec2u(1u)) | above;
    let free = equal_places | falls;
    *vertical = vec2u(shifted.y | ~(free | shifted.x), shifted.x & free);
    return horizontal >> vec2u(31u);
}

fn sum_of(deltas: vec2u, places: u32) -> u32 {
    return countOneBits(deltas.x & places) - countOneBits(deltas.y & places);
}

fn short_distance(a: u32, b: u32, lens: vec2u) -> u32 {
    let columns = chunk_0(a, 0u);
    let rows = chunk_1(b, 0u);
    var vertical = vec2u(0xffffffffu, 0u);
    for (var place = 0u; place < lens.x; place++) {
        _ = advance(&vertical, places_of(rows, columns, place), vec2u(1u, 0u));
    }
    return lens.x + sum_of(vertical, low_bits(lens.y));
}

// Takes 32 rows at a time across the columns that a path of `most` edits can reach. Cells outside
// count as one more than their neighbour, which is never too little. `band` is how far such a path
// strays to the left and to the right of the main diagonal.
fn banded_distance(a: u32, b: u32, lens: vec2u, band: vec2u, most: u32) -> u32 {
    var carried: array<vec2u, CARRIED>;
    var reached = 0u;
    // At the top left of a block; and where its bottom row meets the diagonal that ends the table.
    var corner = 0u;
    var on_diagonal = max(lens.x, lens.y) - min(lens.x, lens.y);
    for (var top = 0u; top < lens.y && on_diagonal <= most; top += 32u) {
        let height = min(lens.y - top, 32u);
        let start = top - min(top, band.x);
        let next_start = top + 32u - min(top + 32u, band.x);
        let end = min(top + height + band.y, lens.x);
        let crossing = max(top + 32u + lens.x, lens.y) - lens.y;
        let rows = chunk_1(b, top / 32u);
        var vertical = vec2u(0xffffffffu, 0u);
        var top_right = corner;
        corner += 32u;
        var crossed = corner;
        for (var first = start / 32u * 32u; first < end; first += 32u) {
            let columns = chunk_0(a, first / 32u);
            let known = bits_between(first, 0u, reached);
            let kept = carried[first / 32u % CARRIED];
            let above = vec2u(kept.x | ~known, kept.y & known);
            var below = vec2u();
            for (var place = max(start, first) - first; place < min(end - first, 32u); place++) {
                let delta = advance(&vertical, places_of(rows, columns, place), (above >> vec2u(place)) & vec2u(1u));
                below |= delta << vec2u(place);
            }
            carried[first / 32u % CARRIED] = below;
            top_right += sum_of(above, bits_between(first, start, end));
            corner += sum_of(below, bits_between(first, start, next_start));
            crossed += sum_of(below, bits_between(first, start, crossing));
        }
        reached = end;
        if top + height == lens.y {
            return top_right + sum_of(vertical, low_bits(height));
        }
        // Values never fall along a diagonal.
        on_diagonal = select(on_diagonal, crossed, crossing > 0u);
    }
    return most + 1u;
}

fn distance_between(a: u32, b: u32, most_wanted: f32) -> f32 {
    let lens = vec2u(left[a].y, right[b].y);
    let longer = max(lens.x, lens.y);
    let gap = longer - min(lens.x, lens.y);
    let most = u32(min(most_wanted, f32(longer)));
    if gap > most || gap == longer {
        return f32(gap);
    }
    if longer <= 32u {
        return f32(short_distance(a, b, lens));
    }
    let band = vec2u(longer - lens.x, longer - lens.y) + (most - gap) / 2u;
    let width = min(band.x + band.y + 32u, lens.x);
    if (lens.y > 32u && width > 32u * (CARRIED - 2u)) || width > MOST_STEPS / ((lens.y + 31u) / 32u) {
        return UNKNOWN;
    }
    return f32(min(banded_distance(a, b, lens, band, most), most + 1u));
}

// An edit adds at most one feature and takes at most one away, and one that changes the length does
// only one of these.
fn most_differing_bits(a: u32, shortest: u32, longest: u32) -> i32 {
    let len = left[a].y;
    let most = about_most_edits(limit_of(a), max(len, longest));
    let gap = max(len, shortest) - min(len, longest);
    return select(i32(2u * most - gap), -1, gap > most);
}
