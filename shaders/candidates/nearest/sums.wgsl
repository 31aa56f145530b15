// Ends a batch whose runs have room for sums: takes the definition's sum for each id of each run.
//
// A team shares a run. The terms are products under PRODUCTS, squared differences under SQUARES, and
// otherwise the differences' magnitudes.

#include gpu/dispatch.wgsl
#include exec/batch.wgsl
#include measures/binary64.wgsl

struct Summing {
    team: u32,
    // The length of a row, padded with zeros to an even number. They leave a sum as it is.
    quads: u32,
}

var<uniform> summing: Summing;
// The rows of both blocks as the caller gave them, in f32, and each id's place among those.
var<storage> left_rows: array<vec4u>;
var<storage> right_rows: array<vec4u>;
var<storage> left_places: array<u32>;
var<storage> right_places: array<u32>;
var<storage> runs: array<Run>;
var<storage, read_write> ids: array<u32>;

fn term(own: u32, other: u32) -> Wide {
    #if PRODUCTS
    return exact_product(widened(own), widened(other));
    #else
    let difference = added(widened(own), widened(other ^ 0x80000000u));
    #if SQUARES
    return squared(difference);
    #else
    return absolute(difference);
    #endif
    #endif
}

fn defined_sum(left_id: u32, right_id: u32) -> Wide {
    let own_start = left_places[left_id] * summing.quads;
    let other_start = right_places[right_id] * summing.quads;
    var sum = WIDE_ZERO;
    // Two quads are the least that comes from memory at once.
    for (var done = 0u; done < summing.quads; done += 2u) {
        var own = array(left_rows[own_start + done], left_rows[own_start + done + 1u]);
        var other = array(right_rows[other_start + done], right_rows[other_start + done + 1u]);
        #loop a 8
        sum = added(sum, term(own[$au / 4u][$au % 4u], other[$au / 4u][$au % 4u]));
        #endfor
    }
    return sum;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let number = thread_number(invocation) / summing.team;
    let member = thread_number(invocation) % summing.team;
    // A batch that has overflowed will be run again.
    if number < atomicLoad(&status.runs) && atomicLoad(&status.matches[0]) <= batch.id_capacity {
        let run = runs[number];
        for (var at = member; at < run.len; at += summing.team) {
            let bits = bits_of(defined_sum(run.left_id, ids[run.start + at]));
            ids[run.start + run.len + 2u * at] = bits.x;
            ids[run.start + run.len + 2u * at + 1u] = bits.y;
        }
        if member == 0u {
            atomicAdd(&status.refinements, run.len);
        }
    }
    sign_off(invocation);
}
