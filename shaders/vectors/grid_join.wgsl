// The grid join: each thread compares its query with the points of the adjacent cells.
// Queries come in key order, so neighbouring threads read the same points.

#include sinks/runs.wgsl
#include vectors/grid_query.wgsl

#if QUADS
var<private> query: array<vec4f, QUADS>;
#endif

fn begin_query(item: Item, lane: u32) -> u32 {
    select_query(item.tile, lane);
    locate_query();
    #for q QUADS
    query[$q] = query_quad($qu);
    #endfor
    return measure_query();
}

fn compare(at: u32) {
    var sum = 0.0;
    var raw = vec4u();
    #if QUADS
    #for q QUADS
    {
        raw = right[at * QUADS + $qu];
        let difference = query[$q] - coordinates(raw, $qu);
        sum += dot(difference, difference);
    }
    #endfor
    #else
    for (var quad = 0u; quad < blocks.quads; quad++) {
        raw = right[at * blocks.quads + quad];
        let difference = query_quad(quad) - coordinates(raw, quad);
        sum += dot(difference, difference);
    }
    #endif
    if sum <= thresholds.possible {
        offer(raw.w, sum <= thresholds.sure);
    }
}

fn walk(item: Item, lane: u32) {
    var to_skip = item.skip;
    var to_take = select(0u, item.take, walk_is_needed());
    for (var row = first_row(); row < ROWS && to_take > 0u; row++) {
        let range = row_range(row);
        let skipped = min(to_skip, range.y - range.x);
        let start = range.x + skipped;
        let end = start + min(to_take, range.y - start);
        to_skip -= skipped;
        to_take -= end - start;
        for (var at = start; at < end; at++) {
            compare(at);
        }
    }
}
