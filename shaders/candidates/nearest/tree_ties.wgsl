// Ends a walk whose list is a heap. Where more points rival the k-th than the list holds, the thread
// walks twice more, to count them and to write them. In the core of a clump, f32 coordinates make
// hundreds of such ties, and to redo those rows the host would have to build a tree of its own.
//
// The includer defines `walk()`, which calls `take` for each point that may come before `worst`.

#include candidates/nearest/emit.wgsl

// The least batch has room for so many ids.
const MOST_TIES = 4096u;
// The host ranks about so many ties in the time that its tree takes for one point.
const TIES_A_POINT = 32u;

var<private> is_gathering: bool;
var<private> ties: u32;
var<private> most_ties: u32;
var<private> writes_ties: bool;
var<private> first_tie: u32;

fn take(at: u32) {
    if !is_gathering {
        compare(at);
    } else if right_id(at) != left_out {
        if writes_ties && ties < most_ties {
            ids[first_tie + ties] = right_id(at);
        }
        ties++;
    }
}

// Returns whether it met every point up to `rival`, and no more than `most`.
fn gather(rival: Entry, most: u32) -> bool {
    is_gathering = true;
    worst = rival;
    ties = 0u;
    most_ties = most;
    return walk();
}

// As `emit`.
fn emit_with_ties(invocation: Invocation, gave_up: bool) {
    var is_settled = has_query && !gave_up;
    var is_listed = true;
    var rival = Entry();
    var count = 0u;
    if is_settled {
        let ends = close_list();
        rival = rival_of(ends[0]);
        is_listed = ends[1].id == NOBODY || is_before(rival, ends[1]);
        is_settled = rival.sum <= thresholds.sure;
    }
    if is_settled && is_listed {
        count = list_entries(rival, 0u, false);
    } else if is_settled {
        is_settled = gather(rival, TIES_A_POINT * min(blocks.right_len / blocks.left_len, MOST_TIES / TIES_A_POINT));
        count = ties;
    }
    is_settled &= !loops_ran_out();
    count = select(0u, count, is_settled);
    let reserved = reserve(invocation.lane, has_query, count);
    if is_settled && reserved.fits != 0u {
        if is_listed {
            list_entries(rival, reserved.first_id, true);
        } else {
            writes_ties = true;
            first_tie = reserved.first_id;
            // The compiler may round this walk's sums differently.
            is_settled = gather(rival, count) && ties == count;
        }
    }
    is_settled &= !loops_ran_out();
    if has_query {
        runs[reserved.first_run] = Run(own_id, select(UNSETTLED, reserved.first_id, is_settled), select(0u, count, is_settled));
    }
    sign_off_unless(invocation, false);
}
