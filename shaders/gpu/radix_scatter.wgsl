// Radix sort, last step: each tile is ranked in workgroup memory, then written in runs.
// A thread ranks consecutive entries and the threads are taken in order, so ties keep their order.

#include gpu/radix_tile.wgsl
#include gpu/group_scan.wgsl

var<storage> values: array<u32>;
var<storage, read_write> sorted_keys: array<u32>;
var<storage, read_write> sorted_values: array<u32>;

// By digit, then by thread.
var<workgroup> ranks: array<u32, DIGITS * GROUP_SIZE>;
// The entry that belongs at each rank of the tile.
var<workgroup> ranked: array<u32, TILE>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let tile = group_number(invocation);
    let lane = invocation.lane;
    let first = tile * TILE + lane * PER_THREAD;

    #for d DIGITS
    ranks[$du * GROUP_SIZE + lane] = 0u;
    #endfor
    #for i PER_THREAD
    // Entries past the end rank last.
    var counter_$i = (DIGITS - 1u) * GROUP_SIZE + lane;
    if first + $iu < sorting.len {
        counter_$i = digit_of(keys[first + $iu]) * GROUP_SIZE + lane;
    }
    let earlier_$i = ranks[counter_$i];
    ranks[counter_$i] = earlier_$i + 1u;
    #endfor
    workgroupBarrier();

    var own = 0u;
    #for d DIGITS
    let before_$d = own;
    own += ranks[lane * DIGITS + $du];
    #endfor
    let base = group_scan(lane, own).before;
    #for d DIGITS
    ranks[lane * DIGITS + $du] = base + before_$d;
    #endfor
    workgroupBarrier();

    #for i PER_THREAD
    ranked[ranks[counter_$i] + earlier_$i] = first + $iu;
    #endfor
    workgroupBarrier();

    for (var rank = lane; rank < TILE; rank += GROUP_SIZE) {
        let entry = ranked[rank];
        if entry < sorting.len {
            let key = keys[entry];
            let digit = digit_of(key);
            let place = counts[digit * sorting.tiles + tile] + rank - ranks[digit * GROUP_SIZE];
            sorted_keys[place] = key;
            sorted_values[place] = values[entry];
        }
    }
    sign_off(invocation);
}
