// Makes a record of each point, and of each place that no usable point fills.

#include gpu/dispatch.wgsl
#include candidates/frames/scale.wgsl
#include candidates/frames/sizes.wgsl
#include candidates/vectors/grid_shape.wgsl

var<storage> source_words: array<u32>;
var<storage, read_write> records: array<vec4u>;
var<storage, read_write> skipped: atomic<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let id = thread_number(invocation);
    var record = vec4u(0u, 0u, 0u, NO_POINT);
    if id < frame.point_count {
        var bits = vec3u();
        #for a AXES
        bits[$a] = source_words[frame.offset + id * frame.stride + $au];
        #endfor
        if is_usable(bits) {
            record = vec4u(bitcast<vec3u>(scaled(bits)), id);
        } else {
            atomicAdd(&skipped, 1u);
        }
    }
    if id < sizes.point_capacity {
        records[id] = record;
    }
    sign_off(invocation);
}
