// Writes a frame's report. It starts as zeros, so it says "unfinished" unless this kernel runs.
// If the driver drops the whole frame, the last report stays, and only its number tells.

#include candidates/frames/frame.wgsl
#include candidates/frames/sizes.wgsl
#include gpu/dispatch.wgsl

struct Report {
    finished: u32,
    skipped_points: u32,
    neighbor_capacity: u32,
    needed: array<u32, 2>,
    frame: array<u32, 2>,
}

var<storage> skipped: u32;
var<storage, read_write> report: Report;

@compute @workgroup_size(1)
fn main() {
    let finished = atomicLoad(&status.finished_groups) == sizes.expected_groups && atomicLoad(&status.cut_short) == 0u;
    let needed = array(atomicLoad(&status.matches[0]), atomicLoad(&status.matches[1]));
    report = Report(u32(finished), skipped, sizes.neighbor_capacity, needed, array(frame.number.x, frame.number.y));
}
