//! A radius join, as the driver sees it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::blocks;
use super::cpu::{HostBlock, HostSearch};
use super::frame::{Frame, Precision};
use super::gpu::{DeviceBlock, DeviceSearch};
use super::grid::Grid;
use super::input::Points;
use super::margin::Margin;
use super::profile::Profile;
use super::table::euclidean;
use crate::base::error::Result;
use crate::base::stats::{Meter, Stage};
use crate::driver::{
    Block, BlockBytes, BlockPair, CpuSearch, GpuSearch, Job, Ledger, Partitions, Side, TileCost,
};
use crate::gpu::GROUP_SIZE;
use crate::gpu::memory::Allocator;

/// Coordinates of doubtful pairs that the host holds at a time, of each side.
const GATHERED_VALUES: usize = 1 << 22;

/// The frame and grid that both sides of a join share, and the right side's blocks under them.
pub struct Layout {
    pub profile: Arc<Profile>,
    pub grid: Grid,
    right_blocks: Partitions,
}

impl Layout {
    pub fn new(profile: Arc<Profile>, grid_axes: usize) -> Arc<Self> {
        Arc::new(Self {
            grid: profile.grid(grid_axes),
            profile,
            right_blocks: Partitions::default(),
        })
    }

    pub fn frame(&self) -> &Frame {
        &self.profile.frame
    }
}

pub struct RadiusJob<'j> {
    pub left: Points<'j>,
    pub right: Points<'j>,
    pub self_join: bool,
    pub radius: f64,
    pub estimated_candidates: u64,
    pub layout: Arc<Layout>,
    pub left_blocks: Partitions,
}

impl RadiusJob<'_> {
    pub fn matches(&self, left_id: u32, right_id: u32) -> bool {
        self.distance(left_id, right_id) <= self.radius
    }

    pub fn margin(&self, left: Precision, right: Precision) -> Margin {
        Margin::new(
            self.radius * self.layout.frame().scale,
            self.left.dimensions(),
            left.max(right),
        )
    }
}

/// The cost of each tile in a nested loop. A tile shares its candidates, so under `later_only` they
/// start at the tile's first query.
pub fn nested_loop_costs(pair: BlockPair) -> Vec<TileCost> {
    let (queries, points) = (pair.left.rows.len() as u64, pair.right.rows.len() as u64);
    let cost = |first: u64| {
        let (tile, longest) = (
            (queries - first).min(GROUP_SIZE.into()),
            if pair.later_only { points - first } else { points },
        );
        let earlier = if pair.later_only { tile * (tile + 1) / 2 } else { 0 };
        let candidates = tile * longest - earlier;
        TileCost { longest: if candidates > 0 { longest as u32 } else { 0 }, candidates }
    };
    (0..queries).step_by(GROUP_SIZE as usize).map(cost).collect()
}

impl Job for RadiusJob<'_> {
    fn len(&self, side: Side) -> u32 {
        if side == Side::Left { self.left.len() } else { self.right.len() }
    }

    fn is_self_join(&self) -> bool {
        self.self_join
    }

    fn estimated_candidates(&self) -> u64 {
        self.estimated_candidates
    }

    fn distance(&self, left_id: u32, right_id: u32) -> f64 {
        self.left.table().distance(left_id, self.right.table(), right_id)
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
            let is_match = |a: &[f64], b: &[f64]| {
                euclidean(a.iter().zip(b).map(|(a, b)| a - b)) <= self.radius
            };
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
        blocks::least_distance(left, right) > self.radius
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        DeviceBlock::bytes(&self.layout, block_len)
    }

    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()> {
        match allocator {
            Some(allocator) => {
                DeviceBlock::of(block, &self.right, &self.layout, allocator).map(drop)
            }
            None => meter.time(Stage::Index, || {
                HostBlock::of(block, self.right.table(), &self.layout).map(drop)
            }),
        }
    }

    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
    ) -> Result<(Box<dyn GpuSearch>, Ledger)> {
        let (search, ledger) = DeviceSearch::new(self, pair, allocator)?;
        Ok((Box::new(search), ledger))
    }

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>> {
        Ok(Box::new(meter.time(Stage::Index, || HostSearch::new(self, pair))?))
    }
}
