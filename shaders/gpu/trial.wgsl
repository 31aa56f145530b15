// A stand-in for the kernels of a join, to time a device by. Like them, it loads from a buffer, shares
// that through workgroup memory, and multiplies.

#include gpu/dispatch.wgsl

var<storage> values: array<vec4f>;
var<workgroup> loaded: array<vec4f, GROUP_SIZE>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    var sums = vec4f();
    for (var turn = 0u; turn < TURNS; turn++) {
        let own = values[(thread_number(invocation) + turn * GROUP_SIZE) % arrayLength(&values)];
        loaded[invocation.lane] = own;
        workgroupBarrier();
        #for i 8
        sums = sums * own + loaded[(invocation.lane + $iu + 1u) % GROUP_SIZE];
        #endfor
        workgroupBarrier();
    }
    // The values are zeros. The compiler cannot know that, and so has to keep the sums.
    sign_off_unless(invocation, any(sums != vec4f()) || loops_ran_out());
}
