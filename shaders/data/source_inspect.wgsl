// Finds the first row that is not finite, the largest magnitude and the finest bit in use.
// Each is kept as a maximum, from zero.

#include data/source.wgsl

struct Facts {
    inverted_bad_row: atomic<u32>,
    largest_bits: atomic<u32>,
    // FINEST_BIAS less the power of two of the lowest bit that any value has set.
    fineness: atomic<u32>,
}

var<storage, read_write> facts: Facts;

var<workgroup> group_largest: atomic<u32>;
var<workgroup> group_fineness: atomic<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    if invocation.lane == 0u {
        atomicStore(&group_largest, 0u);
        atomicStore(&group_fineness, 0u);
    }
    workgroupBarrier();
    var largest = 0u;
    var fineness = 0u;
    for (var turn = 0u; turn < PER_THREAD; turn++) {
        let at = (group_number(invocation) * PER_THREAD + turn) * GROUP_SIZE + invocation.lane;
        let row = at / source.dimensions;
        if row < source.len {
            let magnitude = source_word(row, at % source.dimensions) & ~SIGN;
            if magnitude >= INFINITE {
                atomicMax(&facts.inverted_bad_row, ~row);
            } else if magnitude != 0u {
                largest = max(largest, magnitude);
                let lowest_bit = max(magnitude >> 23u, 1u) + firstTrailingBit(magnitude | (1u << 23u));
                fineness = max(fineness, FINEST_BIAS + 150u - lowest_bit);
            }
        }
    }
    atomicMax(&group_largest, largest);
    atomicMax(&group_fineness, fineness);
    workgroupBarrier();
    if invocation.lane == 0u {
        atomicMax(&facts.largest_bits, atomicLoad(&group_largest));
        atomicMax(&facts.fineness, atomicLoad(&group_fineness));
    }
    sign_off(invocation);
}
