// Counts each point's neighbours or, once the counts are scanned, FILLs its row.
//
// The count uses a slightly wider threshold, so a row has room however the two kernels round.

#include gpu/dispatch.wgsl
#include gpu/group_scan.wgsl
#include candidates/frames/around.wgsl
#include candidates/frames/sizes.wgsl

var<storage, read_write> starts: array<u32>;
#if FILL
// The start of each row, and its length with the top bit set if it was cut short.
var<storage, read_write> spans: array<vec2u>;
var<storage, read_write> row_ids: array<u32>;

var<workgroup> total_wrapped: u32;
#endif

// Returns the number of neighbours, and writes as many as there is room for.
fn walk(own: vec4u, threshold: f32, start: u32, room: u32) -> u32 {
    var found = 0u;
    var candidates = 0u;
    for (var images = select(images_of(position_of(own)), 0u, own.w == NO_POINT); images != 0u; images &= images - 1u) {
        let shift = shift_of(firstTrailingBit(images));
        let centre = position_of(own) + shift;
        let cell = cell_of(centre);
        for (var row = loop_start(); row < ROWS; row++) {
            let range = row_points(cell, row);
            candidates += range.y - range.x;
            if candidates > sizes.candidate_limit {
                atomicStore(&status.cut_short, 1u);
                return found;
            }
            for (var at = range.x; at < range.y; at++) {
                let other = sorted_records[at];
                let difference = position_of(other) - centre;
                if dot(difference, difference) <= threshold && other.w != own.w
                    && (frame.reach == 0.0 || is_nearest_image(position_of(own), shift, position_of(other))) {
                    #if FILL
                    if found < room {
                        row_ids[start + found] = other.w;
                    }
                    #endif
                    found++;
                }
            }
        }
    }
    return found;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    var own = vec4u(0u, 0u, 0u, NO_POINT);
    if thread_number(invocation) < sizes.point_capacity {
        own = sorted_records[thread_number(invocation)];
    }
    #if FILL
    if invocation.lane == 0u {
        total_wrapped = atomicLoad(&status.matches[1]);
    }
    // Past 32 bits the scanned starts mean nothing, and no row gets room.
    let capacity = select(sizes.neighbor_capacity, 0u, workgroupUniformLoad(&total_wrapped) != 0u);
    if own.w != NO_POINT {
        let start = min(starts[own.w], capacity);
        let room = clamp(starts[own.w + 1u], start, capacity) - start;
        let found = walk(own, frame.threshold, start, room);
        spans[own.w] = vec2u(start, min(found, room) | select(0u, 1u << 31u, found > room));
    }
    #else
    let found = walk(own, frame.threshold * 1.000002, 0u, 0u);
    if own.w != NO_POINT {
        starts[own.w] = found;
    }
    // A workgroup's sum can pass 32 bits, so the top bytes are added apart.
    let low = group_scan(invocation.lane, found & 0xffffffu).total;
    let top = group_scan(invocation.lane, found >> 24u).total;
    if invocation.lane == 0u {
        let sum = low + (top << 24u);
        let total = atomicAdd(&status.matches[0], sum) + sum;
        let carries = (top >> 8u) + u32(sum < low) + u32(total < sum);
        if carries > 0u {
            atomicAdd(&status.matches[1], carries);
        }
    }
    #endif
    sign_off(invocation);
}
