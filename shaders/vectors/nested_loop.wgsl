// The tiled nested-loop join. A workgroup stages 32 candidates by 16 axes at a time in its own
// memory, and each thread keeps its query's 32 sums in registers.

#include sinks/runs.wgsl
#include vectors/records.wgsl

const STAGED_POINTS = 32u;
const STAGED_QUADS = GROUP_SIZE / STAGED_POINTS;

var<workgroup> staged: array<vec4f, GROUP_SIZE>;

fn begin_query(item: Item, lane: u32) -> u32 {
    select_query(item.tile, lane);
    return measure_query();
}

// The points from `first` on that are not ruled out, and those that are surely in, a bit each.
fn compare(first: u32, lane: u32) -> vec2u {
    #for p 32
    var sum_$p = 0.0;
    #endfor
    for (var done = 0u; done < quads(); done += STAGED_QUADS) {
        let own_quad = min(done + lane % STAGED_QUADS, quads() - 1u);
        let own_point = min(first + lane / STAGED_QUADS, blocks.right_len - 1u);
        workgroupBarrier();
        staged[lane] = coordinates(right[own_point * quads() + own_quad], own_quad);
        workgroupBarrier();
        for (var quad = 0u; quad < min(STAGED_QUADS, quads() - done); quad++) {
            let part = query_quad(done + quad);
            #for p 32
            let difference_$p = part - staged[$pu * STAGED_QUADS + quad];
            sum_$p += dot(difference_$p, difference_$p);
            #endfor
        }
    }
    var bits = vec2u();
    #for p 32
    bits |= vec2u(vec2f(sum_$p) <= vec2f(thresholds.possible, thresholds.sure)) << vec2u($pu);
    #endfor
    return bits;
}

fn walk(item: Item, lane: u32) {
    let later_only = blocks.later_only != 0u;
    let start = select(0u, item.tile * GROUP_SIZE, later_only) + item.skip;
    let end = min(start + item.take, blocks.right_len);
    for (var first = start; first < end; first += STAGED_POINTS) {
        let bits = compare(first, lane);
        for (var rest = select(0u, bits.x, has_query); rest != 0u; rest &= rest - 1u) {
            let bit = firstTrailingBit(rest);
            let at = first + bit;
            if at < end && (at > query_at || !later_only) {
                offer(right_id(at), ((bits.y >> bit) & 1u) != 0u);
            }
        }
    }
}
