// What stays the same in every recorded frame.

struct FrameSizes {
    point_capacity: u32,
    neighbor_capacity: u32,
    candidate_limit: u32,
    // Those of every dispatch before the report's.
    expected_groups: u32,
}

var<uniform> sizes: FrameSizes;
