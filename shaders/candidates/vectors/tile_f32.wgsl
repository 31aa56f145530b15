// The register-blocked tile filter, by dot PRODUCTS or else by differences.
//
// A workgroup stages 128 queries and 64 candidates, 16 axes at a time. Each thread holds the sums
// of 4 queries by 16 candidates. After its terms, a panel has a row of 32 values for each axis.

#include measures/norms.wgsl
#include candidates/vectors/tile_queue.wgsl

const STAGED_AXES = 16u;
const STEP = 2u * PANEL;

var<storage> left_sketch: array<vec4f>;
var<storage> right_sketch: array<vec4f>;

var<workgroup> queries: array<vec4f, STAGED_AXES * 32u>;
var<workgroup> candidates: array<vec4f, STAGED_AXES * 16u>;

// Where the terms of four points lie. Each axis follows 8 places on.
fn quad_of(point: u32, len: u32) -> u32 {
    return min(point / PANEL, last_panel(len)) * 8u * (sketches.width + 1u) + point % PANEL / 4u;
}

fn row_of(axis: u32) -> u32 {
    return 8u * min(axis + 1u, sketches.width);
}

fn step(sums: vec4f, query: vec4f, candidate: f32) -> vec4f {
    #if PRODUCTS
    return fma(query, vec4f(candidate), sums);
    #else
    return add_each(sums, query - candidate);
    #endif
}

fn nearer(a: vec4f, b: vec4f) -> vec4f {
    return select(min(a, b), max(a, b), PRODUCTS != 0u);
}

fn passes(sums: vec4f, limits: vec4f) -> vec4<bool> {
    return select(sums <= limits, limits <= sums, PRODUCTS != 0u);
}

// The sums at which four pairs just pass, given a term and a reach for each.
fn limits_at(terms: vec4f, reaches: vec4f) -> vec4f {
    return select(add_each(vec4f(), terms + reaches), -(terms + reaches), PRODUCTS != 0u);
}

// The barriers depend on the item. Tint takes that for uniform only if no struct that holds the lane goes into it.
@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group_id: vec3u) {
    let item = work_of(Invocation(0u, group_id));
    open_queue(lane);
    let column = lane % 32u;
    let quarter = lane / 32u;
    let first_query = item.tile * GROUP_SIZE + 4u * column;
    let own_queries = quad_of(first_query, sketches.left_len);
    let own_terms = left_sketch[own_queries];
    let limits = limits_at(own_terms, vec4f(reach_of(first_query), reach_of(first_query + 1u), reach_of(first_query + 2u), reach_of(first_query + 3u)));

    let start = first_of(item);
    let end = select(start, item.skip + item.take, item.take > 0u);
    for (var first = start; first < end; first += STEP) {
        let own_first = first + 16u * quarter;
        #for c 4
        #if PRODUCTS
        let terms_$c = right_sketch[quad_of(own_first, sketches.right_len) + $cu];
        #else
        let terms_$c = vec4f();
        #endif
        #for e 4
        var sums_$c_$e = vec4f(terms_$c[$e]);
        #endfor
        #endfor

        let staged_candidates = quad_of(first + 4u * (lane % 16u), sketches.right_len);
        for (var done = 0u; done < sketches.width; done += STAGED_AXES) {
            #for i 2
            let fetched_$i = right_sketch[staged_candidates + row_of(done + lane / 16u + 8u * $iu)];
            #endfor
            workgroupBarrier();
            if first == start || sketches.width > STAGED_AXES {
                #for i 4
                queries[lane + GROUP_SIZE * $iu] = left_sketch[own_queries + row_of(done + quarter + 4u * $iu)];
                #endfor
            }
            #for i 2
            candidates[lane + GROUP_SIZE * $iu] = fetched_$i;
            #endfor
            workgroupBarrier();

            for (var axis = 0u; axis < min(STAGED_AXES, sketches.width - done); axis += 4u) {
                #loop a 4
                let query_$a = queries[(axis + $au) * 32u + column];
                #for c 4
                let candidates_$a_$c = candidates[(axis + $au) * 16u + 4u * quarter + $cu];
                #for e 4
                sums_$c_$e = step(sums_$c_$e, query_$a, candidates_$a_$c[$e]);
                #endfor
                #endfor
                #endfor
            }
        }

        var nearest = sums_0_0;
        #for c 4
        nearest = nearer(nearer(nearest, nearer(sums_$c_0, sums_$c_1)), nearer(sums_$c_2, sums_$c_3));
        #endfor
        var wanted = vec4u();
        var wanting = vec4u();
        if any(passes(nearest, limits)) {
            #for c 4
            #for e 4
            wanted |= select(vec4u(), vec4u(1u << (4u * $cu + $eu)), passes(sums_$c_$e, limits));
            #endfor
            #endfor
        }
        #if NEAREST
        if rung.is_mutual != 0u {
            #for c 4
            let reaches_$c = reaches_of_candidates(own_first + 4u * $cu);
            #if !PRODUCTS
            let errors_$c = right_sketch[quad_of(own_first, sketches.right_len) + $cu];
            #endif
            #for e 4
            #if PRODUCTS
            let limits_$c_$e = limits_at(own_terms, vec4f(reaches_$c[$e]));
            #else
            let limits_$c_$e = limits_at(vec4f(errors_$c[$e]), vec4f(reaches_$c[$e]));
            #endif
            wanting |= select(vec4u(), vec4u(1u << (4u * $cu + $eu)), passes(sums_$c_$e, limits_$c_$e));
            #endfor
            #endfor
        }
        #endif
        if any((wanted | wanting) != vec4u()) {
            #loop q 4
            survive(item, Passed(first_query + $qu, own_first, wanted[$q], wanting[$q]));
            #endfor
        }
    }
    empty_queue(item, lane, GROUP_SIZE);
    sign_off(Invocation(lane, group_id));
}
