// Builds tables of segments, last step: writes the sorted entries of a chunk, and its directories.

#include candidates/segment_chunk.wgsl

var<storage> keys: array<u32>;
var<storage> places: array<u32>;
// The records, each of whose heads ends with a folded signature; and then the tables.
var<storage, read_write> block: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    if at < chunk.entries {
        let word = chunk.entries_at + 2u * (chunk.first_entry + at);
        let place = places[at];
        let signature = block[4u * place + 3u];
        block[word] = place;
        block[word + 1u] = signature;
    }
    if at < chunk.words {
        var low = 0u;
        var high = chunk.entries;
        while low < high {
            let middle = low + (high - low) / 2u;
            if keys[middle] < at {
                low = middle + 1u;
            } else {
                high = middle;
            }
        }
        block[chunk.directories_at + chunk.first_word + at] = chunk.first_entry + low;
    }
    sign_off(invocation);
}
