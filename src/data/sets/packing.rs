//! Packs two inputs of ranked sets. A record's head is its id, its size, where its tokens start, and
//! how many of them are lacking: in no set that it may be paired with.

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

/// The tokens of a record, with their padding.
#[inline(always)]
fn quads_of(records: &Records, [_, size, start, _]: Quad) -> &[Quad] {
    &records.quads()[start as usize..][..size.div_ceil(4) as usize]
}

/// The quads of a record from the first that may hold a shared token, and the tokens in those.
#[inline(always)]
pub fn shareable_quads(records: &Records, head @ [_, size, _, lacking]: Quad) -> (&[Quad], u32) {
    (&quads_of(records, head)[lacking as usize / 4..], size - lacking / 4 * 4)
}

/// The tokens of a record that are not lacking.
#[inline(always)]
pub fn tokens_of(records: &Records, at: u32) -> &[u32] {
    let head @ [_, size, _, lacking] = records.head(at);
    &quads_of(records, head).as_flattened()[lacking as usize..size as usize]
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
        size.div_ceil(4) as usize
    }

    /// Each token flips a bit of the signature. Ranks in turn spread the common tokens evenly.
    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records> {
        let (sets, columns) = (&self.sides[side as usize], shape.signature_columns);
        let tail_quads = |places| {
            <[u32]>::iter(&ids[places]).map(|&id| self.tail_quads(sets.sizes.of(id))).sum()
        };
        let fill = |Chunk { places, rows, signatures, tails, tails_at }: Chunk| {
            let all: Vec<&[u32]> = ids[places.clone()].iter().map(|&id| sets.get(id)).collect();
            let mut used = 0;
            for (at, (&id, &ranks)) in ids[places].iter().zip(&all).enumerate() {
                all.get(at + AHEAD).inspect(|later| {
                    later.chunks(16).take(8).for_each(|line| prefetch(line.as_ptr()))
                });
                let room = &mut tails[used..][..ranks.len().div_ceil(4)];
                room.last_mut().into_iter().for_each(|last| *last = [NO_TOKEN; 4]);
                room.as_flattened_mut()[..ranks.len()].copy_from_slice(ranks);
                let lacking = sets.lacking(id) as usize;
                rows[at] = [id, ranks.len() as u32, (tails_at + used) as u32, lacking as u32];
                used += room.len();
                if columns > 0 {
                    let signature = &mut signatures[at * columns..][..columns];
                    for &rank in &ranks[lacking..] {
                        signature[(rank as usize / 64) & (columns - 1)] ^= 1 << (rank % 64);
                    }
                }
            }
            0
        };
        Records::build(side, shape, ids.len(), tail_quads, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        kernel.with_file("measures/token_overlap.wgsl")
    }

    fn content(&self, side: Side, id: u32) -> &[u8] {
        bytemuck::cast_slice(self.sides[side as usize].get(id))
    }
}
