// Builds tables of segments, first step: each string's bucket in each table of a chunk.
//
// `pairing` has a quad for each of `counts.y` tables: its first entry, the place of its first string,
// and where in `pairing` the probe lies that gives a string's own key.

#include candidates/segment_chunk.wgsl
#include candidates/probes.wgsl

var<storage, read_write> keys: array<u32>;
var<storage, read_write> places: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at < chunk.entries {
        let entry = chunk.first_entry + at;
        let table = last_quad_up_to(entry);
        let place = table.y + entry - table.x;
        let probe = pairing[table.z];
        keys[at] = probe.x - chunk.first_word + key_of(place, table.z) % probe.y;
        places[at] = place;
    } else if at < chunk.sorted_len {
        keys[at] = chunk.words;
    }
    sign_off(invocation);
}
