// Each thread finds the one candidate of its window whose signature is nearest to its query's.

#include candidates/signature_bits.wgsl
#include exec/queue.wgsl

// A key is a number of differing bits, above a place in the window.
const PLACES = 1u << 20u;
const NONE = 0xffffffffu;

var<private> owner: u32;
var<private> window: Item;

fn begin(item: Item, lane: u32) {
    first_query = item.tile * GROUP_SIZE;
    owner = lane;
    window = item;
}

// The queue has room for a candidate from each thread, so one walk is enough.
fn walk() -> bool {
    if first_query + owner >= packed.left_len {
        return false;
    }
    let signature = signature_of(first_query + owner);
    var least = vec2u(NONE);
    for (var at = window.skip / 8u * 4u; 2u * at < window.skip + window.take; at += 4u) {
        #loop q 4
        {
            let places = 2u * (at + $qu) - window.skip + vec2u(0u, 1u);
            let keys = plus_differing(vec2u(), signature, two_signatures(at + $qu)) * PLACES + places;
            least = select(least, min(least, keys), places < vec2u(window.take));
        }
        #endfor
    }
    let key = min(least.x, least.y);
    _ = enqueue_bits(window.skip + key % PLACES, u32(key != NONE), owner);
    return false;
}
