// The tile filter by products of signed bytes, four to an instruction.

#include candidates/vectors/bytes.wgsl
#include candidates/vectors/tile.wgsl

const STEP = PANELS * PANEL;
const GROUPS = 8u * PANELS / QUADS;
const ROWS_A_FETCH = 16u / PANELS;

var<storage> left_sketch: array<vec4u>;
var<storage> right_sketch: array<vec4u>;

var<workgroup> candidates: array<array<array<vec4u, QUADS>, ROWS + 1u>, GROUPS>;
#if STAGES_QUERIES
var<workgroup> queries: array<vec4u, ROWS * 32u>;
#endif

fn words() -> u32 {
    return select(sketches.width / 4u, WORDS, WORDS != 0u);
}

// Where the terms of four points lie. Each row of words follows 8 places on.
fn quad_of(point: u32, len: u32) -> u32 {
    return min(point / PANEL, last_panel(len)) * 8u * (words() + 1u) + point % PANEL / 4u;
}

fn row_of(word: u32) -> u32 {
    return 8u * min(word + 1u, words());
}

fn products(queries: vec4u, candidate: u32) -> vec4i {
    return vec4i(dot4I8Packed(queries.x, candidate), dot4I8Packed(queries.y, candidate), dot4I8Packed(queries.z, candidate), dot4I8Packed(queries.w, candidate));
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group_id: vec3u) {
    let item = work_of(Invocation(0u, group_id));
    let column = lane % 32u;
    let quarter = lane / 32u;
    let first_query = item.tile * GROUP_SIZE + 4u * column;
    let own_queries = quad_of(first_query, sketches.left_len);
    let own_terms = bitcast<vec4i>(left_sketch[own_queries]);
    let limits = -own_terms - whole(vec4f(reach_of(first_query), reach_of(first_query + 1u), reach_of(first_query + 2u), reach_of(first_query + 3u)));
    #for w HELD
    let query_$w = left_sketch[own_queries + row_of($wu)];
    #endfor

    let start = item.skip / PANEL * PANEL;
    let end = select(start, item.skip + item.take, item.take > 0u);
    let staged_quad = lane % (8u * PANELS);
    let staged_row = lane / (8u * PANELS);
    var staged = quad_of(start + 4u * staged_quad, sketches.right_len);
    var fetched_terms = right_sketch[staged];
    #for i FETCHES
    var fetched_$i = right_sketch[staged + row_of(staged_row + ROWS_A_FETCH * $iu)];
    #endfor
    for (var first = start; first < end; first += STEP) {
        #if ONE_STAGE
        #if !PREFETCHES
        staged = quad_of(first + 4u * staged_quad, sketches.right_len);
        fetched_terms = right_sketch[staged];
        #for i FETCHES
        fetched_$i = right_sketch[staged + row_of(staged_row + ROWS_A_FETCH * $iu)];
        #endfor
        #endif
        workgroupBarrier();
        if staged_row == 0u {
            candidates[staged_quad / QUADS][ROWS][staged_quad % QUADS] = fetched_terms;
        }
        #for i FETCHES
        if staged_row + ROWS_A_FETCH * $iu < ROWS {
            candidates[staged_quad / QUADS][staged_row + ROWS_A_FETCH * $iu][staged_quad % QUADS] = fetched_$i;
        }
        #endfor
        workgroupBarrier();
        #if PREFETCHES
        staged = quad_of(first + STEP + 4u * staged_quad, sketches.right_len);
        fetched_terms = right_sketch[staged];
        #for i FETCHES
        fetched_$i = right_sketch[staged + row_of(staged_row + ROWS_A_FETCH * $iu)];
        #endfor
        #endif
        for (var group = quarter; group < GROUPS; group += 4u) {
            #for c QUADS
            let terms_$c = bitcast<vec4i>(candidates[group][ROWS][$c]);
            #for e 4
            var sums_$c_$e = vec4i(terms_$c[$e]);
            #endfor
            #endfor
            #for w WORDS
            #if !HELD
            let query_$w = left_sketch[own_queries + row_of($wu)];
            #endif
            #for c QUADS
            let candidates_$w_$c = candidates[group][$w][$c];
            #for e 4
            sums_$c_$e += products(query_$w, candidates_$w_$c[$e]);
            #endfor
            #endfor
            #endfor
        #else
        {
            let group = quarter;
            #for c QUADS
            #for e 4
            var sums_$c_$e: vec4i;
            #endfor
            #endfor
            for (var done = 0u; done < words(); done += ROWS) {
                workgroupBarrier();
                if staged_row == 0u {
                    candidates[staged_quad / QUADS][ROWS][staged_quad % QUADS] = fetched_terms;
                }
                #for i FETCHES
                candidates[staged_quad / QUADS][staged_row + ROWS_A_FETCH * $iu][staged_quad % QUADS] = fetched_$i;
                #endfor
                #if STAGES_QUERIES
                if first == start || words() > ROWS {
                    #for i 4
                    queries[lane + GROUP_SIZE * $iu] = left_sketch[own_queries + row_of(done + quarter + 4u * $iu)];
                    #endfor
                }
                #endif
                workgroupBarrier();
                let is_last = done + ROWS >= words();
                staged = quad_of(first + select(0u, STEP, is_last) + 4u * staged_quad, sketches.right_len);
                fetched_terms = right_sketch[staged];
                #for i FETCHES
                fetched_$i = right_sketch[staged + row_of(select(done + ROWS, 0u, is_last) + staged_row + ROWS_A_FETCH * $iu)];
                #endfor
                if done == 0u {
                    #for c QUADS
                    let terms_$c = bitcast<vec4i>(candidates[group][ROWS][$c]);
                    #for e 4
                    sums_$c_$e = vec4i(terms_$c[$e]);
                    #endfor
                    #endfor
                }
                for (var word = 0u; word < min(ROWS, words() - done); word += UNROLL) {
                    let row = min(word, ROWS - UNROLL);
                    #for w UNROLL
                    #if STAGES_QUERIES
                    let query_$w = queries[(row + $wu) * 32u + column];
                    #else
                    let query_$w = left_sketch[own_queries + 8u * (done + row + $wu + 1u)];
                    #endif
                    #for c QUADS
                    let candidates_$w_$c = candidates[group][row + $wu][$c];
                    #for e 4
                    sums_$c_$e += products(query_$w, candidates_$w_$c[$e]);
                    #endfor
                    #endfor
                    #endfor
                }
            }
        #endif

            let own_first = first + 4u * QUADS * group;
            var most = sums_0_0;
            #for c QUADS
            most = max(max(max(max(most, sums_$c_0), sums_$c_1), sums_$c_2), sums_$c_3);
            #endfor
            var least = limits;
            #if NEAREST
            if rung.is_mutual != 0u {
                least = min(least, -own_terms - whole(reaches_of_candidates(own_first)).x);
            }
            #endif
            if any(most >= least) {
                #for q 4
                if most[$q] >= least[$q] {
                    var bits = vec4u();
                    var wanting = vec4u();
                    #for c QUADS
                    let sums_$c = vec4i(sums_$c_0[$q], sums_$c_1[$q], sums_$c_2[$q], sums_$c_3[$q]);
                    bits |= select(vec4u(), vec4u(1u, 2u, 4u, 8u) << vec4u(4u * $cu), sums_$c >= vec4i(limits[$q]));
                    #if NEAREST
                    if rung.is_mutual != 0u {
                        wanting |= select(vec4u(), vec4u(1u, 2u, 4u, 8u) << vec4u(4u * $cu), sums_$c >= -own_terms[$q] - whole(reaches_of_candidates(own_first + 4u * $cu)));
                    }
                    #endif
                    #endfor
                    #if NEAREST
                    survive_both(item, first_query + $qu, own_first, bits.x | bits.y | bits.z | bits.w, wanting.x | wanting.y | wanting.z | wanting.w);
                    #else
                    survive(item, first_query + $qu, own_first, bits.x | bits.y | bits.z | bits.w);
                    #endif
                }
                #endfor
            }
        }
    }
    sign_off(Invocation(lane, group_id));
}
