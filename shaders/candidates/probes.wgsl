// A query's probes into the tables of segments. `candidates/segments/` describes their layout.
//
// The measure defines `segment_hash(a, segment)` and `share(a, b, segment)`.

#include data/records.wgsl

const PROBE_QUADS = 4u;

// Where the query's probes start in `pairing`, and where they end. There are `counts.y` lengths.
fn probes_of(query: u32) -> vec2u {
    let len = left[query].y;
    var low = 0u;
    for (var count = packed.counts.y; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, pairing[packed.plan + low + count / 2u].x <= len);
    }
    return packed.plan + pairing[packed.plan + low].yz;
}

// A probe's first quad is its table's directory, the number of buckets, the candidates' length, and
// the number of segments. Each other is a segment's start in the query and the candidate, and its length.
// The second quad ends with how far back the first probe for that length lies.
fn entries_of(query: u32, probe: u32) -> vec2u {
    let table = pairing[probe];
    var key = 0u;
    for (var number = 1u; number <= table.w; number++) {
        key = scramble(key + segment_hash(query, pairing[probe + number]));
    }
    let buckets = select(vec2u(0u, 1u) + key % table.y, vec2u(0u, table.y), table.w == 0u);
    return vec2u(table_word(table.x + buckets.x), table_word(table.x + buckets.y));
}

fn scramble(word: u32) -> u32 {
    let once = (word ^ (word >> 16u)) * 0x7feb352du;
    let twice = (once ^ (once >> 15u)) * 0x846ca68bu;
    return twice ^ (twice >> 16u);
}
