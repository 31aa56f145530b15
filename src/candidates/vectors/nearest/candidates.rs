//! A tree, tiles or the hybrid's grid under a search for the nearest, as the executor sees them.

use super::bags::memory::BagMemory;
use super::bags::search::BagSearch;
use super::index::{Effort, NearestIndex, Sizes};
use super::on_cpu::{HostIndex, NearestSearchOnCpu};
use super::on_gpu::{ListMemory, WalkOnGpu};
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage};
use crate::candidates::vectors::blocks;
use crate::candidates::vectors::device::block::{BlockSource, DeviceBlock};
use crate::candidates::vectors::layout::host_block_len;
use crate::candidates::vectors::routes::Router;
use crate::data::vectors::input::Points;
use crate::exec::sink::Detail;
use crate::exec::{
    Assignment, Block, BlockBytes, BlockPair, Candidates, CpuSearch, Division, GpuSearch, Ledger,
    Queries, Routes, Routing, Sharing, Traits,
};
use crate::gpu::memory::Allocator;

/// Several devices cannot share a block of queries, so there are this many for each.
const BLOCKS_A_DEVICE: u32 = 4;

impl Candidates for NearestIndex<'_> {
    fn traits(&self) -> Traits {
        Traits {
            sharing: Sharing::Queries,
            tightens: true,
            ..self.work.traits(self.points()[1].len())
        }
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        let bytes = DeviceBlock::bytes(&self.layout, block_len, false);
        let scratch = match self.layout.sketcher {
            Some(_) => BagMemory::least_bytes(self, block_len),
            None => ListMemory::new(self, block_len, 0).bytes(),
        };
        BlockBytes {
            scratch: bytes.scratch + scratch.total,
            largest_buffer: bytes.largest_buffer.max(scratch.largest_buffer),
            ..bytes
        }
    }

    fn useful_spare_bytes(&self, queries: u32) -> u64 {
        if self.layout.sketcher.is_none() {
            return ListMemory::new(self, queries, u64::MAX).bytes().total;
        }
        let (left, right) = self.sides.points();
        let meets_itself = left.is_none() && queries == right.len() && self.effort == Effort::Usual;
        let sizes = Sizes { queries: queries.max(1), points: right.len().max(1), meets_itself };
        BagMemory::useful_bytes(self, sizes)
    }

    fn host_block_len(&self) -> u32 {
        let [left, right] = self.points().map(|points| host_block_len(points.table()));
        left.min(right)
    }

    fn divide<'d>(
        &'d self,
        queries: &'d Queries,
        block_len: u32,
        devices: &'d [Allocator],
    ) -> Coroutine<'d, Result<Division>> {
        Box::pin(async move {
            let [left, right] = self.points();
            let block_len = block_len.min(self.timely_block_len(devices));
            let right = self.layout.right_blocks(&right, block_len)?;
            let rows = match queries {
                Queries::RightSide(len) => self.layout.right_rows(*len),
                _ => queries.rows(),
            };
            let left = |len| blocks::divide(&left.of_queries(queries), &rows, len);
            if let ([_], 2..) = (&right[..], devices.len()) {
                let len = queries.len().div_ceil(BLOCKS_A_DEVICE * devices.len() as u32);
                return Ok(Division {
                    left: left(len.min(block_len))?,
                    right,
                    assignment: Assignment::Free,
                });
            }
            Division::of(queries, right, || left(block_len))
        })
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        let radius = self.criterion.radii(self.points()[0].dimensions()).outer;
        blocks::least_distance(self.criterion.norm(), left, right) > radius
    }

    fn route(
        &self,
        queries: &Queries,
        left: &Block,
        right: &[&Block],
        routing: Routing,
    ) -> Option<Routes> {
        let [Points::Host(table), Points::Host(_)] = self.points() else { return None };
        let table = &table.of_queries(queries);
        let router = Router { table, norm: self.criterion.norm(), left, right };
        let Routing::Beyond { own_block } = routing else { return Some(router.homes()) };
        let reach = |row| self.criterion_of(table.id_of(row)).radii(table.dimensions).outer;
        Some(router.within(reach, !own_block))
    }

    fn prepare<'p>(
        &'p self,
        block: &'p Block,
        device: Option<Allocator<'p>>,
        meter: &'p Meter,
    ) -> Coroutine<'p, Result<()>> {
        let ([_, points], layout) = (self.points(), &*self.layout);
        Box::pin(async move {
            match device {
                Some(allocator) => DeviceBlock::of(
                    BlockSource { block, points, layout, own_radii: None },
                    allocator,
                )
                .await
                .map(drop),
                None if points.len() > self.host_block_len() => Ok(()),
                None => meter
                    .time(Stage::Index, || HostIndex::of(block, points.table(), self).map(drop)),
            }
        })
    }

    fn on_gpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        allocator: Allocator<'s>,
        spare_bytes: u64,
        _: Detail,
    ) -> Coroutine<'s, Result<(Box<dyn GpuSearch + 's>, Ledger)>> {
        Box::pin(async move {
            match &self.layout.sketcher {
                Some(sketcher) => {
                    BagSearch::open(self, sketcher, pair, allocator, spare_bytes).await
                }
                None => WalkOnGpu::open(self, pair, allocator, spare_bytes).await,
            }
        })
    }

    fn on_cpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        meter: &'s Meter,
    ) -> Coroutine<'s, Result<Box<dyn CpuSearch + 's>>> {
        Box::pin(async move {
            let search = meter.time(Stage::Index, || NearestSearchOnCpu::new(self, pair))?;
            Ok(Box::new(search) as Box<dyn CpuSearch>)
        })
    }
}
