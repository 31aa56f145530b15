//! The shader files, compiled into the crate.

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../shaders/", $path))),)*]
    };
}

pub const SOURCES: &[(&str, &str)] = embed![
    "frames/around.wgsl",
    "frames/decode.wgsl",
    "frames/frame.wgsl",
    "frames/lists.wgsl",
    "frames/pack.wgsl",
    "frames/report.wgsl",
    "frames/scale.wgsl",
    "frames/sizes.wgsl",
    "measures/margin.wgsl",
    "measures/norms.wgsl",
    "nearest/bound.wgsl",
    "nearest/curve.wgsl",
    "nearest/emit.wgsl",
    "nearest/grid_walk.wgsl",
    "nearest/list.wgsl",
    "nearest/place_rows.wgsl",
    "nearest/sizes.wgsl",
    "nearest/tile_merge.wgsl",
    "nearest/tile_refine.wgsl",
    "nearest/tree_boxes.wgsl",
    "nearest/tree_keys.wgsl",
    "nearest/tree_walk.wgsl",
    "primitives/radix_count.wgsl",
    "primitives/radix_scatter.wgsl",
    "primitives/radix_tile.wgsl",
    "primitives/scan_apply.wgsl",
    "primitives/scan_reduce.wgsl",
    "primitives/scan_span.wgsl",
    "public/rows.wgsl",
    "public/visit.wgsl",
    "shared/dispatch.wgsl",
    "shared/group_scan.wgsl",
    "sinks/batch.wgsl",
    "sinks/find_unsorted.wgsl",
    "sinks/items.wgsl",
    "sinks/place_runs.wgsl",
    "sinks/reserve.wgsl",
    "sinks/runs.wgsl",
    "sinks/sort_rows.wgsl",
    "sinks/sort_runs.wgsl",
    "vectors/grid_cells.wgsl",
    "vectors/grid_cost.wgsl",
    "vectors/grid_directory.wgsl",
    "vectors/grid_gather.wgsl",
    "vectors/grid_heads.wgsl",
    "vectors/grid_join.wgsl",
    "vectors/grid_keys.wgsl",
    "vectors/grid_lookup.wgsl",
    "vectors/grid_query.wgsl",
    "vectors/grid_shape.wgsl",
    "vectors/records.wgsl",
    "vectors/refine.wgsl",
    "vectors/source.wgsl",
    "vectors/source_gather.wgsl",
    "vectors/source_inspect.wgsl",
    "vectors/source_pack.wgsl",
    "vectors/tile.wgsl",
    "vectors/tile_f32.wgsl",
    "vectors/tile_matrices.wgsl",
];

pub fn source(path: &str) -> &'static str {
    let found = SOURCES.iter().find(|(known, _)| *known == path);
    found.unwrap_or_else(|| panic!("no shader is called {path}")).1
}
