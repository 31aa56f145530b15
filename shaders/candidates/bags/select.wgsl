// Between two rungs: a team lowers a bag's bound to the last rival of the entry of the rung's rank,
// and drops what lies beyond. After the last rung it keeps only bags that surely hold the k nearest.

#include candidates/bags/bags.wgsl

const LEAST_TEAM = 16u;
const MOST_TEAMS = GROUP_SIZE / LEAST_TEAM;

var<storage, read_write> reaches: array<f32>;

// An entry, and how many of its bag come before it.
struct Pivot {
    entry: Entry,
    before: u32,
}

var<workgroup> pivots: array<Pivot, GROUP_SIZE>;
var<workgroup> busy_turn: atomic<u32>;
var<workgroup> last_busy_turn: u32;
var<workgroup> kept_counts: array<atomic<u32>, MOST_TEAMS>;
var<workgroup> cursors: array<atomic<u32>, MOST_TEAMS>;

// Where the team's entries start, and how many they are. An idle team has none.
var<private> start: u32;
var<private> count: u32;

fn count_before(pivot: Entry) -> u32 {
    var before = 0u;
    for (var done = 0u; done < count; done += 4u) {
        #for i 4
        before += u32(is_before(entries[start + min(done + $iu, count - 1u)], pivot) & (done + $iu < count));
        #endfor
    }
    return before;
}

// The entry of the rung's rank if that comes before `limit`, and otherwise `limit`.
//
// This is a quickselect with a pivot for each thread, so a turn narrows the interval by about half
// the team's size. Every turn takes its pivots out of the interval. All threads call this together.
fn entry_of_rank(lane: u32, limit: Entry) -> Entry {
    let team = rung.selecting_team;
    var low = Entry(-1.0, 0u);
    var high = limit;
    for (var turn = 1u; turn <= rules.capacity; turn++) {
        var own = Pivot(Entry(0.0, NOBODY), 0u);
        for (var at = lane % team; at < count && own.entry.id == NOBODY; at += team) {
            let entry = entries[start + at];
            if is_before(low, entry) && is_before(entry, high) {
                own.entry = entry;
            }
        }
        if own.entry.id != NOBODY {
            own.before = count_before(own.entry);
            atomicStore(&busy_turn, turn);
        }
        pivots[lane] = own;
        workgroupBarrier();
        for (var member = 0u; member < team; member++) {
            let pivot = pivots[lane / team * team + member];
            if pivot.entry.id != NOBODY && pivot.before < rung.rank && is_before(low, pivot.entry) {
                low = pivot.entry;
            }
            if pivot.entry.id != NOBODY && pivot.before + 1u >= rung.rank && is_before(pivot.entry, high) {
                high = pivot.entry;
            }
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
        is_lost = count > rules.capacity;
    }
    start = bag * rules.capacity;
    count = select(count, 0u, is_lost);
    workgroupBarrier();

    let beyond = Entry(old.sum, old.id + 1u);
    let ranked = entry_of_rank(lane, beyond);
    let error = bags[bag].error;
    let threshold = Entry(bags[bag].possible, NOBODY - 1u);
    var wanted = threshold;
    if is_before(ranked, beyond) {
        wanted = last_rival(ranked, rules.rounding, error);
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
        atomicStore(&bags[bag].count, select(kept, rules.capacity + 1u, is_lost));
        reaches[bag] = select(reach_for(Entry(max(bound.sum, 0.0), 0u), error), no_reach(), is_lost);
    }
    sign_off(invocation);
}
