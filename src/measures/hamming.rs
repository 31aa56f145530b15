//! Two inputs of bit strings under the Hamming distance.

use fearless_simd::{Level, dispatch};

use super::Bits;
use super::planes::window;
use super::segments::{Probe, Segment};
use super::space::{Sequences, fingerprint, fold};
use crate::base::column::prefetch;
use crate::base::error::Result;
use crate::driver::Side;
use crate::gpu::compose::Variant;
use crate::packed::lengths::Histogram;
use crate::packed::signatures::MOST_COLUMNS;
use crate::packed::{Chunk, MOST_STEPS, Records, Shape};

pub fn complete(kernel: Variant) -> Variant {
    kernel.with_file("strings/hamming.wgsl").with("MOST_STEPS", MOST_STEPS)
}

/// The definition: the bits that differ.
#[inline(always)]
fn hamming(a: &[u8], b: &[u8]) -> u32 {
    let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks(), b.as_chunks());
    let words =
        a_words.iter().zip(b_words).map(|(&a, &b)| u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b));
    words.chain(a_rest.iter().zip(b_rest).map(|(a, b)| u64::from(a ^ b))).map(u64::count_ones).sum()
}

/// With no gaps, a segment lies at one place in both strings.
#[inline(always)]
fn bits_of(records: &Records, at: u32, &Segment { in_query: start, len, .. }: &Segment) -> u32 {
    let word = |bit: u32| records.quad(at, bit as usize / 128)[bit as usize / 32 % 4];
    window(word(start), word(start + len - 1), start % 32, len)
}

pub struct BitRows<'a> {
    sides: [Bits<'a>; 2],
    histograms: [Vec<(u32, u32)>; 2],
}

impl<'a> BitRows<'a> {
    pub fn new(sides: [Bits<'a>; 2]) -> Result<Self> {
        sides[0].check_comparable(&sides[1])?;
        let histogram = |bits: &Bits| {
            Vec::from_iter((!bits.is_empty()).then_some((bits.width() as u32, bits.len() as u32)))
        };
        Ok(Self { histograms: sides.each_ref().map(histogram), sides })
    }
}

impl Sequences for BitRows<'_> {
    fn has_gaps(&self) -> bool {
        false
    }

    fn histogram(&self, side: Side) -> &Histogram {
        &self.histograms[side as usize]
    }

    fn lens(&self, _: Side) -> Option<&[u32]> {
        None
    }

    fn within(&self, (side, id): (Side, u32), right_id: u32, most: u32) -> Option<u32> {
        Some(hamming(self.sides[side as usize].row(id), self.sides[1].row(right_id)))
            .filter(|&it| it <= most)
    }

    fn each_within(
        &self,
        (left_id, right_ids): (u32, &[u32]),
        most_to: &dyn Fn(u32) -> u32,
        found: &mut dyn FnMut(u32, u32),
    ) {
        let query = self.sides[0].row(left_id);
        dispatch!(Level::new(), _ => for &id in right_ids {
            let differing = hamming(query, self.sides[1].row(id));
            if differing <= most_to(id) {
                found(id, differing);
            }
        });
    }

    fn prefetch(&self, _: u32, right_ids: &[u32]) {
        right_ids.iter().for_each(|&id| prefetch(self.sides[1].row(id).as_ptr()));
    }

    fn fingerprint(&self, id: u32) -> u32 {
        fingerprint(self.sides[1].row(id))
    }

    fn shape(&self) -> Shape {
        let width = self.sides[1].width();
        let signature_columns = width.div_ceil(64).next_power_of_two().min(MOST_COLUMNS);
        Shape { columns: width.div_ceil(128), signature_columns }
    }

    fn tail_quads(&self, _: u32) -> usize {
        0
    }

    fn steps(&self, len: u32, _: u32) -> u32 {
        len.div_ceil(128)
    }

    /// A signature is the string itself, folded if it is wider.
    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records> {
        let (bits, shape) = (&self.sides[side as usize], self.shape());
        let fill = |Chunk { places, rows, signatures, .. }: Chunk| {
            let rooms = rows
                .chunks_mut(1 + shape.columns)
                .zip(signatures.chunks_mut(shape.signature_columns));
            for (&id, (row, signature)) in ids[places].iter().zip(rooms) {
                let (bytes, padded) = (bits.row(id), bytemuck::cast_slice_mut(&mut row[1..]));
                <[u8]>::copy_from_slice(&mut padded[..bytes.len()], bytes);
                for (at, &word) in padded.as_chunks().0.iter().enumerate() {
                    signature[at % signature.len()] ^= u64::from_ne_bytes(word);
                }
                row[0] = [id, bits.width() as u32, 0, fold(signature)];
            }
            0
        };
        Records::build((side, shape, ids.len()), |_| 0, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        complete(kernel)
    }

    fn key(&self, records: &Records, at: u32, probe: &Probe) -> u32 {
        probe.key(|segment| bits_of(records, at, segment))
    }

    fn first_shared(
        &self,
        sides: [&Records; 2],
        pair: [u32; 2],
        probes: &[Probe],
    ) -> Option<usize> {
        let shares =
            |it: &Segment| bits_of(sides[0], pair[0], it) == bits_of(sides[1], pair[1], it);
        probes.iter().position(|probe| probe.segments().iter().all(shares))
    }

    fn distances(
        &self,
        [left, right]: [&Records; 2],
        query: u32,
        (places, out): (&[u32], &mut [f32]),
        _: &dyn Fn(u32) -> u32,
    ) {
        dispatch!(Level::new(), _ => for (&place, out) in places.iter().zip(out) {
            let mut differing = 0;
            for column in 0..left.shape.columns {
                let [own, other]: [u128; 2] = [left.quad(query, column), right.quad(place, column)].map(bytemuck::cast);
                differing += (own ^ other).count_ones();
            }
            *out = differing as f32;
        });
    }
}
