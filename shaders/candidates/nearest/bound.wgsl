// What a query's rounds of tiles hand on to each other.

// In `pending`: the query has lost a candidate for want of room, and is left to the host.
const LOST = 1u << 31u;

struct Bound {
    // As the `reach` of a radius join's filter.
    reach: f32,
    worst_sum: f32,
    worst_id: u32,
    pending: atomic<u32>,
}

var<storage, read_write> bounds: array<Bound>;
