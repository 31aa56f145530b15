//! A grid or tiles under a radius, as the executor sees them.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::blocks;
use super::cpu::{HostBlock, HostSearch, HostTiles, TileSearch};
use super::frame::Precision;
use super::gpu::{BlockSource, DeviceBlock, RadiusSearchOnGpu};
use super::input::Points;
use super::layout::{Layout, host_block_len};
use super::margin::Margin;
use super::metric::{Criterion, Radii};
use super::own_radii::OwnRadii;
use super::routes::Router;
use super::tiles::{Sketcher, Tiling};
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage};
use crate::candidates::Workload;
use crate::exec::sink::Detail;
use crate::exec::{
    Block, BlockBytes, BlockPair, Candidates, CpuSearch, Division, GpuSearch, Ledger, Partitions,
    Queries, Routes, Routing, Span, Traits,
};
use crate::gpu::memory::Allocator;

/// The rows of doubtful pairs lie all over the input, and are asked for this many early.
const AHEAD: usize = 8;

pub struct RadiusIndex<'j> {
    pub left: Points<'j>,
    pub right: Points<'j>,
    /// With the greatest of any own radii.
    pub criterion: Criterion,
    pub own_radii: Option<&'j [f64]>,
    pub short_circuit: bool,
    pub work: Workload,
    pub layout: Arc<Layout>,
    /// Ascending ranks. If there are any, a match's left id is the number of the first that it is within.
    pub bin_edges: &'j [f64],
    pub left_blocks: Partitions,
    /// Of a self-join in one block, over whole rows and over later points: a second pass reuses them.
    pub new_ledgers: [OnceLock<Ledger>; 2],
}

impl RadiusIndex<'_> {
    /// The same index under another `criterion`, with nothing kept of its left side.
    pub fn under(&self, criterion: Criterion) -> Self {
        let (left_blocks, new_ledgers) = Default::default();
        Self { criterion, layout: self.layout.clone(), left_blocks, new_ledgers, ..*self }
    }

    pub fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.criterion.value_of_rows((self.left.table(), left_id), (self.right.table(), right_id))
    }

    pub fn matches(&self, left_id: u32, right_id: u32) -> bool {
        let value = self.value(left_id, right_id);
        match self.own_radii {
            Some(radii) => value <= radii[left_id as usize],
            None => self.criterion.accepts(value),
        }
    }

    /// The number of the first edge that the pair is within; or of edges.
    pub fn bin_of(&self, left_id: u32, right_id: u32) -> usize {
        let rank = self.criterion.sign() * self.value(left_id, right_id);
        self.bin_edges.partition_point(|&edge| edge < rank)
    }

    /// The pairs that the definition accepts. The points must be on the host.
    pub fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        let settled = |(at, &[left, right]): (usize, &[u32; 2])| {
            if let Some(&[left_id, right_id]) = doubts.get(at + AHEAD) {
                self.left.table().given.prefetch(&[left_id]);
                self.right.table().given.prefetch(&[right_id]);
            }
            match self.bin_edges.len() {
                0 => self.matches(left, right).then_some([left, right]),
                bins => {
                    Some([self.bin_of(left, right) as u32, right]).filter(|it| it[0] < bins as u32)
                }
            }
        };
        doubts.par_iter().enumerate().with_min_len(256).filter_map(settled).collect()
    }

    pub fn radii(&self) -> Radii {
        self.criterion.radii(self.left.dimensions())
    }

    #[inline(always)]
    pub fn own_radii(&self) -> Option<OwnRadii<'_>> {
        self.own_radii.map(|radii| OwnRadii {
            radii,
            criterion: self.criterion,
            frame: self.layout.frame(),
        })
    }

    pub fn margin(&self, precision: Precision) -> Margin {
        self.margin_under(self.criterion, precision)
    }

    pub fn bin_margins(&self, precision: Precision) -> Vec<Margin> {
        let margin = |&edge| self.margin_under(self.criterion.at_rank(edge), precision);
        self.bin_edges.iter().map(margin).collect()
    }

    fn margin_under(&self, criterion: Criterion, precision: Precision) -> Margin {
        let radii = criterion.radii(self.left.dimensions()).scaled(self.layout.frame().scale);
        Margin::new(criterion.norm(), radii, self.left.dimensions(), precision)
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

impl Candidates for RadiusIndex<'_> {
    fn traits(&self) -> Traits {
        self.work.traits(self.right.len())
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        DeviceBlock::bytes(&self.layout, block_len, self.own_radii.is_some())
    }

    fn host_block_len(&self) -> u32 {
        host_block_len(self.left.table()).min(host_block_len(self.right.table()))
    }

    fn divide<'d>(
        &'d self,
        queries: &'d Queries,
        block_len: u32,
        _: &'d [Allocator],
    ) -> Coroutine<'d, Result<Division>> {
        Box::pin(async move {
            let left =
                || blocks::divide(&self.left.of_queries(queries), &queries.rows(), block_len);
            Division::of(queries, self.layout.right_blocks(&self.right, block_len)?, || {
                let is_whole = queries.are_all_of(self.left.len());
                if is_whole { self.left_blocks.get(queries.len(), block_len, left) } else { left() }
            })
        })
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        blocks::least_distance(self.criterion.norm(), left, right) > self.radii().outer
    }

    fn route(
        &self,
        queries: &Queries,
        left: &Block,
        right: &[&Block],
        _: Routing,
    ) -> Option<Routes> {
        let (Points::Host(table), Points::Host(_)) = (&self.left.of_queries(queries), &self.right)
        else {
            return None;
        };
        let (own_radii, reach) = (self.own_radii(), self.radii().outer);
        let reach_of = |row| own_radii.map_or(reach, |own| own.of(table.id_of(row)).outer);
        Some(Router { table, norm: self.criterion.norm(), left, right }.within(reach_of, false))
    }

    fn prepare<'p>(
        &'p self,
        block: &'p Block,
        device: Option<Allocator<'p>>,
        meter: &'p Meter,
    ) -> Coroutine<'p, Result<()>> {
        let (points, layout) = (self.right, &*self.layout);
        Box::pin(async move {
            match device {
                Some(allocator) => DeviceBlock::of(
                    BlockSource { block, points, layout, own_radii: None },
                    allocator,
                )
                .await
                .map(drop),
                None if points.len() > self.host_block_len() => Ok(()),
                None => meter.time(Stage::Index, || match &layout.sketcher {
                    Some(sketcher) => {
                        HostTiles::of(block, points.table(), layout, sketcher).map(drop)
                    }
                    None => HostBlock::of(block, points.table(), layout).map(drop),
                }),
            }
        })
    }

    fn on_gpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        allocator: Allocator<'s>,
        _: u64,
        detail: Detail,
    ) -> Coroutine<'s, Result<(Box<dyn GpuSearch + 's>, Ledger)>> {
        Box::pin(async move {
            let (search, ledger) = RadiusSearchOnGpu::new(self, pair, allocator, detail).await?;
            Ok((Box::new(search) as Box<dyn GpuSearch>, ledger))
        })
    }

    fn on_cpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        meter: &'s Meter,
    ) -> Coroutine<'s, Result<Box<dyn CpuSearch + 's>>> {
        let search = move || -> Result<Box<dyn CpuSearch>> {
            Ok(match &self.layout.sketcher {
                Some(sketcher) => Box::new(TileSearch::new(self, sketcher, pair)?),
                None => Box::new(HostSearch::new(self, pair)?),
            })
        };
        Box::pin(async move { meter.time(Stage::Index, search) })
    }
}
