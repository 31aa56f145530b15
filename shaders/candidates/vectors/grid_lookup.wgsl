// The points around a cell. Adjacent cells along the last axis hold consecutive points, so the
// cells around it are ROWS = 3^(AXES − 1) ranges.

#include candidates/vectors/grid_shape.wgsl

var<storage> table: array<u32>;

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

// The start and end of the points in one row around `centre`. Rows come in key order.
fn row_points(centre: array<u32, AXES>, row: u32) -> vec2u {
    var key = 0u;
    var inside = true;
    var place = ROWS;
    #for a LEADING_AXES
    {
        place /= 3u;
        let cell = centre[$a] + row / place % 3u - 1u;
        inside &= cell < grid.axes[$a].cells;
        key = key * grid.axes[$a].cells + cell;
    }
    #endfor
    if !inside {
        return vec2u();
    }
    let cell = centre[LEADING_AXES];
    let cells = grid.axes[LEADING_AXES].cells;
    let first_key = key * cells + max(cell, grid.slices) - grid.slices;
    return vec2u(first_point(first_key), first_point(key * cells + min(cell + grid.slices + 1u, cells)));
}
