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
}

// For each query, a bit for each of 32 candidates that differs in few enough bits.
fn survivors_from(first: u32) -> array<u32, HELD> {
    let lens = vec2u(right[first].y, right[min(first + 32u, packed.right_len) - 1u].y);
    var bits: array<u32, HELD>;
    #for h HELD
    let query_$h = min(first_query + owner + $hu * OWNERS, packed.left_len - 1u);
    // A sum that starts at the complement of a bound is negative at the end for a survivor.
    let own_$h = vec2i(~most_differing_bits(query_$h, lens.x, lens.y));
    #endfor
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
