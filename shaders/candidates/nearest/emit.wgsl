// Ends a search: hands the host each entry that may be among a query's k nearest, or else says that
// the list cannot tell. With PLACED, a row whose whole order is certain goes straight to the result.

#include candidates/nearest/list.wgsl
#include exec/items.wgsl
#include exec/reserve.wgsl
#include candidates/vectors/records.wgsl

var<storage, read_write> runs: array<Run>;
var<storage, read_write> ids: array<u32>;
#if PLACED
var<storage, read_write> row_ids: array<u32>;
#endif

var<private> own_id: u32;
// The id that the query leaves out.
var<private> left_out: u32;

// Takes up query `number` of an item, if it has so many.
fn begin_query(item: Item, number: u32) {
    select_query(item.tile * GROUP_SIZE + item.skip + number);
    has_query &= number < item.take;
    own_id = measure_query();
    left_out = select(NOBODY, own_id, batch.keep == KEEP_OTHERS);
}

fn compare(at: u32) {
    let sum = sum_to(at);
    if sum <= worst.sum && right_id(at) != left_out {
        consider(Entry(sum, right_id(at)));
    }
}

fn rival_of(entry: Entry) -> Entry {
    return last_rival(entry, nearest.rounding, thresholds.error);
}

#if PLACED
fn is_in_certain_order() -> bool {
    var is_certain = true;
    #if FXC
    for (var at = 0u; at < nearest.k; at++) {
        is_certain &= is_before(rival_of(entry_in(slot, at)), entry_in(slot, at + 1u));
    }
    #else
    var previous = held_0;
    #for i HELD
    if $iu > 0u && $iu + SPARE <= HELD {
        is_certain &= is_before(rival_of(previous), held_$i);
        previous = held_$i;
    }
    #endfor
    #endif
    return is_certain;
}
#endif

// Counts the entries up to `rival`, and writes them from `first` on if `writes`.
fn list_entries(rival: Entry, first: u32, writes: bool) -> u32 {
    var count = 0u;
    #if HELD !FXC
    #for i HELD
    if held_$i.id != NOBODY && !is_before(rival, held_$i) {
        if writes {
            ids[first + count] = held_$i.id;
        }
        count++;
    }
    #endfor
    #else
    for (var at = 0u; at < nearest.kept; at++) {
        let entry = entry_in(slot, at);
        if entry.id != NOBODY && !is_before(rival, entry) {
            if writes {
                ids[first + count] = entry.id;
            }
            count++;
        }
    }
    #endif
    return count;
}

// All threads call this last, together. A query that `gave_up` has not seen all of its candidates.
fn emit(invocation: Invocation, gave_up: bool) {
    var has_run = has_query;
    var is_settled = !gave_up;
    var rival = Entry();
    var count = 0u;
    if has_query && is_settled {
        let ends = close_list();
        rival = rival_of(ends[0]);
        // Beyond `sure`, a grid may not have shown every point, or the query may be folded.
        is_settled = (ends[1].id == NOBODY || is_before(rival, ends[1])) && rival.sum <= thresholds.sure;
        count = list_entries(rival, 0u, false);
    }
    is_settled &= !loops_ran_out();
    #if PLACED
    if has_query && is_settled && is_in_certain_order() {
        has_run = false;
        #if FXC
        for (var at = 0u; at < nearest.k; at++) {
            row_ids[own_id * nearest.k + at] = entry_in(slot, at).id;
        }
        #else
        #for i HELD
        if $iu + SPARE < HELD {
            row_ids[own_id * nearest.k + $iu] = held_$i.id;
        }
        #endfor
        #endif
    }
    #endif
    count = select(0u, count, is_settled);
    let reserved = reserve(invocation.lane, has_run, count);
    if has_run {
        runs[reserved.first_run] = Run(own_id, select(UNSETTLED, reserved.first_id, is_settled), count);
        if is_settled && reserved.fits != 0u {
            list_entries(rival, reserved.first_id, true);
        }
    }
    sign_off_unless(invocation, has_run && is_settled && loops_ran_out());
}
