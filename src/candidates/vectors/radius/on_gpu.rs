//! Two device blocks, the kernel that joins them, and their work cut into items.

use std::sync::{Arc, OnceLock};

use bytemuck::Zeroable;

use super::index::RadiusIndex;
use super::stretches::Stretches;
use super::stretches_on_gpu;
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::candidates::vectors::device::block::{BlockSource, DeviceBlock, DeviceIndex};
use crate::candidates::vectors::device::comparison::{BlocksUniform, RecordKernels};
use crate::candidates::vectors::device::tiles::{self, SketchesUniform, WALK_STEPS};
use crate::exec::sink::Detail;
use crate::exec::tile_costs::count_spans;
use crate::exec::{BlockPair, GpuSearch, Ledger, Stages};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::{GROUP_SIZE, Gpu, shader_struct};
use crate::measures::common::margin::Margin;

/// A thread hands over each.
pub const MOST_BINS: usize = GROUP_SIZE as usize;

shader_struct! {
    pub struct BinsUniform as "Bins" {
        edges: [[f32; 4]; MOST_BINS],
        count: u32,
        padding: [u32; 3],
    }
}

impl BinsUniform {
    fn of(margins: &[Margin]) -> Self {
        let mut bins = Self { count: margins.len() as u32, ..Zeroable::zeroed() };
        for (edge, margin) in bins.edges.iter_mut().zip(margins) {
            *edge = [margin.outer, margin.inner, margin.exact, 0.0];
        }
        bins
    }
}

pub struct RadiusSearchOnGpu<'s> {
    join: &'s RadiusIndex<'s>,
    left: Arc<DeviceBlock>,
    right: Arc<DeviceBlock>,
    stages: Stages,
    /// These take the place of any of the blocks' buffers that have the same name.
    own_buffers: Vec<(&'static str, Buffer)>,
}

/// What runs on each batch; and for a grid, the kernel that counts its candidates.
fn kernels(join: &RadiusIndex, gpu: &Gpu) -> (Stages, Option<Variant>) {
    let (norm, quads) = (join.criterion.norm(), join.layout.frame().record_words() as u32 / 4);
    let comparison = RecordKernels { norm, quads, short_circuit: join.short_circuit };
    if let Some(sketcher) = &join.layout.sketcher {
        let filter = Some(tiles::variant(gpu, norm, sketcher.shape).with("NEAREST", false));
        return (Stages::Runs { filter, search: comparison.refining() }, None);
    }
    let axes = join.layout.grid.axes.len();
    let [joining, counting] = match join.stretches {
        Stretches::Whole => comparison.on_grid(axes),
        Stretches::Glance(_) => stretches_on_gpu::variants(comparison, axes, false),
        Stretches::Unjoined(_) => stretches_on_gpu::variants(comparison, axes, true),
    };
    let search = if join.bin_edges.is_empty() { joining } else { comparison.binning(axes) };
    (Stages::Runs { filter: None, search }, Some(counting))
}

impl<'s> RadiusSearchOnGpu<'s> {
    pub async fn new(
        join: &'s RadiusIndex<'s>,
        pair: BlockPair<'_>,
        allocator: Allocator<'_>,
        detail: Detail,
    ) -> Result<(Self, Ledger)> {
        let (stages, counting) = kernels(join, allocator.gpu);
        let variants = stages
            .clone()
            .variants(detail)
            .into_iter()
            .chain([counting.clone()])
            .flatten()
            .collect();
        let (layout, own_radii) = (&*join.layout, join.own_radii());
        let sources = [
            BlockSource {
                block: pair.left,
                points: join.left.of_queries(pair.queries),
                layout,
                own_radii,
            },
            BlockSource { block: pair.right, points: join.right, layout, own_radii: None },
        ];
        let [left, right] = DeviceBlock::of_both(sources, allocator, variants).await?;
        let [left_len, right_len] = [pair.left, pair.right].map(|block| block.rows.len() as u32);
        let (quads, later_only) =
            (join.layout.frame().record_words() as u32 / 4, pair.later_only.into());
        let margin = join.margin(left.precision.max(right.precision));
        let blocks = BlocksUniform {
            margin,
            left_len,
            right_len,
            quads,
            later_only,
            has_own_radii: own_radii.is_some().into(),
            ..Zeroable::zeroed()
        };
        let mut own_buffers = vec![("blocks", allocator.uniform(&blocks)?)];
        if !join.bin_edges.is_empty() {
            let edges = BinsUniform::of(&join.bin_margins(left.precision.max(right.precision)));
            own_buffers.push(("bins", allocator.uniform(&edges)?));
        }
        if let Some(sketcher) = &join.layout.sketcher {
            let width = sketcher.shape.width as u32;
            let reach = if own_radii.is_some() { 0.0 } else { sketcher.reach(join.radii()) };
            let sketches = SketchesUniform { left_len, right_len, width, later_only, reach };
            own_buffers.push(("sketches", allocator.uniform(&sketches)?));
        }
        let (stretches, copies) = (&join.stretches, [&*left, &*right]);
        own_buffers.extend(
            stretches_on_gpu::buffers(stretches, &layout.grid, pair, copies, allocator).await?,
        );
        let search = Self { join, left, right, stages, own_buffers };
        let ledger =
            allocator.meter.timed(Stage::Index, search.ledger(pair, counting, allocator)).await?;
        Ok((search, ledger))
    }

    async fn ledger(
        &self,
        pair: BlockPair<'_>,
        counting: Option<Variant>,
        allocator: Allocator<'_>,
    ) -> Result<Ledger> {
        let join = self.join;
        if let (
            Some(sketcher),
            DeviceIndex::Tiles { tiling: queries, .. },
            DeviceIndex::Tiles { tiling, .. },
        ) = (&join.layout.sketcher, &self.left.index, &self.right.index)
        {
            let spans = join.spans(sketcher, [queries, tiling], pair);
            return Ok(Ledger::new(spans, tiles::window(sketcher.shape)));
        }
        let (counting, queries) = (counting.expect("a grid has one"), pair.left.rows.len() as u32);
        let is_whole = std::ptr::eq(pair.left, pair.right) && queries == join.left.len();
        let kept = is_whole.then(|| &join.new_ledgers[usize::from(pair.later_only)]);
        if let Some(ledger) = kept.and_then(OnceLock::get) {
            return Ok(ledger.clone());
        }
        let spans = count_spans(counting, queries, &self.buffers(), allocator).await?;
        let quads = join.layout.frame().record_words() as u32 / 4;
        let ledger = Ledger::new(spans, (WALK_STEPS / quads).clamp(1, 2048));
        kept.inspect(|kept| _ = kept.set(ledger.clone()));
        Ok(ledger)
    }
}

impl GpuSearch for RadiusSearchOnGpu<'_> {
    fn stages(&self) -> Stages {
        self.stages.clone()
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let mut buffers: Vec<_> = self.own_buffers.iter().map(|(name, it)| (*name, it)).collect();
        buffers.extend([("left", &self.left.records), ("right", &self.right.records)]);
        let mut of_index = self.right.index.buffers(&self.left.index);
        of_index.retain(|(name, _)| self.own_buffers.iter().all(|(own, _)| own != name));
        buffers.extend(of_index);
        buffers
    }

    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        self.join.settle(doubts)
    }
}
