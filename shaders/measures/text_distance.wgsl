// What the edit distances on text share.
//
// The measure defines `short_distance(a, b, lens)`, for strings of one chunk, and
// `banded_distance(a, b, lens, band, most)`, which is exact up to `most` and otherwise above it. `band`
// is how far a path of `most` edits strays to the left and to the right of the main diagonal.

#include measures/edit_limit.wgsl

// Chunks of the band that one block of rows hands to the next.
const CARRIED = 16u;

fn distance_between(a: u32, b: u32, most_wanted: f32) -> f32 {
    let lens = vec2u(left[a].y, right[b].y);
    let longer = max(lens.x, lens.y);
    let gap = longer - min(lens.x, lens.y);
    let most = u32(min(most_wanted, f32(scale_of(lens))));
    if gap > most || gap == longer {
        return f32(gap);
    }
    // The band serves short strings too, and FXC has no time for both.
    #if !FXC
    if longer <= 32u {
        return f32(short_distance(a, b, lens));
    }
    #endif
    let band = vec2u(longer - lens.x, longer - lens.y) + (most - gap) / 2u;
    let width = min(band.x + band.y + 32u, lens.x);
    if (lens.y > 32u && width > 32u * (CARRIED - 2u)) || width > MOST_STEPS / ((lens.y + 31u) / 32u) {
        return UNKNOWN;
    }
    return f32(min(banded_distance(a, b, lens, band, most), most + 1u));
}

// An edit that changes the length changes one feature, and any other at most BITS_PER_EDIT.
fn most_differing_bits(a: u32, shortest: u32, longest: u32) -> i32 {
    let len = left[a].y;
    let most = about_most_edits(limit_of(a), scale_of(vec2u(len, longest)));
    let gap = max(len, shortest) - min(len, longest);
    return select(i32(BITS_PER_EDIT * most - (BITS_PER_EDIT - 1u) * gap), -1, gap > most);
}
