// Scan, first step: the total of each span.

#include gpu/scan_span.wgsl

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let group = group_number(invocation);
    var sum = 0u;
    for (var at = invocation.lane; at < sizes.span; at += GROUP_SIZE) {
        sum += value_at(group * sizes.span + at);
    }
    let total = group_scan(invocation.lane, sum).total;
    if invocation.lane == 0u {
        totals[group] = total;
    }
    sign_off(invocation);
}
