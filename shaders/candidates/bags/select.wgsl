// Between two rungs: a team lowers a bag's bound to the last rival of the entry of the rung's rank,
// and drops what lies beyond. After the last rung it keeps only bags that surely hold the k nearest.

#include candidates/bags/bags.wgsl

const LEAST_TEAM = 4u;
const MOST_TEAMS = GROUP_SIZE / LEAST_TEAM;

var<storage, read_write> reaches: array<f32>;

// What a team finds out about a pivot: how many entries come before it, and the first place of a
// possible next pivot on either side.
struct Tally {
    before: atomic<u32>,
    below: atomic<u32>,
    above: atomic<u32>,
}

// A team clears one of its two while it reads the other.
var<workgroup> tallies: array<Tally, 2u * MOST_TEAMS>;
var<workgroup> busy_turn: atomic<u32>;
var<workgroup> last_busy_turn: u32;
var<workgroup> kept_counts: array<atomic<u32>, MOST_TEAMS>;
var<workgroup> cursors: array<atomic<u32>, MOST_TEAMS>;

// Where the team's entries start, and how many they are. An idle team has none.
var<private> start: u32;
var<private> count: u32;

fn clear_tally(at: u32) {
    atomicStore(&tallies[at].before, 0u);
    atomicStore(&tallies[at].below, NOBODY);
    atomicStore(&tallies[at].above, NOBODY);
}

// The entry of the rung's rank if that comes before `limit`, and otherwise `limit`.
//
// This is a quickselect that moves nothing: each turn takes its pivot out of the interval in which the
// entry lies. A bag is in a shuffled order, so any place gives a fair pivot. All threads call this together.
fn entry_of_rank(lane: u32, limit: Entry) -> Entry {
    let team = rung.selecting_team;
    var low = Entry(-1.0, 0u);
    var high = limit;
    var pivot = limit;
    var is_busy = count >= rung.rank;
    for (var turn = 1u; turn <= rung.capacity + 1u; turn++) {
        let tally = 2u * (lane / team) + turn % 2u;
        if is_busy {
            var before = 0u;
            var next = vec2u(NOBODY);
            for (var at = lane % team; at < count; at += team) {
                let entry = entries[start + at];
                let is_below = is_before(entry, pivot);
                let sides = vec2(is_below & is_before(low, entry), is_before(pivot, entry) & is_before(entry, high));
                before += u32(is_below);
                next = min(next, select(vec2u(NOBODY), vec2u(at), sides));
            }
            atomicAdd(&tallies[tally].before, before);
            atomicMin(&tallies[tally].below, next.x);
            atomicMin(&tallies[tally].above, next.y);
            atomicStore(&busy_turn, turn);
        }
        workgroupBarrier();
        if is_busy {
            let before = atomicLoad(&tallies[tally].before);
            var next = NOBODY;
            if before + 1u < rung.rank {
                low = pivot;
                next = atomicLoad(&tallies[tally].above);
            } else {
                high = pivot;
                next = select(NOBODY, atomicLoad(&tallies[tally].below), before >= rung.rank);
            }
            is_busy = next != NOBODY;
            pivot = entries[start + select(0u, next, is_busy)];
        }
        if lane % team == 0u {
            clear_tally(tally ^ 1u);
        }
        if lane == 0u {
            last_busy_turn = atomicLoad(&busy_turn);
        }
        if workgroupUniformLoad(&last_busy_turn) != turn {
            break;
        }
    }
    return high;
}

// Moves the entries up to `bound` to the front, and returns their number. All threads call this together.
fn keep_up_to(lane: u32, bound: Entry) -> u32 {
    let team = rung.selecting_team;
    var own = 0u;
    for (var at = lane % team; at < count; at += team) {
        own += u32(!is_before(bound, entries[start + at]));
    }
    atomicAdd(&kept_counts[lane / team], own);
    storageBarrier();
    workgroupBarrier();
    let kept = atomicLoad(&kept_counts[lane / team]);
    // The front has a gap for each kept entry behind it. The cursor gives each place to one thread.
    for (var at = kept + lane % team; at < count; at += team) {
        let entry = entries[start + at];
        var is_placed = is_before(bound, entry);
        while !is_placed {
            let place = atomicAdd(&cursors[lane / team], 1u);
            is_placed = place >= kept || is_before(bound, entries[start + place]);
            if is_placed && place < kept {
                entries[start + place] = entry;
            }
        }
    }
    return kept;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let lane = invocation.lane;
    if lane < MOST_TEAMS {
        atomicStore(&kept_counts[lane], 0u);
        atomicStore(&cursors[lane], 0u);
        atomicStore(&busy_turn, 0u);
        clear_tally(2u * lane + 1u);
    }
    let number = thread_number(invocation) / rung.selecting_team;
    let queries = rung.end_query - rung.first_query;
    let bag = rung.first_query + min(number, queries - 1u) - rung.origin;
    // A team past the last query reads nothing that the last one's team writes.
    var old = Entry();
    var is_lost = true;
    if number < queries {
        old = bags[bag].bound;
        count = atomicLoad(&bags[bag].count);
        is_lost = count > rung.capacity;
    }
    start = bag * rung.capacity;
    count = select(count, 0u, is_lost);
    workgroupBarrier();

    let beyond = Entry(old.sum, old.id + 1u);
    let ranked = entry_of_rank(lane, beyond);
    let error = bags[bag].error;
    let threshold = Entry(bags[bag].possible, NOBODY - 1u);
    var wanted = threshold;
    if is_before(ranked, beyond) {
        wanted = last_rival(ranked, rung.rounding, error);
    }
    // Beyond `sure`, the query or its neighbours may be folded.
    let is_unfolded = wanted.sum <= bags[bag].sure;
    if is_before(threshold, wanted) {
        wanted = threshold;
    }
    var bound = wanted;
    if is_before(old, wanted) {
        bound = old;
    }
    is_lost |= rung.is_last != 0u && (is_before(old, wanted) || !is_unfolded);
    let kept = keep_up_to(lane, bound);

    if number < queries && lane % rung.selecting_team == 0u {
        bags[bag].bound = Entry(select(bound.sum, -1.0, is_lost), bound.id);
        bags[bag].measured = kept;
        atomicStore(&bags[bag].count, select(kept, rung.capacity + 1u, is_lost));
        reaches[bag] = select(reach_for(Entry(max(bound.sum, 0.0), 0u), error), no_reach(), is_lost);
    }
    sign_off(invocation);
}
