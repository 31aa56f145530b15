// Each thread looks its query's segments up, and compares signatures with the entries that it finds.
// An entry is a place and a signature folded to 32 bits. They start at quad `counts.x` of the table.

#include exec/queue.wgsl
#include candidates/probes.wgsl

var<private> first_query: u32;
var<private> owner: u32;
var<private> signature: u32;
var<private> first_probe: u32;
// Those not yet opened; and the entries that are left of the one before.
var<private> probes: vec2u;
var<private> entries: vec2u;
var<private> most_differing: i32;
var<private> to_skip: u32;
var<private> to_take: u32;
// Eight entries from x on, of which the queue had no room for the bits y.
var<private> waiting: vec2u;

fn begin(item: Item, lane: u32) {
    first_query = item.tile * GROUP_SIZE;
    owner = lane;
    if first_query + lane < packed.left_len {
        signature = left[first_query + lane].w;
        probes = probes_of(first_query + lane);
        first_probe = probes.x;
        to_skip = item.skip;
        to_take = item.take;
    }
}

fn open_probe() {
    let query = first_query + owner;
    let all = entries_of(query, probes.x);
    let skipped = min(to_skip, all.y - all.x);
    let taken = min(to_take, all.y - all.x - skipped);
    entries = all.x + skipped + vec2u(0u, taken);
    to_skip -= skipped;
    to_take -= taken;
    most_differing = most_differing_bits(query, pairing[probes.x].z, pairing[probes.x].z);
    probes.x += PROBE_QUADS;
}

fn survivors_from(first: u32) -> u32 {
    let least_place = select(0u, first_query + owner + 1u, packed.later_only != 0u);
    var bits = 0u;
    #loop q 4
    let two_$q = right[packed.table + packed.counts.x + first / 2u + $qu];
    let passes_$q = vec2u(vec2i(countOneBits(two_$q.yw ^ vec2u(signature))) <= vec2i(most_differing))
        & vec2u(two_$q.xz >= vec2u(least_place));
    bits |= (passes_$q.x | (passes_$q.y << 1u)) << (2u * $qu);
    #endfor
    return bits & bits_between(first, entries.x, entries.y);
}

// The tag is the probe's number.
fn label() -> u32 {
    return ((probes.x - first_probe) / PROBE_QUADS - 1u) * GROUP_SIZE + owner;
}

fn has_probes() -> bool {
    return probes.x < probes.y && to_take > 0u;
}

fn walk() -> bool {
    waiting.y = enqueue_bits(waiting.x, waiting.y, label());
    while (entries.x < entries.y || has_probes()) && queue_has_room() {
        if entries.x >= entries.y {
            open_probe();
        }
        for (; entries.x < entries.y && queue_has_room(); entries.x = waiting.x + 8u) {
            waiting.x = entries.x / 2u * 2u;
            waiting.y = enqueue_bits(waiting.x, survivors_from(waiting.x), label());
        }
    }
    return waiting.y != 0u || entries.x < entries.y || has_probes();
}

fn place_of(entry: u32) -> u32 {
    return table_word(4u * packed.counts.x + 2u * entry);
}

fn query_id(number: u32) -> u32 {
    return left[first_query + number].x;
}

fn candidate_id(entry: u32) -> u32 {
    return right[place_of(entry)].x;
}

// A pair belongs to the first probe whose key it shares.
fn judge(number: u32, entry: u32, tag: u32) -> u32 {
    let query = first_query + number;
    let candidate = place_of(entry);
    let verdict = verdict_on(query, candidate);
    if verdict == OUT {
        return OUT;
    }
    let start = probes_of(query).x;
    let own = start + tag * PROBE_QUADS;
    var probe = own - pairing[own + 1u].w;
    // One loop takes the probes and their segments, since nested ones would cost FXC seconds.
    var segment = 1u;
    while probe <= own && segment <= pairing[probe].w {
        let is_shared = share(query, candidate, pairing[probe + segment]);
        probe += select(PROBE_QUADS, 0u, is_shared);
        segment = select(1u, segment + 1u, is_shared);
    }
    return select(OUT, verdict, probe == own);
}
