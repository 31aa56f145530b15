// The tile filter on matrix units: products of halves, summed in f32, in SIDE × SIDE fragments.
//
// Four teams share a work item, and a subgroup of any size runs one team at a time. A team holds
// TEAM_PANELS panels of queries against PANELS_A_TURN of candidates, whose terms start the sums. A fragment
// cannot be read in place, so the sums pass through the team's part of workgroup memory, a *strip* of candidates at a time.
// The first HELD_STEPS fragments of the queries stay in registers. Any others are loaded each time.
// After its terms, a panel has 16 axes of each point in turn, then the next 16 of each.

enable f16;
enable wgpu_cooperative_matrix;

#include candidates/vectors/tile_strips.wgsl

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
