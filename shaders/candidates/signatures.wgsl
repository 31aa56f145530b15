// Each thread holds the signatures of HELD queries, and counts the bits in which their candidates'
// differ. HELD threads share a query, and take turns at 32 candidates, so neighbouring threads read
// the same candidates at the same time.
//
// The measure defines `most_differing_bits(a, shortest, longest)`, for candidates of those lengths.
// Under BOTH_ENDS a candidate has such a bound too. The plan has the complement of each, in `counts.y`
// quads for each band of `counts.x` queries.

#include candidates/signature_bits.wgsl
#include exec/queue.wgsl

// A thread's queries lie so far apart in the tile.
const OWNERS = GROUP_SIZE / HELD;

var<private> owner: u32;
var<private> signatures: array<Signature, HELD>;
// Where each query's window starts, and where all end.
var<private> starts: array<u32, HELD>;
var<private> end: u32;
// A multiple of 32.
var<private> next: u32;
// Survivors of the turn before that, for which the queue had no room.
var<private> waiting: array<u32, HELD>;
#if BOTH_ENDS
var<private> right_bounds: u32;
#endif

#if !BOTH_ENDS !FXC
// In a shorter window, the first glances would cost more in vain than all could save.
const LEAST_GLANCED_WINDOW = 1024u;
// How often a glance at one word, and at two, has ruled nothing out; and the turns of this thread.
var<workgroup> vain_glances: array<atomic<u32>, 2>;
var<private> turns: u32;
#endif

fn begin(item: Item, lane: u32) {
    first_query = item.tile * GROUP_SIZE;
    owner = lane % OWNERS;
    end = select(0u, item.skip + item.take, first_query + owner < packed.left_len);
    #for h HELD
    {
        let query = first_query + owner + $hu * OWNERS;
        signatures[$h] = signature_of(min(query, packed.left_len - 1u));
        let start = max(item.skip, select(0u, query + 1u, packed.later_only != 0u));
        starts[$h] = select(end, start, query < packed.left_len);
    }
    #endfor
    next = (item.skip / 32u + lane / OWNERS) * 32u;
    #if BOTH_ENDS
    right_bounds = packed.plan + first_query / packed.counts.x * packed.counts.y;
    #endif
    #if !BOTH_ENDS !FXC
    if lane < 2u {
        atomicStore(&vain_glances[lane], select(0u, LEAST_GLANCED_WINDOW, item.take < LEAST_GLANCED_WINDOW));
    }
    #endif
}

// FXC would take seconds over the glances, which only save time.
#if !BOTH_ENDS !FXC
#for w 2
// Whether any of 32 candidates may be within a query's `most` bits. It merges the differing bits into
// $w + 1 words by OR, which can only lower their count.
fn glance_$w(first: u32, most: array<i32, HELD>) -> bool {
    var least: array<u32, HELD>;
    #for h HELD
    least[$h] = 64u;
    #endfor
    for (var at = first / 2u; at < first / 2u + 16u; at += 8u) {
        #for q 8
        {
            let two = two_signatures(at + $qu);
            #for h HELD
            {
                var merged = vec4u();
                #for c SIGNATURE_COLUMNS
                merged |= two[$c] ^ signatures[$h][$c].xyxy;
                #endfor
                #if $w
                let counts = countOneBits(merged.xz) + countOneBits(merged.yw);
                #else
                let counts = countOneBits(merged.xz | merged.yw);
                #endif
                least[$h] = min(least[$h], min(counts.x, counts.y));
            }
            #endfor
        }
        #endfor
    }
    var is_near = false;
    #for h HELD
    is_near |= i32(least[$h]) <= most[$h];
    #endfor
    if is_near {
        atomicAdd(&vain_glances[$w], 1u);
    }
    return is_near;
}
#endfor

// Under a tight bound, a glance rules most turns out with a fraction of the population counts. Threads
// run in step, so the whole workgroup gives a glance up while it fails more than once a turn.
fn may_have_survivors(first: u32, most: array<i32, HELD>) -> bool {
    turns++;
    // A word of unrelated signatures has nearly this many bits set, so a looser bound needs no try.
    if most[0] < 28 && atomicLoad(&vain_glances[0]) <= turns {
        return glance_0(first, most);
    }
    if SIGNATURE_COLUMNS > 1u && most[0] < 56 && atomicLoad(&vain_glances[1]) <= turns {
        return glance_1(first, most);
    }
    return true;
}
#endif

// For each query, a bit for each of 32 candidates that differs in few enough bits.
fn survivors_from(first: u32) -> array<u32, HELD> {
    let lens = vec2u(right[first].y, right[min(first + 32u, packed.right_len) - 1u].y);
    var bits: array<u32, HELD>;
    var most: array<i32, HELD>;
    #for h HELD
    let query_$h = min(first_query + owner + $hu * OWNERS, packed.left_len - 1u);
    most[$h] = most_differing_bits(query_$h, lens.x, lens.y);
    // A sum that starts at the complement of a bound is negative at the end for a survivor.
    let own_$h = vec2i(~most[$h]);
    #endfor
    #if !BOTH_ENDS !FXC
    if !may_have_survivors(first, most) {
        return bits;
    }
    #endif
    // FXC is given a quarter of the body, for four times the turns.
    for (var at = first / 2u; at < first / 2u + 16u; at += select(4u, 1u, FXC != 0u)) {
        #if BOTH_ENDS
        let bounds = array(pairing[right_bounds + at / 2u], pairing[right_bounds + at / 2u + 1u - FXC]);
        #endif
        #for q 4
        #if $q FXC
        #else
        {
            let two = two_signatures(at + $qu);
            #for h HELD
            {
                #if BOTH_ENDS
                let start = min(own_$h, bitcast<vec2i>(select(bounds[$q / 2].xy, bounds[$q / 2].zw, (FXC * at + $qu) % 2u == 1u)));
                #else
                let start = own_$h;
                #endif
                let excess = plus_differing(bitcast<vec2u>(start), signatures[$h], two);
                bits[$h] = (bits[$h] << 1u) | (excess.x >> 31u);
                bits[$h] = (bits[$h] << 1u) | (excess.y >> 31u);
            }
            #endfor
        }
        #endif
        #endfor
    }
    #for h HELD
    bits[$h] = reverseBits(bits[$h]) & bits_between(first, starts[$h], end);
    #endfor
    return bits;
}

// Tells whether any still wait.
fn enqueue_waiting(first: u32) -> bool {
    var rest = 0u;
    #for h HELD
    waiting[$h] = enqueue_bits(first, waiting[$h], owner + $hu * OWNERS);
    rest |= waiting[$h];
    #endfor
    return rest != 0u;
}

fn walk() -> bool {
    var is_waiting = enqueue_waiting(next - 32u * HELD);
    for (; next < end && queue_has_room(); next += 32u * HELD) {
        waiting = survivors_from(next);
        is_waiting = enqueue_waiting(next);
    }
    return is_waiting || next < end;
}
