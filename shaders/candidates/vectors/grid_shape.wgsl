// The map from coordinates to cells. `candidates/vectors/grid.rs` computes the same, to the bit: the only
// float operations are a scaling by a power of two and a truncation, and both are exact.

// The id of a record that stands for no point. It sorts past the last cell.
const NO_POINT = 0xffffffffu;
// No record of a join lies farther out. A recorded frame's may, and then shares the last cell.
const EDGE = 262144.0;

struct Axis {
    origin: i32,
    @size(12) cells: u32,
}

struct Grid {
    axes: array<Axis, MOST_AXES>,
    indexed_axes: u32,
    side: u32,
    // Along the last axis a side has this many cells, and so as many either way are adjacent.
    slices: u32,
    // The block that the cell table indexes.
    len: u32,
    quads: u32,
    // The table opens with a directory: for each bucket of keys, the number of its first cell.
    // The non-empty cells follow as pairs of key and first point, and then a last one that ends all.
    bucket_shift: u32,
    directory_len: u32,
}

var<uniform> grid: Grid;

// Past either end of the axis the cells are mirrored, so neighbours stay neighbours.
fn cell_along(axis: u32, coordinate: f32) -> u32 {
    let offset = u32(abs(i32(clamp(coordinate, -EDGE, EDGE) * f32(TICKS)) - grid.axes[axis].origin));
    let cells = grid.axes[axis].cells;
    let slices = select(1u, grid.slices, axis + 1u == grid.indexed_axes);
    let cell = offset / ((grid.side + slices - 1u) / slices) % (2u * cells);
    return min(cell, 2u * cells - 1u - cell);
}

fn cell_entry(cell: u32) -> u32 {
    return grid.directory_len + 2u * cell;
}
