//! Text in bit planes, as `strings/levenshtein.wgsl` describes it, and the host's kernel for it.

use fearless_simd::prelude::*;

use crate::packed::{Quad, Records};

/// Characters in a chunk.
pub const CHUNK: usize = 32;
/// Enough for a code for every scalar value.
const MOST_PLANES: usize = 24;
const MOST_LANES: usize = 16;
pub const PLANE_FACTORS: Quad = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d, 0x27d4_eb2f];
pub const QUAD_FACTOR: u32 = 0x1656_67b1;

/// Writes up to a chunk of `codes` into zeroed `planes`.
#[inline(always)]
pub fn transpose(codes: &[u32], planes: &mut [u32]) {
    for (byte, planes) in planes.chunks_mut(8).enumerate() {
        for (group, codes) in codes.chunks(8).enumerate() {
            let bytes = codes
                .iter()
                .rev()
                .fold(0u64, |all, code| all << 8 | u64::from((code >> (8 * byte)) as u8));
            // Transposes 8 × 8 bits, by swapping ever larger blocks across the diagonal.
            let swap = |bits: u64, (shift, mask): (u32, u64)| {
                let differing = (bits ^ bits >> shift) & mask;
                bits ^ differing ^ differing << shift
            };
            let swaps =
                [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0xf0f0_f0f0)];
            for (plane, bits) in
                planes.iter_mut().zip(swaps.into_iter().fold(bytes, swap).to_le_bytes())
            {
                *plane |= u32::from(bits) << (8 * group);
            }
        }
    }
}

/// `len` bits from `shift` on, of a word and the next. `len` is from 1 to 32.
#[inline(always)]
pub fn window(low: u32, high: u32, shift: u32, len: u32) -> u32 {
    ((u64::from(high) << 32 | u64::from(low)) >> shift) as u32 & u32::MAX >> (32 - len)
}

/// The twin of the shader's.
#[inline(always)]
pub fn segment_hash(records: &Records, at: u32, start: u32, len: u32) -> u32 {
    let quads = records.shape.columns;
    let quad_of = |chunk: u32, quad: usize| match chunk as usize {
        0 => records.quad(at, quad),
        chunk => records.quads()[records.head(at)[2] as usize + (chunk - 1) * quads + quad],
    };
    let (first, last) = (start / 32, (start + len - 1) / 32);
    (0..quads).fold(0u32, |hash, quad| {
        let low = quad_of(first, quad);
        let high = if first == last { low } else { quad_of(last, quad) };
        let term = |plane: usize| {
            window(low[plane], high[plane], start % 32, len).wrapping_mul(PLANE_FACTORS[plane])
        };
        (0..4).map(term).fold(hash.wrapping_mul(QUAD_FACTOR), u32::wrapping_add)
    })
}

/// The distances from a query of one chunk to the first chunks of `places`, a candidate in each lane.
#[inline(always)]
pub fn short_distances<S: Simd>(
    simd: S,
    [left, right]: [&Records; 2],
    query: u32,
    places: &[u32],
    out: &mut [f32],
) {
    let (len, quads, lanes) = (left.head(query)[1], left.shape.columns, S::u32s::LEN);
    let mut own = [[0u32; 4]; MOST_PLANES / 4];
    own.iter_mut()
        .take(quads)
        .enumerate()
        .for_each(|(column, quad)| *quad = left.quad(query, column));
    let (mut planes, mut rows) = ([[[0u32; MOST_LANES]; 4]; MOST_PLANES / 4], [0u32; MOST_LANES]);
    for (places, out) in places.chunks(lanes).zip(out.chunks_mut(lanes)) {
        for (lane, &place) in (0..MOST_LANES).zip(places) {
            rows[lane] = ((1u64 << right.head(place)[1].min(32)) - 1) as u32;
            for (column, planes) in planes[..quads].iter_mut().enumerate() {
                planes
                    .iter_mut()
                    .zip(right.quad(place, column))
                    .for_each(|(plane, word)| plane[lane] = word);
            }
        }
        let (mut rises, mut falls) = (S::u32s::splat(simd, u32::MAX), S::u32s::splat(simd, 0));
        for place in 0..len {
            let mut differing = S::u32s::splat(simd, 0);
            for (planes, own) in planes[..quads].iter().zip(&own) {
                for (plane, own) in planes.iter().zip(own) {
                    differing |= S::u32s::from_slice(simd, &plane[..lanes])
                        ^ (own >> place & 1).wrapping_neg();
                }
            }
            let equal = !differing;
            let diagonal = (((equal & rises) + rises) ^ rises) | equal;
            let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
            let (rising, falling) = ((rising + rising) | 1, falling + falling);
            (rises, falls) = (falling | !(equal | falls | rising), rising & (equal | falls));
        }
        let rows = S::u32s::from_slice(simd, &rows[..lanes]);
        let distances = (rises & rows).count_ones() + len - (falls & rows).count_ones();
        out.iter_mut()
            .zip(distances.as_slice())
            .for_each(|(out, &distance)| *out = distance as f32);
    }
}
