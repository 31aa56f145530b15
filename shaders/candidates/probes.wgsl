// A query's probes into the tables of segments. `candidates/segments/` describes their layout.
//
// The measure defines `segment_hash(a, segment)` and `share(a, b, segment)`.

#include data/records.wgsl

const PROBE_QUADS = 4u;

// The plan starts with `counts.y` quads in the order of their first words.
fn last_quad_up_to(word: u32) -> vec4u {
    var low = 0u;
    for (var count = packed.counts.y; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, pairing[packed.plan + low + count / 2u].x <= word);
    }
    return pairing[packed.plan + low];
}

// Where the query's probes start in `pairing`, and where they end. The plan has a quad for each length.
fn probes_of(query: u32) -> vec2u {
    return packed.plan + last_quad_up_to(left[query].y).yz;
}

// A probe's first quad is its table's directory, the number of buckets, the candidates' length, and
// the number of segments. Each other is a segment's start in the query and the candidate, and its length.
// The second quad ends with how far back the first probe for that length lies.
fn key_of(query: u32, probe: u32) -> u32 {
    var key = 0u;
    for (var number = 1u; number <= pairing[probe].w; number++) {
        key = scramble(key + segment_hash(query, pairing[probe + number]));
    }
    return key;
}

fn entries_of(query: u32, probe: u32) -> vec2u {
    let table = pairing[probe];
    let key = key_of(query, probe);
    let buckets = select(vec2u(0u, 1u) + key % table.y, vec2u(0u, table.y), table.w == 0u);
    return vec2u(table_word(table.x + buckets.x), table_word(table.x + buckets.y));
}

fn scramble(word: u32) -> u32 {
    let once = (word ^ (word >> 16u)) * 0x7feb352du;
    let twice = (once ^ (once >> 15u)) * 0x846ca68bu;
    return twice ^ (twice >> 16u);
}
