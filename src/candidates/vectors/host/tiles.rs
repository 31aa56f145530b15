//! A block's tiles on the host: its sketch and its records.

use std::sync::Arc;

use bytemuck::Pod;
use rayon::prelude::*;

use super::byte_instruction::Instruction;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::base::{column, headroom};
use crate::candidates::vectors::bytes;
use crate::candidates::vectors::layout::{Layout, host_block_len};
use crate::candidates::vectors::panel::{PANEL, Row};
use crate::candidates::vectors::sketch::Sketcher;
use crate::candidates::vectors::tiling::Tiling;
use crate::data::vectors::frame::Precision;
use crate::data::vectors::table::Table;
use crate::exec::Block;
use crate::measures::common::margin::Extent;

/// Panels that one thread makes at a time.
const SHARE: usize = 8;

pub struct HostTiles {
    pub tiling: Tiling,
    panels: Vec<Row>,
    panel_len: usize,
    /// If so, the panels hold integers, packed for this processor's [`Instruction`].
    pub is_in_bytes: bool,
    records: Vec<u32>,
    record_words: usize,
    pub extents: Vec<Extent>,
    pub precision: Precision,
}

impl HostTiles {
    pub fn of(
        block: &Block,
        table: &Table,
        layout: &Layout,
        sketcher: &Sketcher,
        control: &Control,
    ) -> Result<Arc<Self>> {
        block.host_copy(table.len <= host_block_len(table), || {
            let (tiling, frame) = (Tiling::new(&block.rows, table, layout)?, layout.frame());
            let is_in_bytes = sketcher.shape.filter == Filter::Bytes;
            let word_axes = if is_in_bytes { Instruction::best().word_axes() } else { 1 };
            let (len, panel_len, words) =
                (block.rows.len(), 1 + sketcher.shape.width / word_axes, frame.record_words());
            let mut panels = column::zeroed(len.div_ceil(PANEL) * panel_len)?;
            let mut records = column::zeroed(len * words)?;
            // Each thread sketches from a panel of all axes, and packs through two rows of f64.
            let threads = rayon::current_num_threads().min(len.div_ceil(SHARE * PANEL));
            headroom::check_for::<f32>(threads * (PANEL + 4) * words)?;
            let fill = |(share, (mut panels, records)): (usize, (&mut [Row], &mut [u32]))| {
                let (first, count) = (share * SHARE, panels.len() / panel_len);
                tiling.sketch(table, sketcher, first..first + count, |panel| {
                    let room = panels.split_off_mut(..panel_len).expect("it has room");
                    match is_in_bytes {
                        true => bytes::store(panel, word_axes, bytemuck::cast_slice_mut(room)),
                        false => room.copy_from_slice(panel),
                    }
                });
                let points = first * PANEL..first * PANEL + records.len() / words;
                frame.pack(table, &tiling.rows, points, records)
            };
            let shares = panels
                .par_chunks_mut(SHARE * panel_len)
                .zip(records.par_chunks_mut(SHARE * PANEL * words));
            let shares = shares.enumerate().filter(|_| !control.is_cancelled());
            let precision = shares.map(fill).max().unwrap_or(Precision::Lattice);
            control.check()?;
            let extents = column::generate(len, |at| {
                let record = &records[at * words..][..table.dimensions];
                Extent::of(sketcher.norm, bytemuck::cast_slice(record))
            })?;
            Ok(Self {
                tiling,
                panels,
                panel_len,
                is_in_bytes,
                records,
                record_words: words,
                extents,
                precision,
            })
        })
    }

    /// The terms and the axes of the panel that holds the point `at`.
    #[inline(always)]
    pub fn panel<T: Pod>(&self, at: usize) -> (&[T; PANEL], &[[T; PANEL]]) {
        let rows = &self.panels[at / PANEL * self.panel_len..][..self.panel_len];
        (bytemuck::cast_ref(&rows[0]), bytemuck::cast_slice(&rows[1..]))
    }

    /// The id, and the coordinates with their padding.
    #[inline(always)]
    pub fn record(&self, at: usize) -> (u32, &[f32]) {
        let words = &self.records[at * self.record_words..][..self.record_words];
        (words[words.len() - 1], bytemuck::cast_slice(&words[..words.len() - 1]))
    }
}
