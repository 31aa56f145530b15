// The candidates of a query. Adjacent cells along the last axis hold consecutive points, so the
// 3^AXES cells around it are ROWS = 3^(AXES − 1) ranges.

#include vectors/grid_shape.wgsl
#include vectors/records.wgsl

var<storage> table: array<u32>;

var<private> query_cell: array<u32, AXES>;

fn locate_query() {
    #for a AXES
    query_cell[$a] = cell_along($au, query_quad($au / 4u)[$a % 4]);
    #endfor
}

// The first point whose key is at least `key`.
fn first_point(key: u32) -> u32 {
    let bucket = key >> grid.bucket_shift;
    var low = table[bucket];
    var high = select(table[bucket + 1u], low, grid.bucket_shift == 0u);
    while low < high {
        let middle = low + (high - low) / 2u;
        if table[cell_entry(middle)] < key {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return table[cell_entry(low) + 1u];
}

// Rows before the query's own hold only earlier points.
fn first_row() -> u32 {
    return select(0u, ROWS / 2u, blocks.later_only != 0u);
}

// The start and end of a row's points. Rows come in key order.
fn row_range(row: u32) -> vec2u {
    var key = 0u;
    var inside = has_query;
    var place = ROWS;
    #for a LEADING_AXES
    {
        place /= 3u;
        let cell = query_cell[$a] + row / place % 3u - 1u;
        inside &= cell < grid.axes[$a].cells;
        key = key * grid.axes[$a].cells + cell;
    }
    #endfor
    if !inside {
        return vec2u();
    }
    let cell = query_cell[LEADING_AXES];
    let cells = grid.axes[LEADING_AXES].cells;
    var start = first_point(key * cells + max(cell, 1u) - 1u);
    if blocks.later_only != 0u {
        start = max(start, query_at + 1u);
    }
    return vec2u(start, first_point(key * cells + min(cell + 2u, cells)));
}
