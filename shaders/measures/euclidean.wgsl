// The Euclidean filter: two thresholds on a squared distance that was summed in f32.
// docs/design.md proves them, and `vectors/margin.rs` derives the coefficients.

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
}

fn thresholds_for(margin: Margin, squared_norm: f32, largest: f32) -> Thresholds {
    let error = margin.slope * sqrt(1.0 + squared_norm) + margin.base;
    let outer = margin.outer + error;
    let inner = margin.inner - error;
    var thresholds = Thresholds(outer * outer, select(-1.0, inner * inner, inner > margin.base));
    if margin.exact >= 0.0 {
        thresholds = Thresholds(margin.exact, margin.exact);
    }
    if largest > margin.interior {
        thresholds.sure = -1.0;
    }
    return thresholds;
}
