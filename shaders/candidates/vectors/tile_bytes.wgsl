// The tile filter by products of signed bytes, four to an instruction.
//
// A workgroup stages 64 candidates, 16 words of each at a time, and fetches the next stage while it multiplies.
// Each thread holds the sums of 4 queries by 16 candidates, which start at the candidates' terms. It reads its
// queries from the sketch, since the cache holds them. After its terms, a panel has a row of 32 words for every
// four axes. WORDS gives the number of those rows where one stage holds them, and is 0 otherwise.

#include candidates/vectors/bytes.wgsl
#include candidates/vectors/tile_queue.wgsl

const STAGED_WORDS = 16u;
const STEP = 2u * PANEL;

var<storage> left_sketch: array<vec4u>;
var<storage> right_sketch: array<vec4u>;

// For each quarter of the threads: its candidates' rows of words, and then their terms. The arrays are
// nested so that the unrolled indexes are constants, which need no bounds checks.
var<workgroup> candidates: array<array<array<vec4u, 4>, STAGED_WORDS + 1u>, 4>;

// A thread's share of a stage: the terms of four candidates, and two rows of their words.
struct Share {
    terms: vec4u,
    low: vec4u,
    high: vec4u,
}

fn words() -> u32 {
    return select(sketches.width / 4u, WORDS, WORDS != 0u);
}

// Where the terms of four points lie. Each row of words follows 8 places on.
fn quad_of(point: u32, len: u32) -> u32 {
    return min(point / PANEL, last_panel(len)) * 8u * (words() + 1u) + point % PANEL / 4u;
}

// Of the candidates from `first` on, after `done` of their words.
fn fetch(lane: u32, first: u32, done: u32) -> Share {
    let quad = quad_of(first + 4u * (lane % 16u), sketches.right_len);
    let rows = min(done + lane / 16u + vec2u(1u, 9u), vec2u(words()));
    return Share(right_sketch[quad], right_sketch[quad + 8u * rows.x], right_sketch[quad + 8u * rows.y]);
}

fn stage(lane: u32, share: Share) {
    let quarter = lane % 16u / 4u;
    if lane < 16u {
        candidates[quarter][STAGED_WORDS][lane % 4u] = share.terms;
    }
    candidates[quarter][lane / 16u][lane % 4u] = share.low;
    if words() > 8u {
        candidates[quarter][lane / 16u + 8u][lane % 4u] = share.high;
    }
}

fn products(queries: vec4u, candidate: u32) -> vec4i {
    return vec4i(
        dot4I8Packed(queries.x, candidate),
        dot4I8Packed(queries.y, candidate),
        dot4I8Packed(queries.z, candidate),
        dot4I8Packed(queries.w, candidate),
    );
}

// A bit for each of one query's `sums` that reaches its limit. They are those of the candidates' `quad`.
fn bits_from(sums: vec4i, limits: vec4i, quad: u32) -> u32 {
    let bits = select(vec4u(), vec4u(1u, 2u, 4u, 8u) << vec4u(4u * quad), sums >= limits);
    return bits.x | bits.y | bits.z | bits.w;
}

// The barriers depend on the item. Tint takes that for uniform only if no struct that holds the lane goes into it.
@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group_id: vec3u) {
    let item = work_of(Invocation(0u, group_id));
    open_queue(lane);
    let quarter = lane / 32u;
    let first_query = item.tile * GROUP_SIZE + 4u * (lane % 32u);
    let own_queries = quad_of(first_query, sketches.left_len);
    let bare_limits = -bitcast<vec4i>(left_sketch[own_queries]);
    let limits = bare_limits - whole(vec4f(reach_of(first_query), reach_of(first_query + 1u), reach_of(first_query + 2u), reach_of(first_query + 3u)));

    let start = first_of(item);
    let end = select(start, item.skip + item.take, item.take > 0u);
    var share = fetch(lane, start, 0u);
    for (var first = start; first < end; first += STEP) {
        #for c 4
        #for e 4
        var sums_$c_$e = vec4i();
        #endfor
        #endfor
        for (var done = 0u; done < words(); done += STAGED_WORDS) {
            workgroupBarrier();
            stage(lane, share);
            workgroupBarrier();
            let is_last = done + STAGED_WORDS >= words();
            share = fetch(lane, select(first, first + STEP, is_last), select(done + STAGED_WORDS, 0u, is_last));
            if done == 0u {
                #for c 4
                let terms_$c = bitcast<vec4i>(candidates[quarter][STAGED_WORDS][$c]);
                #for e 4
                sums_$c_$e = vec4i(terms_$c[$e]);
                #endfor
                #endfor
            }
            for (var word = 0u; word < min(STAGED_WORDS, words() - done); word += UNROLLED_WORDS) {
                // This bound tells the compiler that no row lies outside the stage.
                let row = min(word, STAGED_WORDS - UNROLLED_WORDS);
                #for w UNROLLED_WORDS
                let queries_$w = left_sketch[own_queries + 8u * (done + row + $wu + 1u)];
                #for c 4
                let candidates_$w_$c = candidates[quarter][row + $wu][$c];
                #for e 4
                sums_$c_$e += products(queries_$w, candidates_$w_$c[$e]);
                #endfor
                #endfor
                #endfor
            }
        }

        let own_first = first + 16u * quarter;
        var most = sums_0_0;
        #for c 4
        most = max(max(max(max(most, sums_$c_0), sums_$c_1), sums_$c_2), sums_$c_3);
        #endfor
        var least = limits;
        #if NEAREST
        if rung.is_mutual != 0u {
            // The first of these candidates has the greatest reach.
            least = min(least, bare_limits - whole(reaches_of_candidates(own_first)).x);
        }
        #endif
        if any(most >= least) {
            #loop q 4
            if most[$q] >= least[$q] {
                var wanted = 0u;
                #for c 4
                let sums_$c = vec4i(sums_$c_0[$q], sums_$c_1[$q], sums_$c_2[$q], sums_$c_3[$q]);
                wanted |= bits_from(sums_$c, vec4i(limits[$q]), $cu);
                #endfor
                var wanting = 0u;
                #if NEAREST
                if rung.is_mutual != 0u {
                    #for c 4
                    wanting |= bits_from(sums_$c, bare_limits[$q] - whole(reaches_of_candidates(own_first + 4u * $cu)), $cu);
                    #endfor
                }
                #endif
                survive(item, Passed(first_query + $qu, own_first, wanted, wanting));
            }
            #endfor
        }
    }
    empty_queue(item, lane, GROUP_SIZE);
    sign_off(Invocation(lane, group_id));
}
