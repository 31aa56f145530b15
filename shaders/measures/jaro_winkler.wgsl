// The Jaro-Winkler similarity. The twin of `jaro.rs` and `jaro_limit.rs`.
//
// A record's head is its id, its length, and where its tail starts.

#include data/text.wgsl
#include measures/products.wgsl

const MOST_CHUNKS = MOST_EXACT_LEN / 32u;

struct JaroLimit {
    // The least similarity, as a fraction.
    above: u32,
    below: u32,
    // A pair exactly at the limit matches only below this id.
    tie: u32,
    // A match with m matched characters has m ÷ a + m ÷ b above this.
    slope: f32,
}

struct JaroUniform {
    limit: JaroLimit,
    // Set if `pairing` starts with a limit for each query.
    @size(16) has_own_limits: u32,
}

var<uniform> measure: JaroUniform;

// The characters that have a partner, and the ranks at which the two sequences of those differ.
struct Paired {
    matched: u32,
    misplaced: u32,
}

fn limit_of(a: u32) -> JaroLimit {
    if measure.has_own_limits == 0u {
        return measure.limit;
    }
    let own = pairing[a];
    return JaroLimit(own.x, own.y, own.z, bitcast<f32>(own.w));
}

// No more than the matched characters that a string needs with each of two others, before rounding up.
fn about_needed(limit: JaroLimit, len: u32, others: vec2u) -> vec2f {
    return limit.slope * (f32(len) * vec2f(others)) / vec2f(max(len + others, vec2u(1u)));
}

// Each character without a partner adds at most one feature. The bound is convex in the candidate's length.
fn most_differing_bits(a: u32, shortest: u32, longest: u32) -> i32 {
    let len = left[a].y;
    let needed = about_needed(limit_of(a), len, vec2u(shortest, longest));
    let twice = select(vec2u(ceil(2.0 * needed)), 2u * vec2u(ceil(needed)), shortest == longest);
    let most = vec2i(len + vec2u(shortest, longest)) - vec2i(twice);
    return max(most.x, most.y);
}

fn lowest_bit(bits: u32) -> u32 {
    return bits & (0u - bits);
}

// For strings of one chunk.
fn pair_off_short(columns: Chunk, rows: Chunk, lens: vec2u, window: u32) -> Paired {
    var free = low_bits(lens.y);
    var near = low_bits(window + 1u);
    var taken_columns = 0u;
    for (var place = 0u; place < lens.x; place++) {
        let partner = lowest_bit(places_of(rows, columns, place) & near & free);
        free ^= partner;
        taken_columns |= u32(partner != 0u) << place;
        near = (near << 1u) | u32(place < window);
    }
    var taken_rows = low_bits(lens.y) ^ free;
    var paired = Paired(countOneBits(taken_rows), 0u);
    for (; taken_columns != 0u; taken_columns &= taken_columns - 1u) {
        paired.misplaced += u32((places_of(rows, columns, firstTrailingBit(taken_columns)) & lowest_bit(taken_rows)) == 0u);
        taken_rows &= taken_rows - 1u;
    }
    return paired;
}

// A column takes the first free row, so one chunk of rows after another can meet all columns.
fn pair_off(a: u32, b: u32, lens: vec2u, window: u32) -> Paired {
    var taken_columns: array<u32, MOST_CHUNKS>;
    var taken_rows: array<u32, MOST_CHUNKS>;
    var paired = Paired();
    let chunks = (lens + 31u) / 32u;
    for (var turn = loop_start(); turn < chunks.x * chunks.y; turn++) {
        let at = vec2u(turn % chunks.x, turn / chunks.x);
        let columns = chunk_0(a, at.x);
        let rows = chunk_1(b, at.y);
        let top = 32u * at.y;
        var taken = vec2u(taken_columns[at.x], taken_rows[at.y]);
        var open = bits_between(32u * at.x, top - min(top, window), min(top + 32u + window, lens.x)) & ~taken.x;
        for (; open != 0u; open &= open - 1u) {
            let column = 32u * at.x + firstTrailingBit(open);
            let near = bits_between(top, column - min(column, window), min(column + window + 1u, lens.y));
            let partner = lowest_bit(places_of(rows, columns, column % 32u) & near & ~taken.y);
            taken |= vec2u(select(0u, lowest_bit(open), partner != 0u), partner);
            paired.matched += u32(partner != 0u);
        }
        taken_columns[at.x] = taken.x;
        taken_rows[at.y] = taken.y;
    }
    // Each turn compares the next two matched characters, or else moves on to a further chunk.
    var at = vec2u();
    var rest = vec2u(taken_columns[0], taken_rows[0]);
    while all(at < chunks) {
        if all(rest != vec2u()) {
            let equal = places_of(chunk_1(b, at.y), chunk_0(a, at.x), firstTrailingBit(rest.x));
            paired.misplaced += u32((equal & lowest_bit(rest.y)) == 0u);
            rest &= rest - 1u;
        } else {
            at += vec2u(rest == vec2u());
            let next = vec2u(taken_columns[at.x % MOST_CHUNKS], taken_rows[at.y % MOST_CHUNKS]);
            rest = select(rest, next, rest == vec2u());
        }
    }
    return paired;
}

fn common_prefix(columns: Chunk, rows: Chunk, lens: vec2u) -> u32 {
    var differing = vec4u(1u << min(MOST_PREFIX, min(lens.x, lens.y)));
#for q QUADS
    differing |= columns[$q] ^ rows[$q];
#endfor
    return firstTrailingBit(differing.x | differing.y | differing.z | differing.w);
}

// The similarity, above and below the line.
fn fraction_of(paired: Paired, prefix: u32, lens: vec2u) -> vec2u {
    let m = paired.matched;
    if m == 0u {
        return vec2u(u32(lens.x + lens.y == 0u), 1u);
    }
    let above = m * m * (lens.x + lens.y) + lens.x * lens.y * (m - paired.misplaced / 2u);
    let below = 3u * lens.x * lens.y * m;
    return vec2u(10u * above + select(0u, prefix, 10u * above > 7u * below) * (below - above), 10u * below);
}

fn verdict_on(a: u32, b: u32) -> u32 {
    let lens = vec2u(left[a].y, right[b].y);
    let limit = limit_of(a);
    let longer = max(lens.x, lens.y);
    if longer > MOST_EXACT_LEN {
        return select(OUT, DOUBTFUL, about_needed(limit, lens.x, lens.yy).x <= f32(min(lens.x, lens.y)));
    }
    let window = max(longer / 2u, 1u) - 1u;
    let columns = chunk_0(a, 0u);
    let rows = chunk_1(b, 0u);
    var paired: Paired;
    // The long form serves short strings too, and FXC has no time for both.
    if FXC == 0u && longer <= 32u {
#if !FXC
        paired = pair_off_short(columns, rows, lens, window);
#endif
    } else {
        paired = pair_off(a, b, lens, window);
    }
    let similarity = fraction_of(paired, common_prefix(columns, rows, lens), lens);
    let own = product(similarity.x, limit.below);
    let least = plus(product(limit.above, similarity.y), u32(right[b].x >= limit.tie));
    return select(OUT, SURE, own.y > least.y || (own.y == least.y && own.x >= least.x));
}
