//! The shader files, compiled into the crate.

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../shaders/", $path))),)*]
    };
}

const SOURCES: &[(&str, &str)] = embed![
    "measures/euclidean.wgsl",
    "primitives/radix_count.wgsl",
    "primitives/radix_scatter.wgsl",
    "primitives/radix_tile.wgsl",
    "primitives/scan_apply.wgsl",
    "primitives/scan_reduce.wgsl",
    "primitives/scan_span.wgsl",
    "shared/dispatch.wgsl",
    "shared/group_scan.wgsl",
    "sinks/batch.wgsl",
    "sinks/runs.wgsl",
    "sinks/sort_runs.wgsl",
    "vectors/grid_cells.wgsl",
    "vectors/grid_cost.wgsl",
    "vectors/grid_directory.wgsl",
    "vectors/grid_gather.wgsl",
    "vectors/grid_heads.wgsl",
    "vectors/grid_join.wgsl",
    "vectors/grid_keys.wgsl",
    "vectors/grid_lookup.wgsl",
    "vectors/grid_shape.wgsl",
    "vectors/nested_loop.wgsl",
    "vectors/records.wgsl",
];

pub fn source(path: &str) -> &'static str {
    let found = SOURCES.iter().find(|(known, _)| *known == path);
    found.unwrap_or_else(|| panic!("no shader is called {path}")).1
}
