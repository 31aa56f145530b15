//! Tile against tile on the CPU: each block's sketch and records, and the refinement of survivors.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::search::WINDOW_WORDS;
use super::tile_kernel;
use crate::base::column;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::exec::sink::Detail;
use crate::exec::{Block, BlockPair, CpuSearch, Ledger, RunBuffer, WorkItem};
use crate::vectors::frame::Precision;
use crate::vectors::layout::{Layout, host_block_len};
use crate::vectors::margin::{Extent, Margin};
use crate::vectors::metric::Norm;
use crate::vectors::own_radii::OwnRadii;
use crate::vectors::radius_index::RadiusIndex;
use crate::vectors::table::Table;
use crate::vectors::tiles::{PANEL, Row, Sketcher, Tiling};

/// Panels that one thread makes at a time.
const SHARE: usize = 8;

pub struct HostTiles {
    pub tiling: Tiling,
    panels: Vec<Row>,
    panel_len: usize,
    records: Vec<u32>,
    record_words: usize,
    pub(super) extents: Vec<Extent>,
    precision: Precision,
}

impl HostTiles {
    pub fn of(
        block: &Block,
        table: &Table,
        layout: &Layout,
        sketcher: &Sketcher,
    ) -> Result<Arc<Self>> {
        block.host_copy(table.len <= host_block_len(table), || {
            let (tiling, frame) = (Tiling::new(&block.rows, table, layout)?, layout.frame());
            let (len, panel_len, words) =
                (block.rows.len(), 1 + sketcher.shape.width, frame.record_words());
            let mut panels = column::zeroed(len.div_ceil(PANEL) * panel_len)?;
            let mut records = column::zeroed(len * words)?;
            let fill = |(share, (mut panels, records)): (usize, (&mut [Row], &mut [u32]))| {
                let (first, count) = (share * SHARE, panels.len() / panel_len);
                tiling.sketch((table, sketcher), first..first + count, |panel| {
                    panels.split_off_mut(..panel_len).expect("it has room").copy_from_slice(panel);
                });
                let points = first * PANEL..first * PANEL + records.len() / words;
                frame.pack(table, &tiling.rows, points, records)
            };
            let shares = panels
                .par_chunks_mut(SHARE * panel_len)
                .zip(records.par_chunks_mut(SHARE * PANEL * words));
            let precision = shares.enumerate().map(fill).max().unwrap_or(Precision::Lattice);
            let extents = column::generate(len, |at| {
                let record = &records[at * words..][..table.dimensions];
                Extent::of(sketcher.norm, bytemuck::cast_slice(record))
            })?;
            Ok(Self { tiling, panels, panel_len, records, record_words: words, extents, precision })
        })
    }

    /// The terms and the axes of the panel that holds the point `at`.
    #[inline(always)]
    pub(super) fn panel(&self, at: usize) -> (&Row, &[Row]) {
        let rows = &self.panels[at / PANEL * self.panel_len..][..self.panel_len];
        (&rows[0], &rows[1..])
    }

    /// The id, and the coordinates with their padding.
    #[inline(always)]
    pub(super) fn record(&self, at: usize) -> (u32, &[f32]) {
        let words = &self.records[at * self.record_words..][..self.record_words];
        (words[words.len() - 1], bytemuck::cast_slice(&words[..words.len() - 1]))
    }
}

pub struct TileSearch<'s> {
    pub(super) job: &'s RadiusIndex<'s>,
    pub(super) pair: BlockPair<'s>,
    pub(super) left: Arc<HostTiles>,
    pub(super) right: Arc<HostTiles>,
    margin: Margin,
    reach: f32,
    sketcher: &'s Sketcher,
}

impl<'s> TileSearch<'s> {
    pub fn new(job: &'s RadiusIndex, sketcher: &'s Sketcher, pair: BlockPair<'s>) -> Result<Self> {
        let left = HostTiles::of(
            pair.left,
            &job.left.table().of_queries(pair.queries),
            &job.layout,
            sketcher,
        )?;
        let right = match std::ptr::eq(pair.left, pair.right) {
            true => left.clone(),
            false => HostTiles::of(pair.right, job.right.table(), &job.layout, sketcher)?,
        };
        let (margin, reach) =
            (job.margin(left.precision.max(right.precision)), sketcher.reach(job.radii()));
        Ok(Self { job, pair, left, right, margin, reach, sketcher })
    }

    #[inline(always)]
    pub(super) fn margin_of(&self, left_id: u32) -> Margin {
        let precision = || self.left.precision.max(self.right.precision);
        self.job.own_radii().map_or(self.margin, |own| own.margin(left_id, precision()))
    }

    /// What the filter adds to the term of the query at `place`.
    pub(super) fn reach_at(&self, place: usize) -> f32 {
        let own_reach = |own: OwnRadii| self.sketcher.reach(own.of(self.left.record(place).0));
        self.job.own_radii().map_or(self.reach, own_reach)
    }
}

impl CpuSearch for TileSearch<'_> {
    fn ledger(&self) -> Ledger {
        let spans =
            self.job.spans(self.sketcher, [&self.left.tiling, &self.right.tiling], self.pair);
        let window = (WINDOW_WORDS / self.sketcher.shape.width).clamp(256, 4096);
        Ledger::new(spans, window.next_multiple_of(PANEL) as u32)
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        macro_rules! search {
            ($norm:ident, $products:literal) => {
                dispatch!(Level::new(), simd => tile_kernel::search::<_, { Norm::$norm as usize }, $products>(simd, self, items, detail, out))
            };
        }
        match (self.job.criterion.norm(), self.sketcher.shape.filter) {
            (Norm::Euclidean, Filter::Differences) => search!(Euclidean, false),
            // Halves are kept as f32, whose products are within the margin of the matrix units'.
            (Norm::Euclidean, _) => search!(Euclidean, true),
            (Norm::Manhattan, _) => search!(Manhattan, false),
            (Norm::Chebyshev, _) => search!(Chebyshev, false),
        }
    }
}
