//! Packs two inputs of ranked sets. A record's head is its id, its size, where its tokens start, and
//! how many of them are lacking: in no set that it may be paired with. Its tail has the others,
//! and then, if they are many, a wide signature.

use std::sync::Arc;

use super::intersect::NO_TOKEN;
use super::ranking::RankedSets;
use crate::base::column::prefetch;
use crate::base::error::Result;
use crate::data::packer::{MOST_SIGNATURE_COLUMNS, Packer};
use crate::data::records::{AHEAD, Chunk, Quad, Records, Shape};
use crate::data::sizes::Sizes;
use crate::exec::Side;
use crate::gpu::compose::Variant;

/// From so many tokens on, a set crowds the signature of a scan or of a list. Most pairs that this lets
/// through then fail on a wide one, in far fewer steps than on their tokens.
const LEAST_WIDELY_SIGNED: u32 = 112;
const WIDE_QUADS: usize = MOST_SIGNATURE_COLUMNS / 2;

/// The quads of a tail with so many tokens.
fn tail_len(tokens: u32) -> usize {
    tokens.div_ceil(4) as usize + if tokens >= LEAST_WIDELY_SIGNED { WIDE_QUADS } else { 0 }
}

/// Each token that only one of two records has flips a bit of their wide signatures. This is the number
/// of bits in which those differ, or 0 unless both have one.
#[inline(always)]
pub fn least_unshared(sides: [&Records; 2], heads: [Quad; 2]) -> u32 {
    if heads.iter().any(|[_, size, _, lacking]| size - lacking < LEAST_WIDELY_SIGNED) {
        return 0;
    }
    let [own, other] = [0, 1].map(|side| {
        let [_, size, start, lacking] = heads[side];
        let at = (start + (size - lacking).div_ceil(4)) as usize;
        sides[side].quads()[at..][..WIDE_QUADS].as_flattened()
    });
    own.iter().zip(other).map(|(own, other)| (own ^ other).count_ones()).sum()
}

/// The tokens in a record's tail with their padding, and their number.
#[inline(always)]
pub fn shareable_quads(records: &Records, [_, size, start, lacking]: Quad) -> (&[Quad], u32) {
    (&records.quads()[start as usize..][..(size - lacking).div_ceil(4) as usize], size - lacking)
}

/// The tokens of a record that are not lacking.
#[inline(always)]
pub fn tokens_of(records: &Records, at: u32) -> &[u32] {
    let (quads, len) = shareable_quads(records, records.head(at));
    &quads.as_flattened()[..len as usize]
}

pub struct SetPacker {
    /// The left input and the right.
    pub sides: [Arc<RankedSets>; 2],
}

impl Packer for SetPacker {
    fn sizes(&self, side: Side) -> &Sizes {
        &self.sides[side as usize].sizes
    }

    fn shape(&self) -> Shape {
        Shape { columns: 0, signature_columns: MOST_SIGNATURE_COLUMNS }
    }

    fn tail_quads(&self, size: u32) -> usize {
        tail_len(size)
    }

    fn most_tail_quads(&self, side: Side) -> u64 {
        let sets = &self.sides[side as usize];
        let signed = sets.shareable / u64::from(LEAST_WIDELY_SIGNED);
        sets.shareable / 4 + u64::from(sets.sizes.len()) + WIDE_QUADS as u64 * signed
    }

    /// Each token flips a bit of the signature. Ranks in turn spread the common tokens evenly.
    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records> {
        let (sets, columns) = (&self.sides[side as usize], shape.signature_columns);
        let tail_quads = |places| {
            <[u32]>::iter(&ids[places]).map(|&id| tail_len(sets.get(id).len() as u32)).sum()
        };
        let fill = |Chunk { places, rows, signatures, tails, tails_at }: Chunk| {
            let all: Vec<&[u32]> = ids[places.clone()].iter().map(|&id| sets.get(id)).collect();
            let mut used = 0;
            for (at, (&id, &ranks)) in ids[places].iter().zip(&all).enumerate() {
                all.get(at + AHEAD).inspect(|later| {
                    later.chunks(16).take(8).for_each(|line| prefetch(line.as_ptr()))
                });
                let tail = &mut tails[used..][..tail_len(ranks.len() as u32)];
                let (room, wide_room) = tail.split_at_mut(ranks.len().div_ceil(4));
                room.last_mut().into_iter().for_each(|last| *last = [NO_TOKEN; 4]);
                room.as_flattened_mut()[..ranks.len()].copy_from_slice(ranks);
                let size = sets.sizes.of(id);
                rows[at] = [id, size, (tails_at + used) as u32, size - ranks.len() as u32];
                used += room.len() + wide_room.len();
                let mut wide = [0u64; MOST_SIGNATURE_COLUMNS];
                for &rank in ranks {
                    wide[rank as usize / 64 % MOST_SIGNATURE_COLUMNS] ^= 1 << (rank % 64);
                }
                wide_room.copy_from_slice(&bytemuck::cast_slice(&wide)[..wide_room.len()]);
                let signature = &mut signatures[at * columns..][..columns];
                for words in wide.chunks(columns.max(1)) {
                    signature.iter_mut().zip(words).for_each(|(to, word)| *to ^= word);
                }
            }
            0
        };
        Records::build(side, shape, ids.len(), tail_quads, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        (kernel.with_file("measures/token_overlap.wgsl"))
            .with("LEAST_WIDELY_SIGNED", LEAST_WIDELY_SIGNED)
            .with("WIDE_QUADS", WIDE_QUADS as u32)
    }

    fn content(&self, side: Side, id: u32) -> &[u8] {
        bytemuck::cast_slice(self.sides[side as usize].content(id))
    }
}
