// A prefix sum across one workgroup, with three barriers and no subgroup operations.

#include gpu/dispatch.wgsl

const SCAN_TEAM = 8u;
const SCAN_TEAMS = 16u;
const_assert SCAN_TEAM * SCAN_TEAMS == GROUP_SIZE;

struct Scanned {
    before: u32,
    total: u32,
}

var<workgroup> scan_values: array<u32, GROUP_SIZE>;
var<workgroup> scan_team_totals: array<u32, SCAN_TEAMS>;

// All threads call this together.
fn group_scan(lane: u32, value: u32) -> Scanned {
    scan_values[lane] = value;
    workgroupBarrier();
    if lane < SCAN_TEAMS {
        var sum = 0u;
        #loop i 8
        {
            let member = scan_values[lane * SCAN_TEAM + $iu];
            scan_values[lane * SCAN_TEAM + $iu] = sum;
            sum += member;
        }
        #endfor
        scan_team_totals[lane] = sum;
    }
    workgroupBarrier();
    var scanned = Scanned(scan_values[lane], 0u);
    #loop i 16
    {
        let team_total = scan_team_totals[$i];
        scanned.before += select(0u, team_total, $iu < lane / SCAN_TEAM);
        scanned.total += team_total;
    }
    #endfor
    workgroupBarrier();
    return scanned;
}
