//! Packs two inputs of sparse vectors. A record's head is its id, its number of entries, and where its
//! tail starts. For each four entries, the tail has a quad of columns and a quad of weights in f32, which
//! are scaled so that the row has the length 1.

use super::items::SparseVectors;
use super::rows::SparseRows;
use crate::base::column::prefetch;
use crate::base::error::Result;
use crate::data::packer::Packer;
use crate::data::records::{AHEAD, Chunk, Quad, Records, Shape};
use crate::data::sizes::Sizes;
use crate::exec::Side;
use crate::gpu::compose::Variant;

/// This pads the last quad of columns, and lies above all others.
pub const NO_COLUMN: u32 = u32::MAX;

/// The tail of a record: a quad of columns and a quad of weights at a time.
#[inline(always)]
pub fn entry_quads(records: &Records, at: u32) -> &[[Quad; 2]] {
    let [_, size, start, _] = records.head(at);
    records.quads()[start as usize..][..2 * size.div_ceil(4) as usize].as_chunks().0
}

/// The column and the scaled weight of each entry of a record.
#[inline(always)]
pub fn entries_of(records: &Records, at: u32) -> impl Iterator<Item = (u32, f32)> {
    let quads = entry_quads(records, at);
    (0..records.head(at)[1] as usize).map(move |number| {
        let [columns, weights] = &quads[number / 4];
        (columns[number % 4], f32::from_bits(weights[number % 4]))
    })
}

pub struct SparsePacker {
    /// The left input and the right.
    pub sides: [SparseVectors; 2],
}

impl SparsePacker {
    #[inline]
    pub fn rows(&self, side: Side) -> &SparseRows {
        &self.sides[side as usize].rows
    }
}

impl Packer for SparsePacker {
    fn sizes(&self, side: Side) -> &Sizes {
        &self.rows(side).sizes
    }

    fn shape(&self) -> Shape {
        Shape { columns: 0, signature_columns: 0 }
    }

    fn tail_quads(&self, size: u32) -> usize {
        2 * size.div_ceil(4) as usize
    }

    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records> {
        let all = self.rows(side);
        let tail_quads =
            |places| <[u32]>::iter(&ids[places]).map(|&id| self.tail_quads(all.sizes.of(id))).sum();
        let fill = |Chunk { places, rows, tails, tails_at, .. }: Chunk| {
            // Fetched in a loop of their own, the rows overlap their cache misses.
            let fetched: Vec<_> =
                ids[places].iter().map(|&id| (id, all.get(id), all.square(id))).collect();
            let mut used = 0;
            for (at, &(id, entries, square)) in fetched.iter().enumerate() {
                let later = fetched.get(at + AHEAD).map_or(&[][..], |it| it.1);
                later.iter().step_by(5).take(8).for_each(|entry| prefetch(entry));
                rows[at] = [id, entries.len() as u32, (tails_at + used) as u32, 0];
                let scale = 1.0 / square.sqrt();
                for four in entries.chunks(4) {
                    tails[used] = [NO_COLUMN; 4];
                    for (lane, entry) in four.iter().enumerate() {
                        tails[used][lane] = entry.column;
                        tails[used + 1][lane] = ((entry.weight * scale) as f32).to_bits();
                    }
                    used += 2;
                }
            }
            0
        };
        Records::build(side, shape, ids.len(), tail_quads, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        kernel.with("NO_COLUMN", NO_COLUMN)
    }

    fn content(&self, side: Side, id: u32) -> &[u8] {
        bytemuck::cast_slice(self.rows(side).get(id))
    }
}
