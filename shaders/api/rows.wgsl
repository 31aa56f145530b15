// For callers' shaders: reads rows of neighbours, of a join or of a RECORDED frame.

#if RECORDED
#include candidates/frames/frame.wgsl

var<storage> spans: array<vec2u>;

fn simjoin_row_count() -> u32 {
    return frame.point_count;
}

fn stored_span(row: u32) -> vec2u {
    return spans[row];
}
#else
struct RowCount {
    rows: u32,
}

var<uniform> extent: RowCount;
var<storage> offsets: array<u32>;

fn simjoin_row_count() -> u32 {
    return extent.rows;
}

fn stored_span(row: u32) -> vec2u {
    return vec2u(offsets[row], offsets[row + 1u] - offsets[row]);
}
#endif

var<storage> row_ids: array<u32>;

const CUT_SHORT = 1u << 31u;

fn span_of(row: u32) -> vec2u {
    if row < simjoin_row_count() {
        return stored_span(row);
    }
    return vec2u();
}

fn simjoin_neighbor_count(row: u32) -> u32 {
    return span_of(row).y & ~CUT_SHORT;
}

fn simjoin_neighbor(row: u32, number: u32) -> u32 {
    return row_ids[span_of(row).x + number];
}

fn simjoin_row_is_short(row: u32) -> bool {
    return (span_of(row).y & CUT_SHORT) != 0u;
}
