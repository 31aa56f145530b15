//! Two device blocks, the kernel that joins them, and their work cut into items.

use std::sync::{Arc, OnceLock};

use bytemuck::Zeroable;

use super::DeviceBlock;
use super::block::DeviceIndex;
use super::grid_build::lookup_variant;
use super::tiles::{self, SketchesUniform, with_norm};
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::driver::tile_costs::count_spans;
use crate::driver::{BlockPair, GpuSearch, Ledger, Stages};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::{GROUP_SIZE, shader_struct};
use crate::vectors::job::RadiusJob;
use crate::vectors::margin::Margin;
use crate::vectors::metric::Norm;

/// Records up to this long get a kernel of their own, with the query in registers.
const MOST_UNROLLED_QUADS: u32 = 4;
/// Loop iterations of one thread's walk. Two walks by lanes that diverge stay below the 65,535
/// after which old lavapipe gives up.
pub const WALK_STEPS: u32 = 8192;
/// A thread hands over each.
pub const MOST_BINS: usize = GROUP_SIZE as usize;

shader_struct! {
    pub struct BlocksUniform as "Blocks" {
        margin: Margin,
        padding: [u32; 2],
        left_len: u32,
        right_len: u32,
        quads: u32,
        later_only: u32,
    }
}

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

/// The kernels that compare whole records.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub norm: Norm,
    pub quads: u32,
    pub short_circuit: bool,
}

impl Comparison {
    /// The join on a grid of `axes`, and the count of its candidates.
    pub fn on_grid(self, axes: usize) -> [Variant; 2] {
        let counting = Self { norm: Norm::Euclidean, quads: u32::MAX, short_circuit: false };
        [
            self.specialise(lookup_variant("vectors/grid_join.wgsl", axes)),
            counting.specialise(lookup_variant("vectors/grid_cost.wgsl", axes)),
        ]
    }

    pub fn binning(self, axes: usize) -> Variant {
        self.specialise(lookup_variant("vectors/grid_bins.wgsl", axes))
    }

    pub fn refining(self) -> Variant {
        self.specialise(Variant::of("vectors/refine.wgsl"))
    }

    pub fn specialise(self, variant: Variant) -> Variant {
        with_norm(variant, self.norm)
            .with("QUADS", if self.quads <= MOST_UNROLLED_QUADS { self.quads } else { 0 })
            .with("SHORT_CIRCUIT", self.short_circuit && self.quads > 1)
    }
}

pub struct DeviceSearch {
    left: Arc<DeviceBlock>,
    right: Arc<DeviceBlock>,
    blocks: Buffer,
    variant: Variant,
    /// A tile filter and its parameters.
    filter: Option<(Variant, Buffer)>,
    bins: Option<Buffer>,
}

impl DeviceSearch {
    pub fn new(job: &RadiusJob, pair: BlockPair, allocator: Allocator) -> Result<(Self, Ledger)> {
        let left = DeviceBlock::of(pair.left, &job.left, &job.layout, allocator)?;
        let right = DeviceBlock::of(pair.right, &job.right, &job.layout, allocator)?;
        let [left_len, right_len] = [pair.left, pair.right].map(|block| block.rows.len() as u32);
        let (norm, later_only) = (job.criterion.norm(), pair.later_only.into());
        let quads = job.layout.frame().record_words() as u32 / 4;
        let comparison = Comparison { norm, quads, short_circuit: job.short_circuit };
        let margin = job.margin(left.precision, right.precision);
        let blocks =
            BlocksUniform { margin, padding: [0; 2], left_len, right_len, quads, later_only };
        let blocks = allocator.uniform(&blocks)?;

        allocator.meter.time(Stage::Index, || {
            let (
                Some(sketcher),
                DeviceIndex::Tiles { tiling: queries, .. },
                DeviceIndex::Tiles { tiling, .. },
            ) = (&job.layout.sketcher, &left.index, &right.index)
            else {
                let axes = job.layout.grid.axes.len();
                let ([mut variant, counting], mut bins) = (comparison.on_grid(axes), None);
                if !job.bin_edges.is_empty() {
                    let edges =
                        BinsUniform::of(&job.bin_margins(left.precision.max(right.precision)));
                    (variant, bins) = (comparison.binning(axes), Some(allocator.uniform(&edges)?));
                }
                let search = Self { left, right, blocks, variant, filter: None, bins };
                let is_whole = std::ptr::eq(pair.left, pair.right) && left_len == job.left.len();
                let kept = is_whole.then(|| &job.counted_spans[usize::from(pair.later_only)]);
                let spans = match kept.and_then(OnceLock::get) {
                    Some(spans) => spans.clone(),
                    None => count_spans(counting, left_len, &search.buffers(), allocator)?,
                };
                kept.inspect(|kept| _ = kept.get_or_init(|| spans.clone()));
                return Ok((search, Ledger::new(spans, (WALK_STEPS / quads).clamp(1, 2048))));
            };
            let (shape, spans) = (sketcher.shape, job.spans(sketcher, [queries, tiling], pair));
            let filter = tiles::variant(allocator.gpu, norm, shape).with("NEAREST", false);
            let (width, reach) = (shape.width as u32, sketcher.reach(job.radii()));
            let sketches = SketchesUniform { left_len, right_len, width, later_only, reach };
            let filter = Some((filter, allocator.uniform(&sketches)?));
            let search =
                Self { left, right, blocks, variant: comparison.refining(), filter, bins: None };
            Ok((search, Ledger::new(spans, tiles::window(shape))))
        })
    }
}

impl GpuSearch for DeviceSearch {
    fn stages(&self) -> Stages {
        let filter = self.filter.as_ref().map(|(variant, _)| variant.clone());
        Stages::Runs { filter, search: self.variant.clone() }
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let mut buffers = vec![
            ("blocks", &self.blocks),
            ("left", &self.left.records),
            ("right", &self.right.records),
        ];
        buffers.extend(self.filter.as_ref().map(|(_, sketches)| ("sketches", sketches)));
        buffers.extend(self.bins.as_ref().map(|bins| ("bins", bins)));
        buffers.extend(self.right.index.buffers(&self.left.index));
        buffers
    }
}
