//! The Hamming distance. A record's columns are its bits, perhaps in another order.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::common::comparer::JoinInputs;
use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::edit_limit::Scale;
use super::common::edits::{EditCounter, EditMeasure, SegmentBound};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::base::error::Result;
use crate::data::bit_order::BitOrder;
use crate::data::bits::{Bits, count_ones, pack_row};
use crate::data::items::ItemKind;
use crate::data::packer::{Packer, Probe, Segment, SequencePacker, fold, window};
use crate::data::records::{Chunk, Records, Shape};
use crate::data::sizes::Sizes;
use crate::exec::Side;
use crate::gpu::compose::Variant;

pub static DEFINITION: Definition = Definition {
    name: Hamming::NAME,
    items: ItemKind::Bits,
    thresholds: Thresholds::DISTANCE,
    comparison: Comparison::Edits(EditMeasure {
        counter,
        wgsl: include_str!("../../shaders/measures/hamming.wgsl"),
        scale: Scale::LongerLength,
        bits_per_edit: 1,
        segments: Some(SegmentBound { shift_per_edit: 0, gap: 0 }),
        is_metric: true,
    }),
};

/// The number of places in which two [`Bits`] differ.
///
/// ```
/// use simjoin::{Bits, Engine, Hamming};
///
/// let photos = Bits::new(&[0xf0f0_u64, 0x0f0f, 0xf0f1], 1)?;
/// let alike = Engine::new().self_join(&photos, Hamming.within(4)).pairs().wait()?;
/// assert_eq!(alike.iter().collect::<Vec<_>>(), [(0, 2)]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hamming;

impl Measure for Hamming {
    type Items<'a> = Bits<'a>;
    type Family = Sealed;
    const NAME: &'static str = "hamming";
}

impl Hamming {
    /// Pairs that differ in at most so many `bits`.
    pub fn within(self, bits: u32) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(bits.into()))
    }

    /// Each query's `k` [nearest](Predicate::nearest), however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(u32::MAX).nearest(k)
    }
}

/// The definition: the bits that differ.
#[inline(always)]
fn hamming(a: &[u8], b: &[u8]) -> u32 {
    count_ones([a, b], |a, b| a ^ b)
}

/// No edit shifts a bit, so a segment lies at one place in both strings.
#[inline(always)]
fn bits_of(records: &Records, at: u32, &Segment { in_query: start, len, .. }: &Segment) -> u32 {
    let word = |bit: u32| records.quad(at, bit as usize / 128)[bit as usize / 32 % 4];
    window(word(start), word(start + len - 1), start % 32, len)
}

struct HammingCounter<'a> {
    sides: [Bits<'a>; 2],
    widths: [Sizes; 2],
    order: Arc<Option<BitOrder>>,
}

fn counter<'a>(inputs: &JoinInputs<'a>) -> Result<Arc<dyn EditCounter + 'a>> {
    let sides = inputs.sides::<Bits>()?;
    sides[0].check_comparable(&sides[1])?;
    let widths =
        sides.each_ref().map(|bits| Sizes::all_equal(bits.width() as u32, bits.len() as u32));
    let order = inputs.of_right.get(|| Ok(BitOrder::of(&sides[1])))?;
    Ok(Arc::new(HammingCounter { sides, widths, order }))
}

impl Packer for HammingCounter<'_> {
    fn sizes(&self, side: Side) -> &Sizes {
        &self.widths[side as usize]
    }

    fn shape(&self) -> Shape {
        let bits = &self.sides[1];
        // Each width has a kernel of its own, so only the common ones between the powers of two do.
        let signature_columns = match bits.width().div_ceil(64) {
            3 => 3,
            5 | 6 => 6,
            _ => bits.signature_columns(),
        };
        Shape { columns: bits.width().div_ceil(128), signature_columns }
    }

    fn tail_quads(&self, _: u32) -> usize {
        0
    }

    /// A signature is the string itself, folded if it is wider.
    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records> {
        let bits = &self.sides[side as usize];
        let fill = |Chunk { places, rows, signatures, .. }: Chunk| {
            let rooms = rows
                .chunks_mut(1 + shape.columns)
                .zip(signatures.chunks_mut(shape.signature_columns));
            let mut arranged = vec![0; if self.order.is_some() { bits.width() / 8 } else { 0 }];
            for (&id, (row, signature)) in ids[places].iter().zip(rooms) {
                let bytes = Option::as_ref(&self.order).map_or(bits.row(id), |order| {
                    order.arrange(bits.row(id), &mut arranged);
                    &arranged
                });
                pack_row(bytes, &mut row[1..], signature);
                row[0] = [id, bits.width() as u32, 0, fold(signature)];
            }
            0
        };
        Records::build(side, shape, ids.len(), |_| 0, fill)
    }

    /// The measure's own WGSL reads these records.
    fn complete(&self, kernel: Variant) -> Variant {
        kernel
    }

    fn content(&self, side: Side, id: u32) -> &[u8] {
        self.sides[side as usize].row(id)
    }
}

impl SequencePacker for HammingCounter<'_> {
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
}

impl EditCounter for HammingCounter<'_> {
    fn packer(&self) -> &dyn SequencePacker {
        self
    }

    fn has_exact_signatures(&self) -> bool {
        self.sides[1].width() <= 64 * self.shape().signature_columns
    }

    fn within(&self, left_id: u32, right_id: u32, most: u32) -> Option<u32> {
        Some(hamming(self.sides[0].row(left_id), self.sides[1].row(right_id)))
            .filter(|&it| it <= most)
    }

    fn each_within(
        &self,
        left_id: u32,
        right_ids: &[u32],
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

    fn steps(&self, len: u32, _: u32) -> u32 {
        len.div_ceil(128)
    }

    fn distances(
        &self,
        [left, right]: [&Records; 2],
        query: u32,
        places: &[u32],
        _: &dyn Fn(u32) -> u32,
        out: &mut [f32],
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
