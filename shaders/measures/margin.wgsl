// Two thresholds on a sum of differences in f32.
// docs/exactness.md proves them, and `measures/common/margin.rs` derives the coefficients.

#include measures/norms.wgsl

struct Margin {
    outer: f32,
    inner: f32,
    slope: f32,
    base: f32,
    // The one threshold where the arithmetic is exact; otherwise negative.
    exact: f32,
    // Beyond this, a coordinate or a neighbour's may have been folded.
    interior: f32,
}

struct Thresholds {
    // A sum above this is surely out.
    possible: f32,
    // A sum up to this is surely in.
    sure: f32,
    // What rounding the records can do to a distance from this query.
    error: f32,
}

fn thresholds_at(margin: Margin, error: f32) -> Thresholds {
    if margin.exact >= 0.0 {
        return Thresholds(margin.exact, margin.exact, error);
    }
    let inner = margin.inner - error;
    return Thresholds(sum_at(margin.outer + error), select(-1.0, sum_at(inner), inner > margin.base), error);
}

// `size` is the query's own sum.
fn thresholds_for(margin: Margin, size: f32, largest: f32) -> Thresholds {
    var thresholds = thresholds_at(margin, margin.slope * length_at(1.0 + size) + margin.base);
    if largest > margin.interior {
        thresholds.sure = -1.0;
    }
    return thresholds;
}
