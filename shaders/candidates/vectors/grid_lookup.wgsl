// The points around a cell. Adjacent cells along the last axis hold consecutive points, so the
// cells around it are ROWS = 3^(AXES − 1) ranges.

#include candidates/vectors/grid_shape.wgsl

const OFF_THE_GRID = 0xffffffffu;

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

// The first key of one row around `centre`, or OFF_THE_GRID. Rows come in key order.
fn row_key(centre: array<u32, AXES>, row: u32) -> u32 {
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
    return select(OFF_THE_GRID, key * grid.axes[LEADING_AXES].cells, inside);
}

// The start and end of the points in that row.
fn row_points(centre: array<u32, AXES>, row: u32) -> vec2u {
    return points_around(centre[LEADING_AXES], row_key(centre, row));
}

// The same, given the row's first `key`, and the centre's `cell` along it.
fn points_around(cell: u32, key: u32) -> vec2u {
    if key == OFF_THE_GRID {
        return vec2u();
    }
    let end = min(cell + grid.slices + 1u, grid.axes[LEADING_AXES].cells);
    return vec2u(first_point(key + max(cell, grid.slices) - grid.slices), first_point(key + end));
}
