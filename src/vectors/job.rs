//! A radius join, as the driver sees it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::blocks;
use super::cpu::{HostBlock, HostSearch, HostTiles, TileSearch};
use super::frame::Precision;
use super::gpu::{DeviceBlock, DeviceSearch};
use super::input::Points;
use super::layout::{Layout, host_block_len};
use super::margin::Margin;
use super::metric::{Criterion, Radii};
use super::tiles::{Sketcher, Tiling};
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};
use crate::driver::{
    Block, BlockBytes, BlockPair, CpuSearch, GpuSearch, Job, Ledger, Partitions, Side, Span,
    Workload,
};
use crate::gpu::memory::Allocator;

/// Coordinates of doubtful pairs that the host holds at a time, of each side.
const GATHERED_VALUES: usize = 1 << 22;

pub struct RadiusJob<'j> {
    pub left: Points<'j>,
    pub right: Points<'j>,
    pub self_join: bool,
    pub criterion: Criterion,
    pub short_circuit: bool,
    pub work: Workload,
    pub layout: Arc<Layout>,
    pub left_blocks: Partitions,
    /// Of a self-join in one block, over whole rows and over later points: a second pass reuses them.
    pub counted_spans: [OnceLock<Vec<Span>>; 2],
}

impl RadiusJob<'_> {
    pub fn matches(&self, left_id: u32, right_id: u32) -> bool {
        self.criterion.accepts(self.distance(left_id, right_id))
    }

    pub fn radii(&self) -> Radii {
        self.criterion.radii(self.left.dimensions())
    }

    pub fn margin(&self, left: Precision, right: Precision) -> Margin {
        let radii = self.radii().scaled(self.layout.frame().scale);
        Margin::new(self.criterion.norm(), radii, self.left.dimensions(), left.max(right))
    }

    pub fn spans(
        &self,
        sketcher: &Sketcher,
        [left, right]: [&Tiling; 2],
        pair: BlockPair,
    ) -> Vec<Span> {
        left.spans(
            right,
            pair.later_only,
            self.criterion.norm(),
            sketcher.stretched(self.radii().outer),
        )
    }
}

impl Job for RadiusJob<'_> {
    fn len(&self, side: Side) -> u32 {
        if side == Side::Left { self.left.len() } else { self.right.len() }
    }

    fn is_self_join(&self) -> bool {
        self.self_join
    }

    fn workload(&self) -> Workload {
        self.work
    }

    fn distance(&self, left_id: u32, right_id: u32) -> f64 {
        self.criterion.value_of_rows((self.left.table(), left_id), (self.right.table(), right_id))
    }

    fn settle(
        &self,
        doubts: &[[u32; 2]],
        allocator: Allocator,
        scratch_bytes: u64,
    ) -> Result<Vec<[u32; 2]>> {
        if let (Points::Host(_), Points::Host(_)) = (self.left, self.right) {
            return Ok(doubts
                .par_iter()
                .with_min_len(256)
                .copied()
                .filter(|&[left, right]| self.matches(left, right))
                .collect());
        }
        let (dimensions, mut accepted) = (self.left.dimensions(), Vec::new());
        for doubts in doubts.chunks((GATHERED_VALUES / dimensions).max(1)) {
            let rows = |points: Points, side: usize| {
                points.rows(
                    &doubts.iter().map(|pair| pair[side]).collect::<Vec<_>>(),
                    Some((allocator, scratch_bytes)),
                )
            };
            let (left, right) = (rows(self.left, 0)?, rows(self.right, 1)?);
            let is_match =
                |a: &[f64], b: &[f64]| self.criterion.accepts(self.criterion.value(a, b));
            let rows = left.chunks(dimensions).zip(right.chunks(dimensions));
            accepted.extend(
                doubts.iter().zip(rows).filter(|(_, (a, b))| is_match(a, b)).map(|(pair, _)| *pair),
            );
        }
        Ok(accepted)
    }

    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>> {
        let (points, kept) = match side {
            Side::Left => (&self.left, &self.left_blocks),
            Side::Right => (&self.right, &self.layout.right_blocks),
        };
        let divide = || blocks::divide(points, rows.clone(), block_len);
        if rows == (0..points.len()) { kept.get(points.len(), block_len, divide) } else { divide() }
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        blocks::least_distance(self.criterion.norm(), left, right) > self.radii().outer
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        DeviceBlock::bytes(&self.layout, block_len)
    }

    fn host_block_len(&self) -> u32 {
        host_block_len(self.left.table()).min(host_block_len(self.right.table()))
    }

    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()> {
        match allocator {
            Some(allocator) => {
                DeviceBlock::of(block, &self.right, &self.layout, allocator).map(drop)
            }
            None if self.right.len() > self.host_block_len() => Ok(()),
            None => meter.time(Stage::Index, || match &self.layout.sketcher {
                Some(sketcher) => {
                    HostTiles::of(block, self.right.table(), &self.layout, sketcher).map(drop)
                }
                None => HostBlock::of(block, self.right.table(), &self.layout).map(drop),
            }),
        }
    }

    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
        _: u64,
    ) -> Result<(Box<dyn GpuSearch + '_>, Ledger)> {
        let (search, ledger) = DeviceSearch::new(self, pair, allocator)?;
        Ok((Box::new(search), ledger))
    }

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>> {
        meter.time(Stage::Index, || {
            Ok(match &self.layout.sketcher {
                Some(sketcher) => {
                    Box::new(TileSearch::new(self, sketcher, pair)?) as Box<dyn CpuSearch>
                }
                None => Box::new(HostSearch::new(self, pair)?),
            })
        })
    }
}
