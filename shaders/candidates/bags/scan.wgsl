// Fills the bags straight from the records, with no filter. Only entries within their bounds take up
// room, so neither ties nor near ties can crowd a bag.
//
// A workgroup takes QUERIES queries, and each thread compares them with two candidates at a time.

#include candidates/bags/bags.wgsl
#include candidates/vectors/records.wgsl

// Past a record's end, these are zeros.
fn quad_of_query(query: u32, quad: u32) -> vec4f {
    return select(vec4f(), coordinates(left[query * quads() + min(quad, quads() - 1u)], quad), quad < quads());
}

fn quad_of_candidate(place: u32, quad: u32) -> vec4f {
    return select(vec4f(), coordinates(right[place * quads() + min(quad, quads() - 1u)], quad), quad < quads());
}

fn offer(query: u32, place: u32, sum: f32) {
    let bound = bags[query - rung.origin].bound;
    if sum <= bound.sum {
        let entry = Entry(sum, right_id(place));
        if !is_before(bound, entry) && (batch.keep != KEEP_OTHERS || entry.id != left_id(query)) {
            add_to_bag(query, entry);
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let item = share_of_rung(invocation, QUERIES);
    let end = item.skip + item.take;
    #for q QUERIES
    let query_$q = clamp(item.tile * QUERIES + $qu, rung.first_query, rung.end_query - 1u);
    #endfor
    for (var first = item.skip + invocation.lane; first < end; first += 2u * GROUP_SIZE) {
        let places = vec2u(first, min(first + GROUP_SIZE, end - 1u));
        #for q QUERIES
        var sums_$q = vec2f();
        #endfor
        // A thread reads QUADS_AT_ONCE adjacent quads together, so that no cache line is fetched twice.
        for (var done = 0u; done < quads(); done += QUADS_AT_ONCE) {
            #for a QUADS_AT_ONCE
            let near_$a = quad_of_candidate(places.x, done + $au);
            let far_$a = quad_of_candidate(places.y, done + $au);
            #endfor
            #for q QUERIES
            #for a QUADS_AT_ONCE
            let own_$q_$a = quad_of_query(query_$q, done + $au);
            sums_$q = vec2f(add_all(sums_$q.x, own_$q_$a - near_$a), add_all(sums_$q.y, own_$q_$a - far_$a));
            #endfor
            #endfor
        }
        var sums: array<vec2f, QUERIES>;
        #for q QUERIES
        sums[$q] = sums_$q;
        #endfor
        #loop q QUERIES
        if is_in_rung(item.tile * QUERIES + $qu) {
            offer(item.tile * QUERIES + $qu, places.x, sums[$q].x);
            if places.y == first + GROUP_SIZE {
                offer(item.tile * QUERIES + $qu, places.y, sums[$q].y);
            }
        }
        #endfor
    }
    sign_off(invocation);
}
