// What a batch works on and writes, and how much room it has.

// A tile of queries, against candidates `skip` to `skip + take` of each.
struct Item {
    tile: u32,
    skip: u32,
    take: u32,
}

// Some matches of one left item: `len` right ids, from `start` on in the batch's ids.
struct Run {
    left_id: u32,
    start: u32,
    len: u32,
}

// The candidates from `first` on that a tile filter let through for one query, a bit each.
// Both are places in their blocks.
struct Survivors {
    query: u32,
    first: u32,
    bits: u32,
}

// Which candidates are left out by id.
const KEEP_OTHERS = 1u;
const KEEP_GREATER = 2u;

struct Batch {
    id_capacity: u32,
    doubt_capacity: u32,
    // And as many survivors.
    run_capacity: u32,
    keep: u32,
    item_count: u32,
    // Known once the batch has run.
    run_count: u32,
}

var<uniform> batch: Batch;
