// The scan's input: each workgroup owns one span of the values.

#include gpu/dispatch.wgsl
#include gpu/group_scan.wgsl

struct ScanSizes {
    len: u32,
    span: u32,
}

var<uniform> sizes: ScanSizes;
var<storage, read_write> values: array<u32>;
var<storage, read_write> totals: array<u32>;

fn value_at(at: u32) -> u32 {
    if at < sizes.len {
        return values[at];
    }
    return 0u;
}
