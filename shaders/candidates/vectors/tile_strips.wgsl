// Where the matrix filter's teams spill a strip of sums, and how their threads look for survivors there.
// The filter defines `limits_of`.

#include candidates/vectors/tile_queue.wgsl

const TEAMS = 4u;
const STRIP = 4u * STRIP_QUADS;
// The words of a query's spilled sums. With this padding, neither the stores nor the loads of a
// subgroup meet in a bank of workgroup memory.
const ROW = STRIP + 4u;

// The least sum that passes for a query.
struct Limits {
    own: f32,
    // With no reach. A mutual filter takes each candidate's reach from it.
    bare: f32,
}

#if SPILL_QUADS
const UNIT = 4u;
var<workgroup> spilled: array<vec4f, TEAMS * PANEL * ROW / 4u>;
#else
const UNIT = 1u;
var<workgroup> spilled: array<f32, TEAMS * PANEL * ROW>;
#endif

fn spilled_quad(at: u32) -> vec4f {
    #if SPILL_QUADS
    return spilled[at];
    #else
    return vec4f(spilled[4u * at], spilled[4u * at + 1u], spilled[4u * at + 2u], spilled[4u * at + 3u]);
    #endif
}

fn greatest(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

fn greatest_of_row(row: u32) -> f32 {
    var most = spilled_quad(row);
    #for i STRIP_QUADS
    #if $i
    most = max(most, spilled_quad(row + $iu));
    #endif
    #endfor
    return greatest(most);
}

fn bits_from(values: vec4f, limits: vec4f, quad: u32) -> u32 {
    let bits = select(vec4u(), vec4u(1u, 2u, 4u, 8u) << vec4u(4u * quad), values >= limits);
    return bits.x | bits.y | bits.z | bits.w;
}

#if NEAREST
// No candidate of the strip has a reach above `greatest_reach`. Some thread of a subgroup often has a
// survivor here, and holds up the others, so it looks only at the quads that may have one.
fn scan_row(item: Item, query: u32, limits: Limits, first: u32, row: u32, greatest_reach: f32) {
    let least = min(limits.own, limits.bare - greatest_reach);
    if greatest_of_row(row) >= least {
        var quads = 0u;
        #for i STRIP_QUADS
        quads |= select(0u, 1u << $iu, greatest(spilled_quad(row + $iu)) >= least);
        #endfor
        var wanted = 0u;
        var wanting = 0u;
        for (; quads != 0u; quads &= quads - 1u) {
            let quad = firstTrailingBit(quads);
            let sums = spilled_quad(row + quad);
            wanted |= bits_from(sums, vec4f(limits.own), quad);
            if rung.is_mutual != 0u {
                wanting |= bits_from(sums, limits.bare - reaches_of_candidates(first + 4u * quad), quad);
            }
        }
        survive(item, Passed(query, first, wanted, wanting));
    }
}
#else
fn scan_row(item: Item, query: u32, limits: Limits, first: u32, row: u32, greatest_reach: f32) {
    if greatest_of_row(row) >= limits.own {
        var wanted = 0u;
        #for i STRIP_QUADS
        wanted |= bits_from(spilled_quad(row + $iu), vec4f(limits.own), $iu);
        #endfor
        survive(item, Passed(query, first, wanted, 0u));
    }
}
#endif

// A thread's place among those that run a team.
struct Member {
    team: u32,
    number: u32,
    count: u32,
}

// Scans the spilled sums of a `panel` of queries. `limits` are those of the thread's first query.
fn scan_strip(item: Item, member: Member, panel: u32, limits: Limits, first: u32, greatest_reach: f32) {
    let first_row = member.team * PANEL;
    if FIXED_SUBGROUP != 0u || member.number < PANEL {
        scan_row(item, panel * PANEL + member.number, limits, first, (first_row + member.number) * (ROW / 4u), greatest_reach);
    }
    #if !FIXED_SUBGROUP
    for (var row = member.number + member.count; row < PANEL; row += member.count) {
        let query = panel * PANEL + row;
        scan_row(item, query, limits_of(query), first, (first_row + row) * (ROW / 4u), greatest_reach);
    }
    #endif
}
