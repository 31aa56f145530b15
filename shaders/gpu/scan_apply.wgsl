// Scan, second step: each span is scanned from the total of the spans before it.

#include gpu/scan_span.wgsl

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let group = group_number(invocation);
    var earlier = 0u;
    for (var other = invocation.lane; other < group; other += GROUP_SIZE) {
        earlier += totals[other];
    }
    var carry = group_scan(invocation.lane, earlier).total;

    for (var done = 0u; done < sizes.span; done += GROUP_SIZE * PER_THREAD) {
        let first = group * sizes.span + done + invocation.lane * PER_THREAD;
        var own = 0u;
        #for i PER_THREAD
        let before_$i = own;
        own += value_at(first + $iu);
        #endfor
        let scanned = group_scan(invocation.lane, own);
        #for i PER_THREAD
        if first + $iu < sizes.len {
            values[first + $iu] = carry + scanned.before + before_$i;
        }
        #endfor
        carry += scanned.total;
    }
    sign_off(invocation);
}
