// The stretches of each row that a clustering looks at. With LABELS, they leave out the runs of points
// that have the query's own label. Otherwise they are a glance at a few points of each long row.
// `candidates/vectors/radius/stretches.rs` names the same candidates in the same order.

#include candidates/vectors/grid_query.wgsl

struct Stretches {
    // The points that a glance looks at, and the matches after which it leaves a row.
    width: u32,
    enough: u32,
    // Where each block's runs begin in `table`. Each point has its label, and the end of its run.
    right_runs: u32,
    left_runs: u32,
}

var<uniform> stretches: Stretches;

// What is left of the open row.
var<private> rest: vec2u;

#if LABELS
var<private> own_label: u32;
var<private> hops_left: u32;

fn label_at(at: u32) -> u32 {
    return table[stretches.right_runs + 2u * at];
}

fn end_of_run(at: u32) -> u32 {
    return table[stretches.right_runs + 2u * at + 1u];
}

// Returns the first row to open.
fn begin_rows() -> u32 {
    own_label = table[stretches.left_runs + 2u * query_at];
    return first_row();
}

fn open_row(row: u32) {
    rest = row_range(row);
    hops_left = select(0u, MOST_HOPS, rest.y - rest.x >= LEAST_HOPPED);
}

// It may be empty.
fn next_stretch() -> vec2u {
    var stretch = rest;
    if hops_left > 0u {
        hops_left--;
        stretch.y = min(end_of_run(rest.x), rest.y);
        stretch.x = select(rest.x, stretch.y, label_at(rest.x) == own_label);
    }
    rest.x = stretch.y;
    return stretch;
}
#else
// A query whose own row is short lies in no crowd, and is spared the other lookups.
fn begin_rows() -> u32 {
    let own = row_points(query_cell, ROWS / 2u);
    return select(first_row(), ROWS, blocks.later_only != 0u && own.y - own.x < stretches.width);
}

fn open_row(row: u32) {
    let points = row_points(query_cell, row);
    rest = vec2u();
    if points.y - points.x >= stretches.width {
        let middle = first_point(row_key(query_cell, row) + query_cell[LEADING_AXES]);
        let start = max(min(middle, points.y - stretches.width), select(0u, query_at + 1u, blocks.later_only != 0u));
        rest = vec2u(start, start + min(stretches.width, points.y - start));
    }
}

fn next_stretch() -> vec2u {
    let stretch = rest;
    rest.x = rest.y;
    return stretch;
}
#endif
