// Some consecutive tables of segments, which are built by one sort. An entry's key in that sort is
// the place of its bucket among the words of their directories.

#include gpu/dispatch.wgsl

struct TableChunk {
    first_entry: u32,
    entries: u32,
    first_word: u32,
    words: u32,
    // The words of the block at which the directories and the entries of all tables start.
    directories_at: u32,
    entries_at: u32,
    // The sort is as long as the longest chunk.
    sorted_len: u32,
}

var<uniform> chunk: TableChunk;
