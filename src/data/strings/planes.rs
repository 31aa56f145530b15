//! Text in bit planes, as `data/text.wgsl` describes it, and the host's kernel for it.

use fearless_simd::prelude::*;

use crate::data::packer::{Segment, window};
use crate::data::records::{Quad, Records};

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

/// One quad of the planes of `len` characters from `start` on. `len` is from 1 to 32.
#[inline(always)]
fn segment(records: &Records, at: u32, quad: usize, start: u32, len: u32) -> Quad {
    if start + len <= 32 {
        return records.quad(at, quad).map(|plane| plane >> start & u32::MAX >> (32 - len));
    }
    let tail = &records.quads()[records.head(at)[2] as usize..];
    let [low, high] = [start, start + len - 1].map(|place| match place as usize / CHUNK {
        0 => records.quad(at, quad),
        chunk => tail[(chunk - 1) * records.shape.columns + quad],
    });
    [0, 1, 2, 3].map(|plane| window(low[plane], high[plane], start % 32, len))
}

/// Hashes a query's segment as the shader's function of this name does.
#[inline(always)]
pub fn segment_hash(records: &Records, at: u32, own: &Segment) -> u32 {
    (0..records.shape.columns).fold(0u32, |hash, quad| {
        let planes = segment(records, at, quad, own.in_query, own.len);
        let terms =
            planes.into_iter().zip(PLANE_FACTORS).map(|(plane, factor)| plane.wrapping_mul(factor));
        terms.fold(hash.wrapping_mul(QUAD_FACTOR), u32::wrapping_add)
    })
}

#[inline(always)]
pub fn shares([left, right]: [&Records; 2], [query, candidate]: [u32; 2], own: &Segment) -> bool {
    (0..left.shape.columns).all(|quad| {
        let a = segment(left, query, quad, own.in_query, own.len);
        let b = segment(right, candidate, quad, own.in_candidate, own.len);
        (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]) == 0
    })
}

/// Where two strings of one chunk agree, for each shift that has been asked about. A match is
/// tried against many probes, and they have few shifts between them.
pub struct Agreement<'a> {
    sides: [&'a Records; 2],
    pair: [u32; 2],
    is_known: u64,
    places: [u32; 2 * CHUNK],
}

impl<'a> Agreement<'a> {
    #[inline(always)]
    pub fn new(sides: [&'a Records; 2], pair: [u32; 2]) -> Self {
        Self { sides, pair, is_known: 0, places: [0; 2 * CHUNK] }
    }

    #[inline(always)]
    pub fn shares(&mut self, own: &Segment) -> bool {
        let (shift, [left, right]) =
            ((32 + own.in_query - own.in_candidate) as usize % 64, self.sides);
        if self.is_known >> shift & 1 == 0 {
            let planes = (0..left.shape.columns).flat_map(|quad| {
                left.quad(self.pair[0], quad).into_iter().zip(right.quad(self.pair[1], quad))
            });
            self.places[shift] =
                !planes.fold(0, |all, (a, b)| all | (u64::from(a) << 32 >> shift) as u32 ^ b);
            self.is_known |= 1 << shift;
        }
        !self.places[shift] >> own.in_candidate << (32 - own.len) == 0
    }
}

/// A bit-parallel distance between strings of one chunk, with a candidate in each lane.
pub trait LaneDistance {
    /// `rows` has a bit for each character of a candidate. For each of the query's `len` places,
    /// `equal_at` gives the rows that hold the same character.
    fn of_lanes<S: Simd>(
        simd: S,
        len: u32,
        rows: S::u32s,
        equal_at: impl Fn(u32) -> S::u32s,
    ) -> S::u32s;
}

/// Computes the distances from a query of one chunk to the first chunks of `places`.
#[inline(always)]
pub fn short_distances<S: Simd, D: LaneDistance>(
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
        let distances = D::of_lanes(
            simd,
            len,
            S::u32s::from_slice(simd, &rows[..lanes]),
            #[inline(always)]
            |place| {
                let mut differing = S::u32s::splat(simd, 0);
                for (planes, own) in planes[..quads].iter().zip(&own) {
                    for (plane, own) in planes.iter().zip(own) {
                        differing |= S::u32s::from_slice(simd, &plane[..lanes])
                            ^ (own >> place & 1).wrapping_neg();
                    }
                }
                !differing
            },
        );
        out.iter_mut()
            .zip(distances.as_slice())
            .for_each(|(out, &distance)| *out = distance as f32);
    }
}
