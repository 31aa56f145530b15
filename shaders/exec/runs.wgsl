// The entry point of a threshold join whose comparisons are cheap:
// a thread for each query and some of its candidates.
//
// The includer defines `begin_query(invocation) -> left id`, and `walk()`, which calls `offer` for
// each candidate that the filter does not rule out.
//
// To write ids, a thread walks once to count, and its workgroup reserves room with one atomic
// addition. A thread that found more than it can remember, or any doubt, then walks again. That walk
// alone decides each pair, so the result is exact even if the compiler rounds the two differently.

#include exec/results.wgsl
#include exec/reserve.wgsl

var<private> own_id: u32;
var<private> left_out: vec2u;
var<private> found: u32;
var<private> filling: bool;
var<private> room: u32;
var<private> first_id: u32;
// The last matches of the first walk. Only constants index it, so it stays in registers.
var<private> remembered: array<vec4u, 2>;
var<private> saw_doubt: bool;

fn offer(id: u32, sure: bool) {
    if id - left_out.x < left_out.y {
        return;
    }
    #if IDS
    if !filling {
        found++;
        remembered[1] = vec4u(remembered[0].w, remembered[1].xyz);
        remembered[0] = vec4u(id, remembered[0].xyz);
        saw_doubt |= !sure;
    } else if sure && found < room {
        ids[first_id + found] = id;
        found++;
    } else {
        doubt(own_id, id);
    }
    #else
    if sure {
        found++;
    } else {
        doubt(own_id, id);
    }
    #endif
}

#if IDS
fn fill() {
    if found > 8u || saw_doubt {
        filling = true;
        room = found;
        found = 0u;
        walk();
        return;
    }
    #for i 8
    if $iu < found {
        ids[first_id + $iu] = remembered[$i / 4][$i % 4];
    }
    #endfor
}
#endif

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    own_id = begin_query(invocation);
    left_out = left_out_by(own_id);
    walk();

    let has_run = found > 0u;
    let reserved = reserve(invocation.lane, has_run, found);
    #if RUNS
    first_id = reserved.first_id;
    #if IDS
    if reserved.fits != 0u {
        fill();
    }
    #endif
    // The buffer has room for a run from every thread.
    if has_run {
        runs[reserved.first_run] = Run(own_id, first_id, found);
    }
    #endif
    sign_off(invocation);
}
