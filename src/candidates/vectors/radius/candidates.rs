//! A grid or tiles under a radius, as the executor sees them.

use super::grid_on_cpu::GridSearchOnCpu;
use super::index::RadiusIndex;
use super::on_gpu::RadiusSearchOnGpu;
use super::stretches::Stretches;
use super::stretches_on_gpu::with_labels;
use super::tiles_on_cpu::TileSearch;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::{Meter, Stage};
use crate::candidates::vectors::blocks;
use crate::candidates::vectors::device::block::{BlockSource, DeviceBlock};
use crate::candidates::vectors::host::block::HostBlock;
use crate::candidates::vectors::host::tiles::HostTiles;
use crate::candidates::vectors::layout::host_block_len;
use crate::candidates::vectors::routes::Router;
use crate::data::vectors::input::Points;
use crate::exec::sink::Detail;
use crate::exec::{
    Block, BlockBytes, BlockPair, Candidates, CpuSearch, Division, GpuSearch, Ledger, Queries,
    Routes, Routing, Traits,
};
use crate::gpu::memory::Allocator;

impl Candidates for RadiusIndex<'_> {
    fn traits(&self) -> Traits {
        self.work.traits(self.right.len())
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        let bytes = DeviceBlock::bytes(&self.layout, block_len, self.own_radii.is_some());
        match self.stretches {
            Stretches::Unjoined(_) => with_labels(bytes, &self.layout.grid, block_len),
            Stretches::Whole | Stretches::Glance(_) => bytes,
        }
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
                        HostTiles::of(block, points.table(), layout, sketcher, &self.control)
                            .map(drop)
                    }
                    None => HostBlock::of(block, points.table(), layout, &self.control).map(drop),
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
        let search = async move {
            Result::<Box<dyn CpuSearch>>::Ok(match &self.layout.sketcher {
                Some(sketcher) => Box::new(TileSearch::new(self, sketcher, pair)?),
                None => Box::new(GridSearchOnCpu::new(self, pair).await?),
            })
        };
        Box::pin(meter.timed(Stage::Index, search))
    }
}
