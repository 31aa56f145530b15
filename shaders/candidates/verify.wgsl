// Verifies a chunk of candidates that the host has filtered. TEAM threads share each probe.
//
// With a TEAM of 1, a thread takes all of a query's candidates. A larger team holds its query in
// workgroup memory, as far as it fits. Its threads then take a candidate each; or, under PATH, they
// hold one candidate as well, and each merges one stretch of the pair's path.

#include data/records.wgsl
#include exec/runs.wgsl

const TEAMS = GROUP_SIZE / TEAM;
const HELD_QUADS = 320u / TEAMS;
// A candidate's place lies below its verdict.
const VERDICT_SHIFT = 30u;

// The number of probes; a query and the end of its candidates for each; and the candidates.
var<storage, read_write> chunk: array<u32>;

#if HOLDS
var<workgroup> held_queries: array<vec4u, HELD_QUADS * TEAMS>;
#endif
#if PATH
var<workgroup> held_candidates: array<vec4u, HELD_QUADS * TEAMS>;
var<workgroup> overlaps: array<atomic<u32>, TEAMS>;
var<workgroup> most_candidates: atomic<u32>;
var<workgroup> rounds: u32;
#endif

var<private> team: u32;
var<private> member: u32;
var<private> candidates: vec2u;

// A head whose size counts only the tokens of its tail.
fn without_lacking(head: vec4u) -> vec4u {
    return vec4u(head.x, head.y - head.w, head.z, 0u);
}

fn query_quad(start: u32, number: u32) -> vec4u {
    #if HOLDS
    if number < HELD_QUADS {
        return held_queries[team * HELD_QUADS + number];
    }
    #endif
    return left[start + number];
}

#if PATH
fn query_token(start: u32, at: u32) -> u32 {
    return query_quad(start, at / 4u)[at % 4u];
}

fn candidate_token(start: u32, at: u32) -> u32 {
    if at / 4u < HELD_QUADS {
        return held_candidates[team * HELD_QUADS + at / 4u][at % 4u];
    }
    return right[start + at / 4u][at % 4u];
}

// The path takes the query's token first where both have it, and counts it there.
fn overlap_on_stretch(own: vec4u, other: vec4u, stretch: u32) -> u32 {
    let diagonal = min(member * stretch, own.y + other.y);
    var low = diagonal - min(diagonal, other.y);
    var high = min(diagonal, own.y);
    while low < high {
        let middle = (low + high) / 2u;
        if query_token(own.z, middle) <= candidate_token(other.z, diagonal - 1u - middle) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    var at = vec2u(low, diagonal - low);
    var overlap = 0u;
    for (var step = 0u; step < stretch && at.x < own.y && at.y < other.y; step++) {
        let tokens = vec2u(query_token(own.z, at.x), candidate_token(other.z, at.y));
        overlap += u32(tokens.x == tokens.y);
        at += vec2u(u32(tokens.x <= tokens.y), u32(tokens.x > tokens.y));
    }
    return overlap;
}

fn verify(query: u32, lane: u32) {
    if lane == 0u {
        atomicStore(&most_candidates, 0u);
    }
    atomicStore(&overlaps[team], 0u);
    workgroupBarrier();
    atomicMax(&most_candidates, candidates.y - candidates.x);
    workgroupBarrier();
    if lane == 0u {
        rounds = atomicLoad(&most_candidates);
    }
    let count = workgroupUniformLoad(&rounds);
    let own = without_lacking(left[query]);
    for (var round = 0u; round < count; round++) {
        let at = candidates.x + round;
        let word = select(0xffffffffu, chunk[min(at, candidates.y - 1u)], at < candidates.y);
        let is_open = word >> VERDICT_SHIFT == OUT;
        let other = select(vec4u(), without_lacking(right[select(0u, word, is_open)]), is_open);
        for (var quad = member; 4u * quad < other.y && quad < HELD_QUADS; quad += TEAM) {
            held_candidates[team * HELD_QUADS + quad] = right[other.z + quad];
        }
        workgroupBarrier();
        let stretch = (own.y + other.y + TEAM - 1u) / TEAM;
        if is_open && stretch <= MOST_STEPS {
            atomicAdd(&overlaps[team], overlap_on_stretch(own, other, stretch));
        }
        workgroupBarrier();
        if is_open && member == 0u {
            let verdict = select(DOUBTFUL, verdict_for(query, word, atomicExchange(&overlaps[team], 0u)), stretch <= MOST_STEPS);
            chunk[at] = word | (verdict << VERDICT_SHIFT);
        }
    }
    storageBarrier();
}
#else
fn verify(query: u32, lane: u32) {
    for (var at = candidates.x + member; at < candidates.y; at += TEAM) {
        if chunk[at] >> VERDICT_SHIFT == OUT {
            chunk[at] |= verdict_on(query, chunk[at]) << VERDICT_SHIFT;
        }
    }
}
#endif

fn begin_query(invocation: Invocation) -> u32 {
    team = invocation.lane / TEAM;
    member = invocation.lane % TEAM;
    let probe = thread_number(invocation) / TEAM;
    var query = 0u;
    candidates = vec2u(1u);
    if probe < chunk[0] {
        query = chunk[1u + 2u * probe];
        candidates = vec2u(select(chunk[2u * probe], 1u + 2u * chunk[0], probe == 0u), chunk[2u + 2u * probe]);
    }
    if thread_number(invocation) == 0u && chunk[0] > 0u {
        atomicStore(&status.evaluations[0], chunk[2u * chunk[0]] - candidates.x);
    }
    #if HOLDS
    let own = without_lacking(left[query]);
    for (var quad = member; 4u * quad < own.y && quad < HELD_QUADS; quad += TEAM) {
        held_queries[team * HELD_QUADS + quad] = left[own.z + quad];
    }
    workgroupBarrier();
    #endif
    verify(query, invocation.lane);
    return left[query].x;
}

fn walk() {
    for (var at = candidates.x + member; at < candidates.y; at += TEAM) {
        let verdict = chunk[at] >> VERDICT_SHIFT;
        if verdict != OUT {
            offer(right[chunk[at] % (1u << VERDICT_SHIFT)].x, verdict == SURE);
        }
    }
}
