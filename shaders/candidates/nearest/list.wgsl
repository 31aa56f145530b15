// A thread's nearest candidates so far, by (sum, id). With HELD entries it is a sorted list in
// registers; if that is 0, it is a heap in the thread's slot, with the worst entry on top.
// FXC takes up to 20 s over so many registers, so there the HELD entries are a heap in a private array.

#include candidates/nearest/sizes.wgsl

var<private> worst: Entry;

#if HELD !FXC
#for i HELD
var<private> held_$i: Entry;
#endfor

fn start_list(own_slot: u32, limit: f32) {
    worst = Entry(limit, NOBODY);
    #for i HELD
    held_$i = worst;
    #endfor
}

fn insert(entry: Entry) {
    var carried = entry;
    #for i HELD
    {
        let own = held_$i;
        let swaps = is_before(carried, own);
        worst = Entry(select(own.sum, carried.sum, swaps), select(own.id, carried.id, swaps));
        carried = Entry(select(carried.sum, own.sum, swaps), select(carried.id, own.id, swaps));
        held_$i = worst;
    }
    #endfor
}

// Returns the k-th entry and the last. The list takes no more after this.
fn close_list() -> array<Entry, 2> {
    var kth = worst;
    #for i HELD
    if $iu + SPARE + 1u == HELD {
        kth = held_$i;
    }
    #endfor
    return array(kth, worst);
}
#else
#if HELD
var<private> heaps: array<vec2u, HELD>;
#else
var<storage, read_write> heaps: array<vec2u>;
#endif

var<private> slot: u32;

fn place_in(any_slot: u32, at: u32) -> u32 {
    return select(at * nearest.slots + any_slot, at, HELD > 0u);
}

fn entry_in(any_slot: u32, at: u32) -> Entry {
    let words = heaps[place_in(any_slot, at)];
    return Entry(bitcast<f32>(words.x), words.y);
}

fn put(at: u32, entry: Entry) {
    heaps[place_in(slot, at)] = vec2u(bitcast<u32>(entry.sum), entry.id);
}

fn start_list(own_slot: u32, limit: f32) {
    slot = own_slot;
    worst = Entry(limit, NOBODY);
    for (var at = 0u; at < nearest.kept; at++) {
        put(at, worst);
    }
}

// Replaces the top of a heap of `len` entries.
fn sink(entry: Entry, len: u32) {
    var at = 0u;
    for (var child = 1u; child < len; child = 2u * child + 1u) {
        var greater = entry_in(slot, child);
        let sibling = entry_in(slot, min(child + 1u, len - 1u));
        if is_before(greater, sibling) {
            greater = sibling;
            child++;
        }
        if !is_before(entry, greater) {
            break;
        }
        put(at, greater);
        at = child;
    }
    put(at, entry);
    worst = entry_in(slot, 0u);
}

fn insert(entry: Entry) {
    sink(entry, nearest.kept);
}

// It sorts the entries after the k-th; or all, if they are to be PLACED.
fn close_list() -> array<Entry, 2> {
    let last = worst;
    for (var len = nearest.kept - 1u; len >= select(nearest.k, 1u, PLACED != 0u); len--) {
        let top = worst;
        sink(entry_in(slot, len), len);
        put(len, top);
    }
    #if PLACED
    worst = entry_in(slot, nearest.k - 1u);
    #endif
    return array(worst, last);
}
#endif

fn consider(entry: Entry) {
    if is_before(entry, worst) {
        insert(entry);
    }
}
