// For building an index: the distance from each of `counts.x` items to each of `counts.y` others.

#include data/records.wgsl
#include gpu/dispatch.wgsl

// Those items' places, and then the others'.
var<storage> places: array<u32>;
var<storage, read_write> distances: array<f32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let number = thread_number(invocation);
    let row = number / packed.counts.y;
    if row < packed.counts.x {
        distances[number] = distance_between(places[row], places[packed.counts.x + number % packed.counts.y], 1e30);
    }
    sign_off(invocation);
}
