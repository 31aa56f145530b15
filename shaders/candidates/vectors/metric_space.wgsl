// A norm on packed records. A head is the id, the record's own sum, nothing, and its largest
// magnitude; the columns are the coordinates.

#include measures/margin.wgsl
#include data/records.wgsl

struct VectorMeasure {
    @size(32) margin: Margin,
    @size(16) columns: u32,
}

var<uniform> measure: VectorMeasure;

// Perhaps only as much of the sum as passes `most`.
fn sum_between(a: u32, b: u32, most: f32) -> f32 {
    var sum = 0.0;
    let last = measure.columns - 1u;
    // Four loads at a time, so that their latencies overlap.
    for (var done = 0u; done <= last && sum <= most; done += 4u) {
        #for q 4
        if done + $qu <= last {
            sum = add_all(sum, bitcast<vec4f>(left_quad(a, done + $qu)) - bitcast<vec4f>(right_quad(b, done + $qu)));
        }
        #endfor
    }
    return sum;
}

fn distance_between(a: u32, b: u32, most: f32) -> f32 {
    return length_at(max(sum_between(a, b, 1e38), 1e-30));
}

fn thresholds_of(a: u32) -> Thresholds {
    return thresholds_for(measure.margin, bitcast<f32>(left[a].y), bitcast<f32>(left[a].w));
}

fn reach_of(a: u32) -> f32 {
    return measure.margin.outer + thresholds_of(a).error;
}

fn verdict_on(a: u32, b: u32) -> u32 {
    let thresholds = thresholds_of(a);
    let sum = sum_between(a, b, thresholds.possible);
    return select(select(OUT, DOUBTFUL, sum <= thresholds.possible), SURE, sum <= thresholds.sure);
}
