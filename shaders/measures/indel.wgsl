// The distance by insertions and deletions, from the longest common subsequence.
//
// A row's bit is set while the row adds nothing to the subsequence. With u such rows, the distance
// is 2u + columns − rows.

#include measures/text_distance.wgsl

fn scale_of(lens: vec2u) -> u32 {
    return lens.x + lens.y;
}

fn short_distance(a: u32, b: u32, lens: vec2u) -> u32 {
    let columns = chunk_0(a, 0u);
    let rows = chunk_1(b, 0u);
    var unused = 0xffffffffu;
    for (var place = 0u; place < lens.x; place++) {
        let matched = unused & places_of(rows, columns, place);
        unused = (unused + matched) | (unused ^ matched);
    }
    return 2u * countOneBits(unused & low_bits(lens.y)) + lens.x - lens.y;
}

// Takes 32 rows at a time across the columns of the band, and hands each column's carry to the next
// rows. Characters outside the band count as different, which can only shorten the subsequence.
fn banded_distance(a: u32, b: u32, lens: vec2u, band: vec2u, most: u32) -> u32 {
    var carried: array<u32, CARRIED>;
    var reached = 0u;
    // The rows that are still to come can only add to this.
    var distance = i32(lens.x) - i32(lens.y);
    for (var top = 0u; top < lens.y && distance <= i32(most); top += 32u) {
        let height = min(lens.y - top, 32u);
        let start = top - min(top, band.x);
        let end = min(top + height + band.y, lens.x);
        let rows = chunk_1(b, top / 32u);
        var unused = 0xffffffffu;
        for (var first = start / 32u * 32u; first < end; first += 32u) {
            let columns = chunk_0(a, first / 32u);
            let above = carried[first / 32u % CARRIED] & bits_between(first, 0u, reached);
            var below = 0u;
            for (var place = max(start, first) - first; place < min(end - first, 32u); place++) {
                let matched = unused & places_of(rows, columns, place);
                let sum = unused + matched + ((above >> place) & 1u);
                // The matched rows are among the unused, which shortens the usual formula for a carry.
                below |= ((matched | (unused & ~sum)) >> 31u) << place;
                unused = sum | (unused ^ matched);
            }
            carried[first / 32u % CARRIED] = below;
        }
        reached = end;
        distance += 2 * i32(countOneBits(unused & low_bits(height)));
    }
    return u32(distance);
}
