// A candidate for a query's nearest, and what rounding leaves open about its rank.

#include measures/norms.wgsl

// The id of no point. It comes after all others.
const NOBODY = 0xffffffffu;
// In place of a run's start: a later round has to answer the query.
const UNSETTLED = 0xffffffffu;

struct Entry {
    sum: f32,
    id: u32,
}

struct Rounding {
    // Bounds the relative error of a length.
    growth: f32,
    // Sums below this are exact.
    exact_below: f32,
}

fn is_before(a: Entry, b: Entry) -> bool {
    return (a.sum < b.sum) | ((a.sum == b.sum) & (a.id < b.id));
}

// No point at a sum of `sum` lies farther than this from a query whose thresholds have that `error`.
fn farthest(sum: f32, rounding: Rounding, error: f32) -> f32 {
    return length_at(sum) * rounding.growth + 2.0 * error;
}

// The last entry that may be as near as `entry` by the definition.
fn last_rival(entry: Entry, rounding: Rounding, error: f32) -> Entry {
    if entry.sum < rounding.exact_below {
        return entry;
    }
    return Entry(sum_at(farthest(entry.sum, rounding, error) * rounding.growth), NOBODY - 1u);
}
