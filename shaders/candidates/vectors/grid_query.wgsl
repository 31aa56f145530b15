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

fn row_range(row: u32) -> vec2u {
    let range = row_points(query_cell, row);
    return max(range, vec2u(select(0u, query_at + 1u, blocks.later_only != 0u)));
}
