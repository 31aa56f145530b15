//! Jaccard's similarity of the set bits of two bit strings.
//!
//! An item's size is its population count, so blocks are ordered and bounded by that. Its signature
//! is the string itself, folded. Its bits lie together in its tail, since a candidate that passes the
//! filter is read whole.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::common::comparer::JoinInputs;
use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::overlap_limit::{Formula, OverlapLimit};
use super::common::overlaps::{OverlapCounter, OverlapMeasure};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use super::jaccard;
use crate::base::column::{self, prefetch};
use crate::base::error::Result;
use crate::data::bits::{Bits, count_ones, pack_row};
use crate::data::items::ItemKind;
use crate::data::packer::Packer;
use crate::data::records::{AHEAD, Candidate, Chunk, Quad, Records, Shape, retain_prefetched};
use crate::data::rows::PackedRows;
use crate::data::sets::ranking::RankedSets;
use crate::data::sizes::Sizes;
use crate::exec::Side;
use crate::gpu::compose::Variant;

/// The rows whose bits one thread counts at a time.
const SHARE: usize = 1 << 10;

pub static DEFINITION: Definition = Definition {
    name: Tanimoto::NAME,
    items: ItemKind::Bits,
    thresholds: Thresholds::SIMILARITY,
    comparison: Comparison::Overlap(OverlapMeasure { formula: jaccard::FORMULA, counter }),
};

/// The share of the bits set in either of two [`Bits`] that are set in both, as for molecular
/// fingerprints. A row of zeros matches nothing.
///
/// ```
/// use simjoin::{Bits, Engine, Tanimoto};
///
/// let fingerprints = Bits::new(&[0b1111_u8, 0b0111, 0b1000, 0], 1)?;
/// let alike = Engine::new().self_join(&fingerprints, Tanimoto.at_least(0.7));
/// let alike = alike.distances().pairs().wait()?;
/// assert_eq!((alike.iter().next(), alike.distances()), (Some((0, 1)), Some(&[0.75][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tanimoto;

impl Measure for Tanimoto {
    type Items<'a> = Bits<'a>;
    type Family = Sealed;
    const NAME: &'static str = "tanimoto";
}

impl Tanimoto {
    /// Pairs whose similarity is at least `similarity`, as for [`Jaccard`](crate::Jaccard::at_least).
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity. Only items that share a bit
    /// with the query count, so a row may stay short.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}

/// The definition of the overlap: the bits that are set in both.
#[inline(always)]
fn shared_bits(a: &[u8], b: &[u8]) -> u32 {
    count_ones([a, b], |a, b| a & b)
}

struct SharedBits<'a> {
    sides: [Bits<'a>; 2],
    populations: [Arc<Sizes>; 2],
    row_quads: usize,
}

fn counter<'a>(inputs: &JoinInputs<'a>) -> Result<Arc<dyn OverlapCounter + 'a>> {
    let sides = inputs.sides::<Bits>()?;
    sides[0].check_comparable(&sides[1])?;
    let right = inputs.of_right.get(|| populations(&sides[1]))?;
    let left = match inputs.left {
        Some(_) => Arc::new(populations(&sides[0])?),
        None => right.clone(),
    };
    let row_quads = sides[1].width().div_ceil(128);
    Ok(Arc::new(SharedBits { sides, populations: [left, right], row_quads }))
}

fn populations(bits: &Bits) -> Result<Sizes> {
    let mut counts = column::zeroed(bits.len())?;
    counts.par_chunks_mut(SHARE).enumerate().for_each(|(share, counts)| {
        dispatch!(Level::new(), _ => for (id, count) in (share * SHARE..).zip(counts) {
            *count = bits.size(id as u32);
        });
    });
    Ok(Sizes::new(counts))
}

impl SharedBits<'_> {
    #[inline(always)]
    fn row<'r>(&self, records: &'r Records, [_, _, start, _]: Quad) -> &'r [u8] {
        bytemuck::cast_slice(&records.quads()[start as usize..][..self.row_quads])
    }
}

impl Packer for SharedBits<'_> {
    fn sizes(&self, side: Side) -> &Sizes {
        &self.populations[side as usize]
    }

    fn shape(&self) -> Shape {
        Shape { columns: 0, signature_columns: self.sides[1].signature_columns() }
    }

    fn tail_quads(&self, _: u32) -> usize {
        self.row_quads
    }

    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records> {
        let (bits, populations) = (&self.sides[side as usize], self.sizes(side));
        let fill = |Chunk { places, rows, signatures, tails, tails_at }: Chunk| {
            let ids = &ids[places];
            let rooms = tails
                .chunks_mut(self.row_quads)
                .zip(signatures.chunks_mut(shape.signature_columns));
            for (at, (&id, (tail, signature))) in ids.iter().zip(rooms).enumerate() {
                if let Some(&later) = ids.get(at + AHEAD) {
                    bits.row(later).chunks(64).take(8).for_each(|line| prefetch(line.as_ptr()));
                }
                pack_row(bits.row(id), tail, signature);
                rows[at] = [id, populations.of(id), (tails_at + at * self.row_quads) as u32, 0];
            }
            0
        };
        Records::build(side, shape, ids.len(), |places| places.len() * self.row_quads, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        let wgsl = include_str!("../../shaders/measures/tanimoto.wgsl");
        kernel.with_definitions(wgsl).with("ROW_QUADS", self.row_quads as u32)
    }

    fn content(&self, side: Side, id: u32) -> &[u8] {
        self.sides[side as usize].row(id)
    }
}

impl OverlapCounter for SharedBits<'_> {
    fn overlap(&self, left_id: u32, right_id: u32) -> u32 {
        let (a, b) = (self.sides[0].row(left_id), self.sides[1].row(right_id));
        dispatch!(Level::new(), _ => shared_bits(a, b))
    }

    fn ranked_tokens(&self) -> Option<&Arc<RankedSets>> {
        None
    }

    fn usual_steps(&self, _: u32) -> f64 {
        2.0 * self.row_quads as f64
    }

    fn most_steps(&self, _: u32) -> u32 {
        self.row_quads as u32
    }

    fn retain_matches(
        &self,
        formula: &Formula,
        limit: &OverlapLimit,
        [left, right]: [&Records; 2],
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) {
        let (head, own) = (left.head(query), self.row(left, left.head(query)));
        dispatch!(Level::new(), _ => retain_prefetched(right, candidates, #[inline(always)] |candidate| {
            let other = right.head(candidate.place);
            let (overlap, sizes) = (shared_bits(own, self.row(right, other)), [head[1], other[1]]);
            overlap >= limit.least_overlap(sizes) && formula.allows(limit, overlap, sizes, other[0])
        }));
    }
}
