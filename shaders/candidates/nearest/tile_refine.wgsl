// After a round's filter: compares each survivor on every axis, and sets aside for its query those
// that beat the query's worst entry.

#include candidates/nearest/bound.wgsl
#include candidates/nearest/sizes.wgsl
#include exec/items.wgsl
#include candidates/vectors/records.wgsl

var<storage> survivors: array<Survivors>;
// A slot's pending entries follow its heap.
var<storage, read_write> heaps: array<vec2u>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    if thread_number(invocation) < min(atomicLoad(&status.survivors), batch.item_count * nearest.survivors_an_item) {
        let own = survivors[thread_number(invocation)];
        let slot = own.query;
        let item = items[slot / nearest.slots_an_item];
        select_query(item.tile * GROUP_SIZE + item.skip + slot % nearest.slots_an_item);
        hold_query();
        thresholds.possible = bounds[slot].worst_sum;
        for (var rest = own.bits; rest != 0u; rest &= rest - 1u) {
            let at = own.first + firstTrailingBit(rest);
            let sum = sum_to(at);
            if sum < thresholds.possible || (sum == thresholds.possible && right_id(at) < bounds[slot].worst_id) {
                let place = atomicAdd(&bounds[slot].pending, 1u);
                if place < nearest.pending_capacity {
                    heaps[(nearest.kept + place) * nearest.slots + slot] = vec2u(bitcast<u32>(sum), right_id(at));
                }
            }
        }
    }
    sign_off(invocation);
}
