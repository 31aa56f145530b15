//! The overlap of two sorted sets on the host.

use fearless_simd::prelude::*;
use fearless_simd::u32x4;

use crate::data::records::Quad;

/// Pads a set's last quad.
pub const NO_TOKEN: u32 = u32::MAX;
/// From this ratio of sizes on, the larger set is searched and not walked.
const LOPSIDED: usize = 32;

/// The definition of the overlap.
pub fn overlap(a: &[u32], b: &[u32]) -> u32 {
    let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if a.len() * LOPSIDED < b.len() {
        return a.iter().filter(|token| b.binary_search(token).is_ok()).count() as u32;
    }
    let (mut i, mut j, mut shared) = (0, 0, 0);
    while let (Some(&x), Some(&y)) = (a.get(i), b.get(j)) {
        (i, j, shared) =
            (i + usize::from(x <= y), j + usize::from(y <= x), shared + u32::from(x == y));
    }
    shared
}

/// Compares a quad of each at a time, without a branch on the tokens. It may give up with any
/// overlap below the `needed` one.
#[inline(always)]
pub fn overlap_of_quads<S: Simd>(
    simd: S,
    [a, b]: [&[Quad]; 2],
    sizes: [u32; 2],
    needed: u32,
) -> u32 {
    if sizes[0].min(sizes[1]) as usize * LOPSIDED < sizes[0].max(sizes[1]) as usize {
        return overlap(
            &a.as_flattened()[..sizes[0] as usize],
            &b.as_flattened()[..sizes[1] as usize],
        );
    }
    let (mut i, mut j, mut shared) = (0, 0, 0);
    while let (Some(own), Some(other)) = (a.get(i), b.get(j))
        && shared + (sizes[0] - 4 * i as u32).min(sizes[1] - 4 * j as u32) >= needed
    {
        let tokens = u32x4::from_slice(simd, other);
        let equal = (tokens.simd_eq(own[0]) | tokens.simd_eq(own[1]))
            | (tokens.simd_eq(own[2]) | tokens.simd_eq(own[3]));
        shared += (equal & !tokens.simd_eq(NO_TOKEN)).to_bitmask().count_ones();
        (i, j) = (i + usize::from(own[3] <= other[3]), j + usize::from(other[3] <= own[3]));
    }
    shared
}
