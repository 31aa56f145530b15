// The candidates of the current thread's query.

#include candidates/vectors/grid_lookup.wgsl
#include candidates/vectors/records.wgsl

var<private> query_cell: array<u32, AXES>;

fn locate_query() {
    #for a AXES
    query_cell[$a] = cell_along($au, query_quad($au / 4u)[$a % 4]);
    #endfor
}

// Rows before the query's own hold only earlier points.
fn first_row() -> u32 {
    return select(select(0u, ROWS / 2u, blocks.later_only != 0u), ROWS, !has_query);
}

fn wanted_of(points: vec2u) -> vec2u {
    return max(points, vec2u(select(0u, query_at + 1u, blocks.later_only != 0u)));
}

fn row_range(row: u32) -> vec2u {
    return wanted_of(row_points(query_cell, row));
}

// Three rows in turn share all but one step of their keys, and the latencies of their lookups overlap.
const TRIPLES = (ROWS + 2u) / 3u;

struct Triple {
    starts: vec3u,
    lens: vec3u,
}

fn first_triple() -> u32 {
    return select(TRIPLES, first_row() / 3u, has_query);
}

fn triple_of_rows(number: u32) -> Triple {
    let cell = query_cell[LEADING_AXES];
    let key = row_key(query_cell, 3u * number + 1u);
    let middle = wanted_of(points_around(cell, key));
    #if LEADING_AXES
    let stride = grid.axes[LEADING_AXES].cells;
    let across = query_cell[LEADING_AXES - 1u];
    let has_before = key != OFF_THE_GRID && across > 0u;
    let has_after = key != OFF_THE_GRID && across + 1u < grid.axes[LEADING_AXES - 1u].cells;
    let before = wanted_of(points_around(cell, select(OFF_THE_GRID, key - stride, has_before)));
    let after = wanted_of(points_around(cell, select(OFF_THE_GRID, key + stride, has_after)));
    #else
    let before = vec2u();
    let after = vec2u();
    #endif
    let starts = vec3u(before.x, middle.x, after.x);
    return Triple(starts, vec3u(before.y, middle.y, after.y) - starts);
}
