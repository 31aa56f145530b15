// A scan of strings whose signatures rule few pairs out. A workgroup takes one query, and each thread
// finds the longest subsequence that a candidate shares with it. The characters outside that
// subsequence obey the bound on differing bits, and there are many more of them.
//
// A table gives the query's places of a character, so a column takes a fraction of the instructions
// that the edit distance does.

#include candidates/signature_bits.wgsl
#include data/text.wgsl
#include exec/queue.wgsl

// Characters are told apart by seven bits, and each thread fills in the table for one code.
const CODES = GROUP_SIZE;
// A longer candidate is left to the measure, which bounds its own loops.
const MOST_COLUMNS = 1024u;

// By the query's chunk, and then by code.
var<workgroup> rows_with: array<u32, QUERY_CHUNKS * CODES>;

var<private> signature: Signature;
var<private> next: u32;
var<private> end: u32;

// Eight planes, of which the last is empty. The code 0 stays that of no character.
fn narrowed(chunk: Chunk) -> array<vec4u, 2> {
    var planes: array<vec4u, 2>;
    var dropped = vec4u();
    #for q QUADS
    if $q < 2 {
        planes[$q % 2] = chunk[$q];
    } else {
        dropped |= chunk[$q];
    }
    #endfor
    let has_high = dropped.x | dropped.y | dropped.z | dropped.w | planes[1].w;
    planes[1].w = 0u;
    let low = planes[0] | planes[1];
    planes[0].x |= has_high & ~(low.x | low.y | low.z | low.w);
    return planes;
}

fn begin(item: Item, lane: u32) {
    first_query = item.tile;
    signature = signature_of(first_query);
    next = item.skip + lane;
    end = item.skip + item.take;
    let code = select(vec4u(), vec4u(0xffffffffu), (vec4u(lane) & vec4u(1u, 2u, 4u, 8u)) != vec4u());
    let code_above = select(vec4u(), vec4u(0xffffffffu), (vec4u(lane) & vec4u(16u, 32u, 64u, 128u)) != vec4u());
    for (var number = 0u; number < QUERY_CHUNKS && 32u * number < left[first_query].y; number++) {
        let planes = narrowed(chunk_0(first_query, number));
        let differing = (planes[0] ^ code) | (planes[1] ^ code_above);
        rows_with[number * CODES + lane] = select(~(differing.x | differing.y | differing.z | differing.w), 0u, lane == 0u);
    }
}

// Exchanges the bits of `a` outside `mask` with those of `b` inside it.
fn exchanged(a: vec4u, b: vec4u, mask: u32, shift: u32) -> array<vec4u, 2> {
    let masks = vec4u(mask);
    return array((a & masks) | ((b << vec4u(shift)) & ~masks), ((a >> vec4u(shift)) & masks) | (b & ~masks));
}

// Transposes 8 × 8 bits in each byte. Byte i of word j is then the code of character 8i + j.
fn codes_of(planes: array<vec4u, 2>) -> array<vec4u, 2> {
    let fours = exchanged(planes[0], planes[1], 0x0f0f0f0fu, 4u);
    let twos = exchanged(vec4u(fours[0].xy, fours[1].xy), vec4u(fours[0].zw, fours[1].zw), 0x33333333u, 2u);
    let ones = exchanged(vec4u(twos[0].xz, twos[1].xz), vec4u(twos[0].yw, twos[1].yw), 0x55555555u, 1u);
    return array(vec4u(ones[0].x, ones[1].x, ones[0].z, ones[1].z), vec4u(ones[0].y, ones[1].y, ones[0].w, ones[1].w));
}

#if FXC
// As below, in a form that FXC can afford: one loop, for a query of any number of `chunks`.
fn common_len(candidate: u32, len: u32, chunks: u32) -> u32 {
    var unused = vec4u(0xffffffffu);
    var words: array<vec4u, 2>;
    for (var column = 0u; column < len; column++) {
        if column % 32u == 0u {
            words = codes_of(narrowed(chunk_1(candidate, column / 32u)));
        }
        let word = select(words[0], words[1], (column & 4u) != 0u)[column % 4u];
        let code = (word >> (column & 24u)) % CODES;
        var carry = 0u;
        #for w QUERY_CHUNKS
        let matched_$w = unused[$w] & select(0u, rows_with[$wu * CODES + code], $wu < chunks);
        let sum_$w = unused[$w] + matched_$w + carry;
        carry = (matched_$w | (unused[$w] & ~sum_$w)) >> 31u;
        unused[$w] = sum_$w | (unused[$w] ^ matched_$w);
        #endfor
    }
    return dot(countOneBits(~unused), vec4u(1u));
}
#else
#for n QUERY_CHUNKS
// The length of the subsequence, for a query whose last chunk is number $n. A row's bit is set while
// the row adds nothing to it.
fn common_$n(candidate: u32, len: u32) -> u32 {
    #for w QUERY_CHUNKS
    var unused_$w = 0xffffffffu;
    #endfor
    for (var first = 0u; first < len; first += 32u) {
        let words = codes_of(narrowed(chunk_1(candidate, first / 32u)));
        for (var shift = 0u; shift < min(len - first, 32u); shift += 8u) {
            #for j 8
            {
                let code = (words[$j / 4][$j % 4] >> shift) % CODES;
                var carry = 0u;
                #for w QUERY_CHUNKS
                if $w <= $n {
                    let matched = unused_$w & rows_with[$wu * CODES + code];
                    let sum = unused_$w + matched + carry;
                    carry = (matched | (unused_$w & ~sum)) >> 31u;
                    unused_$w = sum | (unused_$w ^ matched);
                }
                #endfor
            }
            #endfor
        }
    }
    var used = 0u;
    #for w QUERY_CHUNKS
    used += countOneBits(~unused_$w);
    #endfor
    return used;
}
#endfor
#endif

fn survives(candidate: u32) -> bool {
    let lens = vec2u(left[first_query].y, right[candidate].y);
    let gap = i32(max(lens.x, lens.y) - min(lens.x, lens.y));
    let edits = most_edits(first_query, candidate);
    let most = i32(BITS_PER_EDIT) * (edits - gap) + gap;
    let differing = plus_differing(vec2u(), signature, two_signatures(candidate / 2u));
    if gap > edits || i32(select(differing.x, differing.y, candidate % 2u == 1u)) > most {
        return false;
    }
    var shared_len = min(lens.x, lens.y);
    let chunks = select(0u, (lens.x + 31u) / 32u, lens.y <= MOST_COLUMNS);
    #if FXC
    if chunks > 0u && chunks <= QUERY_CHUNKS {
        shared_len = common_len(candidate, lens.y, chunks);
    }
    #else
    #for n QUERY_CHUNKS
    if chunks == $nu + 1u {
        shared_len = common_$n(candidate, lens.y);
    }
    #endfor
    #endif
    return i32(lens.x + lens.y - 2u * shared_len) <= most;
}

// The queue has room for one more candidate from each thread that found it less than nearly full.
fn walk() -> bool {
    for (; next < end && queue_has_room(); next += GROUP_SIZE) {
        _ = enqueue_bits(next, u32(survives(next)), 0u);
    }
    return next < end;
}
