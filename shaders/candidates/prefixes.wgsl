// Each thread walks the lists of its query's rarest tokens, and filters by position and signature.
//
// The plan has a word for each query, where its probes start, and then the probes: the first entry
// and the end, for each token of its prefix. An entry is a place; the set's size and the tokens from
// this one on, in 16 bits each; and its signature.

#include data/records.wgsl
#include exec/queue.wgsl

var<private> first_query: u32;
var<private> owner: u32;
var<private> head: vec4u;
var<private> signature: vec2u;
var<private> limit: OverlapLimit;
var<private> first_probe: u32;
// Those not yet opened; and the entries that are left of the one before.
var<private> probes: vec2u;
var<private> entries: vec2u;
var<private> to_skip: u32;
var<private> to_take: u32;
// Four entries from x on, of which the queue had no room for the bits y.
var<private> waiting: vec2u;

fn plan_word(at: u32) -> u32 {
    return pairing[packed.plan + at / 4u][at % 4u];
}

fn begin(item: Item, lane: u32) {
    first_query = item.tile * GROUP_SIZE;
    owner = lane;
    let query = first_query + lane;
    if query < packed.left_len {
        head = left[query];
        let two = left[packed.left_signatures + query / 2u];
        signature = select(two.xy, two.zw, query % 2u == 1u);
        limit = limit_of(query);
        probes = vec2u(plan_word(query), plan_word(query + 1u));
        first_probe = probes.x;
        to_skip = item.skip;
        to_take = item.take;
    }
}

fn open_probe() {
    let all = vec2u(plan_word(probes.x), plan_word(probes.x + 1u));
    let skipped = min(to_skip, all.y - all.x);
    let taken = min(to_take, all.y - all.x - skipped);
    entries = all.x + skipped + vec2u(0u, taken);
    to_skip -= skipped;
    to_take -= taken;
    probes.x += 2u;
}

// Of the open probe's token, among those that are not lacking. It is the tag.
fn probe_number() -> u32 {
    return (probes.x - first_probe) / 2u - 1u;
}

fn survives(entry: vec4u) -> bool {
    let size = entry.y >> 16u;
    let needed = least_overlap(limit, vec2u(head.y, size));
    let known = head.y - head.w;
    let differing = countOneBits(entry.zw ^ signature);
    return size == 0xffffu
        || (min(known - probe_number(), entry.y & 0xffffu) >= needed && differing.x + differing.y + 2u * needed <= known + size);
}

fn has_probes() -> bool {
    return probes.x < probes.y && to_take > 0u;
}

fn walk() -> bool {
    waiting.y = enqueue_bits(waiting.x, waiting.y, probe_number() * GROUP_SIZE + owner);
    while (entries.x < entries.y || has_probes()) && queue_has_room() {
        if entries.x >= entries.y {
            open_probe();
        }
        for (; entries.x < entries.y && queue_has_room(); entries.x += 4u) {
            var bits = 0u;
            #loop i 4
            bits |= u32(survives(right[packed.table + entries.x + $iu])) << $iu;
            #endfor
            bits &= bits_between(entries.x, entries.x, entries.y);
            waiting = vec2u(entries.x, enqueue_bits(entries.x, bits, probe_number() * GROUP_SIZE + owner));
        }
    }
    return waiting.y != 0u || entries.x < entries.y || has_probes();
}

// A quad of the query's tail, for the measure.
fn query_quad(start: u32, number: u32) -> vec4u {
    return left[start + number];
}

fn query_id(number: u32) -> u32 {
    return left[first_query + number].x;
}

fn candidate_id(entry: u32) -> u32 {
    return right[right[packed.table + entry].x].x;
}

// A pair belongs to the probe of the first token that it shares.
fn judge(number: u32, entry: u32, tag: u32) -> u32 {
    let query = left[first_query + number];
    let place = right[packed.table + entry].x;
    let start = right[place].z;
    // The candidate has the probe's token, so its walk ends there at the latest.
    var at = vec2u();
    while at.x < tag {
        let own = left[query.z + at.x / 4u][at.x % 4u];
        let other = right[start + at.y / 4u][at.y % 4u];
        if own == other || at.y >= right[place].y - right[place].w {
            return OUT;
        }
        at += vec2u(u32(own < other), u32(other < own));
    }
    return verdict_on(first_query + number, place);
}
