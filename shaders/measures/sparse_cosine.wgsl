// The cosine of two sparse vectors. The twin of `sparse.rs`.
//
// A record's head is its id, its number of entries, and where its tail starts. For each four entries,
// the tail has a quad of columns, in order, and a quad of weights that give the row the length 1.

#include data/records.wgsl

struct CosineLimit {
    // The least cosine, rounded.
    about: f32,
    // Only the host reads these: the id from which a tie fails, and the bits of the least cosine.
    tie: u32,
    least: vec2u,
}

struct CosineUniform {
    limit: CosineLimit,
    // Set if `pairing` starts with a limit for each query.
    @size(16) has_own_limits: u32,
}

var<uniform> measure: CosineUniform;

fn least_cosine(a: u32) -> f32 {
    if measure.has_own_limits == 0u {
        return measure.limit.about;
    }
    return bitcast<f32>(pairing[a].x);
}

// Merges a quad of each row at a time.
fn verdict_on(a: u32, b: u32) -> u32 {
    let own = left[a];
    let other = right[b];
    let ends = vec2u(own.z, other.z) + 2u * ((vec2u(own.y, other.y) + 3u) / 4u);
    if own.y / 4u + other.y / 4u > MOST_STEPS {
        return DOUBTFUL;
    }
    var at = vec2u(own.z, other.z);
    var sums = vec4f();
    var shares_a_column = false;
    while all(at < ends) {
        let own_columns = left[at.x];
        let columns = right[at.y];
        let weights = left[at.x + 1u];
        var facing = vec4u();
        var is_shared = vec4<bool>();
#for i 4
        facing |= select(vec4u(), vec4u(weights[$i]), columns == vec4u(own_columns[$i]));
        is_shared |= columns == vec4u(own_columns[$i]);
#endfor
        if any(is_shared & (columns != vec4u(NO_COLUMN))) {
            shares_a_column = true;
            sums += bitcast<vec4f>(facing) * bitcast<vec4f>(right[at.y + 1u]);
        }
        at += 2u * vec2u(u32(own_columns.w <= columns.w), u32(columns.w <= own_columns.w));
    }
    let excess = sums.x + sums.y + sums.z + sums.w - least_cosine(a);
    let margin = f32(min(own.y, other.y) + 16u) / 4194304.0;
    if !shares_a_column || excess < -margin {
        return OUT;
    }
    return select(DOUBTFUL, SURE, excess > margin);
}
