// How many edits, or differing bits, a pair may have. The twin of `edit_limit.rs`.
//
// A record's head is its id, its length, and where its tail starts. The measure defines
// `distance_between(a, b, most)`, and `scale_of(lens)`, by which its distance is normalised.

#include data/records.wgsl

struct EditLimit {
    edits: u32,
    // The edits are so many for this much of the scale; or, at 0, for any length.
    per: u32,
    // A pair exactly at the limit matches only below this id.
    tie: u32,
    // A little more than edits ÷ per.
    slope: f32,
}

struct EditUniform {
    limit: EditLimit,
    // Set if `pairing` starts with a limit for each query.
    has_own_limits: u32,
    // Where in those the candidates' own limits start, if either end may accept a pair.
    first_right_limit: u32,
    @size(8) columns: u32,
}

var<uniform> measure: EditUniform;

fn limit_of(a: u32) -> EditLimit {
    if measure.has_own_limits == 0u {
        return measure.limit;
    }
    let own = pairing[a];
    return EditLimit(own.x, own.y, own.z, bitcast<f32>(own.w));
}

// The most edits of a pair whose scale is `len`, or perhaps one more.
fn about_most_edits(limit: EditLimit, len: u32) -> u32 {
    return select(u32(f32(len) * limit.slope), limit.edits, limit.per == 0u);
}

// For a match with this id, in a pair whose scale is `len`.
fn most_edits_under(limit: EditLimit, len: u32, id: u32) -> i32 {
    let most = about_most_edits(limit, len);
    // Both products may wrap, and their difference is too small to.
    var rest = select(bitcast<i32>(limit.edits * len - most * limit.per), 0, limit.per == 0u);
    let is_one_more = rest < 0;
    rest += select(0, i32(limit.per), is_one_more);
    return i32(most) - i32(is_one_more) - i32(rest == 0 && id >= limit.tie);
}

// The result is negative if no number of edits will do.
fn most_edits(a: u32, b: u32) -> i32 {
    let len = max(scale_of(vec2u(left[a].y, right[b].y)), 1u);
    let most = most_edits_under(limit_of(a), len, right[b].x);
    if measure.first_right_limit == 0xffffffffu {
        return most;
    }
    return max(most, most_edits_under(limit_of(measure.first_right_limit + b), len, left[a].x));
}

fn reach_of(a: u32) -> f32 {
    return f32(limit_of(a).edits);
}

fn verdict_on(a: u32, b: u32) -> u32 {
    let most = most_edits(a, b);
    if most < 0 {
        return OUT;
    }
    let distance = distance_between(a, b, f32(most));
    return select(select(OUT, SURE, distance <= f32(most)), DOUBTFUL, distance == UNKNOWN);
}
