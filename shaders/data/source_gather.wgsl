// Copies rows out for the host, a thread for each coordinate: a range of them, or those LISTED.

#include data/source.wgsl

#if LISTED
var<storage> listed: array<u32>;
#endif
var<storage, read_write> gathered: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn main(invocation: Invocation) {
    let at = thread_number(invocation);
    let number = at / source.dimensions;
    if number < source.len {
        #if LISTED
        let row = listed[number];
        #else
        let row = source.first_row + number;
        #endif
        gathered[at] = source_word(row, at % source.dimensions);
    }
    sign_off(invocation);
}
