// The tile filter on matrix units: products of halves, summed in f32, in SIDE × SIDE fragments.
//
// Four teams share a work item, and a subgroup of any size runs one team at a time. A team holds
// TEAM_PANELS panels of queries against PANELS_A_TURN of candidates, whose terms start the sums. A fragment
// cannot be read in place, so the sums pass through the team's part of workgroup memory, a *strip* of candidates at a time.
// The first HELD_STEPS fragments of the queries stay in registers. Any others are loaded each time.
// After its terms, a panel has 16 axes of each point in turn, then the next 16 of each.

enable f16;
enable wgpu_cooperative_matrix;

#include candidates/vectors/tile_queue.wgsl

const TEAMS = 4u;
const STRIP = 4u * STRIP_QUADS;
// The words of a query's spilled sums. With this padding, neither the stores nor the loads of a
// subgroup meet in a bank of workgroup memory.
const ROW = STRIP + 4u;

#if WIDE
alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sums = coop_mat16x16<f32, C>;
#else
alias Left = coop_mat8x8<f16, A>;
alias Right = coop_mat8x8<f16, B>;
alias Sums = coop_mat8x8<f32, C>;
#endif

var<storage> left_sketch: array<f16>;
var<storage> right_sketch: array<f16>;
// The same two buffers.
var<storage> left_terms: array<f32>;
var<storage> right_terms: array<f32>;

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

fn panel_words() -> u32 {
    return PANEL + PANEL / 2u * select(sketches.width, HELD_STEPS * SIDE, HOLDS_ALL != 0u);
}

// Where a fragment starts, in halves from its panel's start.
fn fragment(points: u32, step: u32) -> u32 {
    return 2u * PANEL + step * SIDE / 16u * 16u * PANEL + points * SIDE * 16u + step * SIDE % 16u;
}

fn limits_of(query: u32) -> Limits {
    let term = left_terms[min(query / PANEL, last_panel(sketches.left_len)) * panel_words() + query % PANEL];
    return Limits(-(term + reach_of(query)), -term);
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

fn run_team(item: Item, member: Member) {
    let team = member.team;
    // The teams that hold the same queries share out the candidates. If the queries are few, all teams do.
    let sharing = select(TEAM_PANELS, TEAMS, sketches.left_len - item.tile * GROUP_SIZE <= TEAM_PANELS * PANEL);
    let first_panel = item.tile * TEAMS + team / sharing * sharing;
    #for p TEAM_PANELS
    let queries_$p = 2u * panel_words() * min(first_panel + $pu, last_panel(sketches.left_len));
    let limits_$p = limits_of((first_panel + $pu) * PANEL + member.number % PANEL);
    #for q FRAGMENTS
    #for k HELD_STEPS
    let query_$p_$q_$k = coopLoad<Right>(&left_sketch[queries_$p + fragment($qu, $ku)], 16u);
    #endfor
    #endfor
    #endfor

    let end = select(0u, item.skip + item.take, item.take > 0u);
    for (var first = item.skip / PANEL; first * PANEL < end; first += sharing * PANELS_A_TURN) {
        let panel = first + team % sharing * PANELS_A_TURN;
        #for n PANELS_A_TURN
        let candidates_$n = min(panel + $nu, last_panel(sketches.right_len)) * panel_words();
        #if NEAREST
        let reach_$n = select(no_reach(), reaches_of_candidates((panel + $nu) * PANEL).x, rung.is_mutual != 0u);
        #else
        let reach_$n = 0.0;
        #endif
        #for c FRAGMENTS
        let terms_$n_$c = coopLoad<Sums>(&right_terms[candidates_$n + $cu * SIDE], 0u);
        #endfor
        #endfor

        // One panel of queries at a time, so that only its sums take registers. The first loads the candidates.
        #for p TEAM_PANELS
        #for n PANELS_A_TURN
        #for c FRAGMENTS
        #for q FRAGMENTS
        var sums_$n_$p_$q_$c = terms_$n_$c;
        #endfor
        #endfor
        #endfor
        #for k HELD_STEPS
        #for n PANELS_A_TURN
        #for c FRAGMENTS
        #if !$p
        let candidate_$n_$c_$k = coopLoadT<Left>(&right_sketch[2u * candidates_$n + fragment($cu, $ku)], 16u);
        #endif
        #for q FRAGMENTS
        sums_$n_$p_$q_$c = coopMultiplyAdd(candidate_$n_$c_$k, query_$p_$q_$k, sums_$n_$p_$q_$c);
        #endfor
        #endfor
        #endfor
        #endfor
        #if !HOLDS_ALL
        for (var step = HELD_STEPS; step < sketches.width / SIDE; step++) {
            #for n PANELS_A_TURN
            #for c FRAGMENTS
            let candidate_$n_$c = coopLoadT<Left>(&right_sketch[2u * candidates_$n + fragment($cu, step)], 16u);
            #endfor
            #endfor
            #for q FRAGMENTS
            let query_$q = coopLoad<Right>(&left_sketch[queries_$p + fragment($qu, step)], 16u);
            #for n PANELS_A_TURN
            #for c FRAGMENTS
            sums_$n_$p_$q_$c = coopMultiplyAdd(candidate_$n_$c, query_$q, sums_$n_$p_$q_$c);
            #endfor
            #endfor
            #endfor
        }
        #endif

        #for n PANELS_A_TURN
        #for c FRAGMENTS
        if $cu * SIDE % STRIP == 0u {
            subgroupBarrier();
        }
        #for q FRAGMENTS
        coopStore(sums_$n_$p_$q_$c, &spilled[((team * PANEL + $qu * SIDE) * ROW + $cu * SIDE % STRIP) / UNIT], ROW / UNIT);
        #endfor
        if ($cu + 1u) * SIDE % STRIP == 0u {
            subgroupBarrier();
            scan_strip(item, member, first_panel + $pu, limits_$p, (panel + $nu) * PANEL + $cu * SIDE / STRIP * STRIP, reach_$n);
        }
        #endfor
        #endfor
        #endfor
    }
}

// No subgroup idles or takes fewer turns, because lavapipe takes a subgroup's barrier for the whole workgroup's.
@compute @workgroup_size(TEAMS * SUBGROUP)
fn main(
    invocation: Invocation,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_invocation_id) member: u32,
    @builtin(subgroup_size) members: u32,
) {
    let item = work_of(invocation);
    open_queue(invocation.lane);
    for (var team = subgroup; team < TEAMS; team += subgroups) {
        run_team(item, Member(team, member, members));
    }
    empty_queue(item, invocation.lane, TEAMS * SUBGROUP);
    sign_off(invocation);
}
