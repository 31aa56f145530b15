// Each thread holds a query's signature, and counts the bits in which its candidates' differ. All
// threads read the same candidates at the same time. A signature is SIGNATURE_COLUMNS × 64 bits.
//
// The measure defines `most_differing_bits(a, shortest, longest)`, for candidates of those lengths.

#include data/records.wgsl
#include exec/queue.wgsl

var<private> first_query: u32;
var<private> owner: u32;
var<private> signature: array<vec2u, SIGNATURE_COLUMNS>;
var<private> window: vec2u;
// A multiple of 32.
var<private> next: u32;
// Survivors among the 32 before that, for which the queue had no room.
var<private> waiting: u32;

// The quads of one column of signatures.
fn column_len(stride: u32) -> u32 {
    return (stride + 31u) / 32u * 16u;
}

fn begin(item: Item, lane: u32) {
    first_query = item.tile * GROUP_SIZE;
    owner = lane;
    let query = min(first_query + lane, packed.left_len - 1u);
    #for c SIGNATURE_COLUMNS
    let two_$c = left[packed.left_signatures + $cu * column_len(packed.left_stride) + query / 2u];
    signature[$c] = select(two_$c.xy, two_$c.zw, query % 2u == 1u);
    #endfor
    window = vec2u(max(item.skip, select(0u, query + 1u, packed.later_only != 0u)), item.skip + item.take);
    if first_query + lane >= packed.left_len {
        window = vec2u();
    }
    next = item.skip / 32u * 32u;
}

// A bit for each of 32 candidates that differs in at most `most`. A population count takes as long as
// four other instructions, so a full adder first turns each later column into one word of twos.
fn survivors_from(first: u32, most: i32) -> u32 {
    var bits = 0u;
    for (var at = first / 2u; at < first / 2u + 16u; at += 4u) {
        #for q 4
        {
            // Negative at the end for a survivor, whose sign bit is shifted in.
            var excess = vec2u(bitcast<u32>(-1 - most));
            var ones: vec2u;
            #for c SIGNATURE_COLUMNS
            {
                let differing = right[packed.right_signatures + $cu * column_len(packed.right_stride) + at + $qu] ^ signature[$c].xyxy;
                #if $c
                excess += 2u * countOneBits((differing.xz & differing.yw) | (ones & (differing.xz ^ differing.yw)));
                ones ^= differing.xz ^ differing.yw;
                #else
                excess += countOneBits(differing.yw);
                ones = differing.xz;
                #endif
            }
            #endfor
            excess += countOneBits(ones);
            bits = (bits << 1u) | (excess.x >> 31u);
            bits = (bits << 1u) | (excess.y >> 31u);
        }
        #endfor
    }
    return reverseBits(bits);
}

fn walk() -> bool {
    waiting = enqueue_bits(next - 32u, waiting, owner);
    for (; next < window.y && queue_has_room(); next += 32u) {
        let longest = right[min(next + 32u, packed.right_len) - 1u].y;
        let most = most_differing_bits(first_query + owner, right[next].y, longest);
        waiting = enqueue_bits(next, survivors_from(next, most) & bits_between(next, window.x, window.y), owner);
    }
    return waiting != 0u || next < window.y;
}

// A quad of the query's tail, for the measure.
fn query_quad(start: u32, number: u32) -> vec4u {
    return left[start + number];
}

fn query_id(number: u32) -> u32 {
    return left[first_query + number].x;
}

fn candidate_id(candidate: u32) -> u32 {
    return right[candidate].x;
}

fn judge(number: u32, candidate: u32, tag: u32) -> u32 {
    return verdict_on(first_query + number, candidate);
}
