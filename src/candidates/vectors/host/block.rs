//! A block's copy for the CPU: its records in grid order, a column for each axis.

use std::sync::Arc;

use rayon::prelude::*;

use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::{column, headroom};
use crate::candidates::vectors::cells::{self, Cells};
use crate::candidates::vectors::layout::{Layout, host_block_len};
use crate::data::vectors::frame::Precision;
use crate::data::vectors::table::Table;
use crate::exec::{Block, Rows};

/// Columns run on by this much, so that the widest vector can be loaded at any point.
pub const OVERHANG: usize = 16;
/// Record words that one thread transposes at a time, in its cache.
const SHARE_WORDS: usize = 1 << 14;

pub struct HostBlock {
    /// The bits of each axis's coordinates, and then the ids.
    columns: Vec<u32>,
    stride: usize,
    pub len: usize,
    pub cells: Cells,
    pub precision: Precision,
}

impl HostBlock {
    pub fn of(
        block: &Block,
        table: &Table,
        layout: &Layout,
        control: &Control,
    ) -> Result<Arc<Self>> {
        block.host_copy(table.len <= host_block_len(table), || {
            let (rows, frame) = (&block.rows, layout.frame());
            let entry = |at| {
                let (id, axes) = (rows.id(at), frame.axes.iter().enumerate());
                cells::entry(
                    layout.grid.key(
                        axes.map(|(at, &(axis, _))| frame.place(at, table.get(id, axis)) as f32),
                    ),
                    at,
                )
            };
            let sorted = cells::sort(column::generate(rows.len(), entry)?, layout.grid.key_bits())?;
            control.check()?;
            let ids = column::generate(rows.len(), |at| rows.id(sorted[at] as u32 as usize))?;
            let cells = Cells::new(&layout.grid, &sorted)?;
            drop(sorted);
            control.check()?;
            Self::transposed(&Rows::List(ids), table, layout, cells)
        })
    }

    fn transposed(rows: &Rows, table: &Table, layout: &Layout, cells: Cells) -> Result<Self> {
        let (len, dimensions, words) =
            (rows.len(), table.dimensions, layout.frame().record_words());
        // An odd number of cache lines keeps the columns out of each other's cache sets.
        let stride = ((len.div_ceil(OVERHANG) + 1) | 1) * OVERHANG;
        let share = (SHARE_WORDS / words).max(64);
        let mut columns = column::zeroed(stride * (dimensions + 1))?;
        headroom::check_for::<&[u32]>(2 * len.div_ceil(share) * (dimensions + 1))?;
        let mut shares: Vec<Vec<&mut [u32]>> =
            (0..len.div_ceil(share)).map(|_| Vec::new()).collect();
        for column in columns.chunks_mut(stride) {
            column[..len]
                .chunks_mut(share)
                .zip(&mut shares)
                .for_each(|(piece, pieces)| pieces.push(piece));
        }
        // Each thread packs a share of records, through two rows of f64.
        headroom::check_for::<u32>(rayon::current_num_threads() * (share.min(len) + 4) * words)?;
        let transpose = |records: &mut Vec<u32>, (number, pieces): (usize, Vec<&mut [u32]>)| {
            let range = number * share..len.min((number + 1) * share);
            records.resize(range.len() * words, 0);
            let precision = layout.frame().pack(table, rows, range, records);
            for (word, piece) in (0..dimensions).chain([words - 1]).zip(pieces) {
                piece
                    .iter_mut()
                    .zip(records.chunks_exact(words))
                    .for_each(|(to, record)| *to = record[word]);
            }
            precision
        };
        let precision = shares.into_par_iter().enumerate().map_init(Vec::new, transpose).max();
        Ok(Self { columns, stride, len, cells, precision: precision.unwrap_or(Precision::Lattice) })
    }

    pub fn axes(&self) -> Vec<&[f32]> {
        let coordinates = &self.columns[..self.columns.len() - self.stride];
        coordinates.chunks(self.stride).map(bytemuck::cast_slice).collect()
    }

    pub fn ids(&self) -> &[u32] {
        &self.columns[self.columns.len() - self.stride..]
    }
}
