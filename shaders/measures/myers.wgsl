// Myers' bit-parallel edit distance. The twin of `myers.rs`.
//
// The measure defines `SWAPS`, which lets two neighbours change places in one edit.

#include measures/text_distance.wgsl

fn scale_of(lens: vec2u) -> u32 {
    return max(lens.x, lens.y);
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

// What a column leaves for the swaps that end in the next: its equal places, and the rows in which
// its values exceed those up and to the left.
struct Former {
    equal: u32,
    grown: u32,
}

// As `advance`, where a cell that ends a useful swap counts as equal. The third delta is whether a
// swap can start in the row above, and in the last of these.
fn step_on(vertical: ptr<function, vec2u>, former: ptr<function, Former>, equal: u32, above: vec3u) -> vec3u {
    if !SWAPS {
        return vec3u(advance(vertical, equal, above.xy), 0u);
    }
    let starts = (*former).grown & equal;
    let free = equal | (((starts << 1u) | above.z) & (*former).equal);
    let carried = free | above.y;
    let rises = (*vertical).x;
    *former = Former(equal, ~((((carried & rises) + rises) ^ rises) | carried | (*vertical).y));
    return vec3u(advance(vertical, free, above.xy), starts >> 31u);
}

fn sum_of(deltas: vec2u, places: u32) -> u32 {
    return countOneBits(deltas.x & places) - countOneBits(deltas.y & places);
}

fn short_distance(a: u32, b: u32, lens: vec2u) -> u32 {
    let columns = chunk_0(a, 0u);
    let rows = chunk_1(b, 0u);
    var vertical = vec2u(0xffffffffu, 0u);
    var former = Former();
    for (var place = 0u; place < lens.x; place++) {
        _ = step_on(&vertical, &former, places_of(rows, columns, place), vec3u(1u, 0u, 0u));
    }
    return lens.x + sum_of(vertical, low_bits(lens.y));
}

// Takes 32 rows at a time across the columns that a path of `most` edits can reach. Cells outside
// count as one more than their neighbour, which is never too little.
fn banded_distance(a: u32, b: u32, lens: vec2u, reach: vec2u, most: u32) -> u32 {
    // A swap is found from the cells on the two diagonals beside its own.
    let band = reach + u32(SWAPS);
    var carried: array<vec2u, CARRIED>;
    var carried_swaps: array<u32, CARRIED>;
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
        var former = Former();
        var top_right = corner;
        corner += 32u;
        var crossed = corner;
        for (var first = start / 32u * 32u; first < end; first += 32u) {
            let columns = chunk_0(a, first / 32u);
            let known = bits_between(first, 0u, reached);
            let kept = carried[first / 32u % CARRIED];
            let above = vec2u(kept.x | ~known, kept.y & known);
            var swaps_above = 0u;
            if SWAPS {
                swaps_above = carried_swaps[first / 32u % CARRIED] & known;
            }
            var below = vec3u();
            for (var place = max(start, first) - first; place < min(end - first, 32u); place++) {
                let delta = step_on(&vertical, &former, places_of(rows, columns, place), (vec3u(above, swaps_above) >> vec3u(place)) & vec3u(1u));
                below |= delta << vec3u(place);
            }
            carried[first / 32u % CARRIED] = below.xy;
            if SWAPS {
                carried_swaps[first / 32u % CARRIED] = below.z;
            }
            top_right += sum_of(above, bits_between(first, start, end));
            corner += sum_of(below.xy, bits_between(first, start, next_start));
            crossed += sum_of(below.xy, bits_between(first, start, crossing));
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
