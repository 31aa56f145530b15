// Makes records of a range of rows, a thread for each word. The host has checked that the frame
// only scales them by a power of two, which is exact.

#include data/source.wgsl

// The source axis of each coordinate of a record.
var<storage> axes: array<u32>;
var<storage, read_write> records: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    let words = (source.dimensions / 4u + 1u) * 4u;
    let word = at % words;
    if at / words < source.len {
        let row = source.first_row + at / words;
        if word < source.dimensions {
            records[at] = bitcast<u32>(bitcast<f32>(source_word(row, axes[word])) * source.scale);
        } else {
            records[at] = select(0u, row, word == words - 1u);
        }
    }
    sign_off(invocation);
}
