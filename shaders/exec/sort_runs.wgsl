// Sorts the ids of each run. They are distinct, so an id's place is the number of smaller ones.
// That is quadratic, so runs above LONGEST_SORTED are copied as they are, for the host to sort.

#include gpu/dispatch.wgsl
#include exec/batch.wgsl

// Threads that share a run, and so read the same word at each step.
const TEAM = GROUP_SIZE / RUNS_A_GROUP;

var<storage> runs: array<Run>;
var<storage> ids: array<u32>;
var<storage, read_write> sorted_ids: array<u32>;

var<workgroup> run_count: u32;

fn sort_run(run: Run, member: u32) {
    let end = run.start + run.len;
    if run.len > LONGEST_SORTED {
        for (var at = run.start + member; at < end; at += TEAM) {
            sorted_ids[at] = ids[at];
        }
        return;
    }
    // Four ids at a time, so that each word read serves four comparisons.
    for (var first = run.start + member; first < end; first += 4u * TEAM) {
        let at = first + TEAM * vec4u(0u, 1u, 2u, 3u);
        let safe = min(at, vec4u(end - 1u));
        let own = vec4u(ids[safe.x], ids[safe.y], ids[safe.z], ids[safe.w]);
        var place = vec4u(run.start);
        for (var other = run.start; other < end; other++) {
            place += vec4u(vec4u(ids[other]) < own);
        }
        #for i 4
        if at[$i] < end {
            sorted_ids[place[$i]] = own[$i];
        }
        #endfor
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    if invocation.lane == 0u {
        // The runs of a batch that overflowed point past the ids.
        let fits = atomicLoad(&status.matches[1]) == 0u
            && atomicLoad(&status.matches[0]) <= batch.id_capacity
            && atomicLoad(&status.runs) <= batch.run_capacity;
        run_count = select(0u, atomicLoad(&status.runs), fits);
    }
    let count = workgroupUniformLoad(&run_count);
    let number = thread_number(invocation) / TEAM;
    if number < count {
        sort_run(runs[number], invocation.lane % TEAM);
    }
    sign_off(invocation);
}
