// Between rounds of tiles: each query takes in what is pending, and tightens its filter's reach.
// It also runs before the FIRST round, and after the LAST, when it hands the lists over.

#include candidates/nearest/bound.wgsl
#include candidates/nearest/emit.wgsl

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    begin_query(item_of(invocation), invocation.lane);
    slot = group_number(invocation) * nearest.slots_an_item + invocation.lane;
    var is_lost = false;
    if has_query {
        #if FIRST
        start_list(slot, thresholds.possible);
        #else
        worst = entry_in(slot, 0u);
        let count = atomicLoad(&bounds[slot].pending);
        is_lost = count > nearest.pending_capacity;
        for (var at = 0u; at < count && !is_lost; at++) {
            let entry = entry_in(slot, nearest.kept + at);
            if entry.id != left_out {
                consider(entry);
            }
        }
        #endif
        is_lost |= loops_ran_out();
        let length = select(farthest(worst.sum), 0.0, is_lost);
        let by_products = nearest.product_scale > 0.0;
        bounds[slot].reach = length * select(nearest.growth, length * nearest.product_scale, by_products);
        bounds[slot].worst_sum = select(worst.sum, -1.0, is_lost);
        bounds[slot].worst_id = worst.id;
        atomicStore(&bounds[slot].pending, select(0u, LOST, is_lost));
    }
    if thread_number(invocation) == 0u {
        atomicStore(&status.survivors, 0u);
    }
    #if LAST
    emit(invocation, is_lost);
    #else
    sign_off_unless(invocation, false);
    #endif
}
