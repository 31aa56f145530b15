//! Two device blocks, the kernel that joins them, and their work cut into items.

use std::sync::Arc;

use super::DeviceBlock;
use super::grid_build::lookup_variant;
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::driver::{BlockPair, GpuSearch, Ledger, TileCost};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, shader_struct};
use crate::vectors::job::{RadiusJob, nested_loop_costs};
use crate::vectors::margin::Margin;

/// Records up to this long get a kernel of their own, with the query in registers.
const MOST_UNROLLED_QUADS: u32 = 4;
/// Loop iterations of one thread's walk. Two walks by lanes that diverge stay below the 65,535
/// after which old lavapipe gives up.
const WALK_STEPS: u32 = 8192;
const TILE_COST_WORDS: u64 = size_of::<TileCostWords>() as u64 / 4;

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
    pub struct TileCostWords as "TileCost" {
        longest: u32,
        sum_of_low_bytes: u32,
        sum_of_rest: u32,
    }
}

/// The kernels for records of `quads` under a grid of `axes`: the join, and its count of candidates.
pub fn variants(quads: u32, axes: usize) -> (Variant, Option<Variant>) {
    let unrolled = |variant: Variant| {
        variant.with("QUADS", if quads <= MOST_UNROLLED_QUADS { quads } else { 0 })
    };
    let on_grid = |path| unrolled(lookup_variant(path, axes));
    match axes {
        0 => (unrolled(Variant::of("vectors/nested_loop.wgsl")), None),
        _ => (on_grid("vectors/grid_join.wgsl"), Some(on_grid("vectors/grid_cost.wgsl"))),
    }
}

pub struct DeviceSearch {
    left: Arc<DeviceBlock>,
    right: Arc<DeviceBlock>,
    blocks: Buffer,
    quads: u32,
    grid_axes: usize,
}

impl DeviceSearch {
    /// The tile costs and their way back, and a few small buffers.
    pub fn scratch_bytes(len: u32) -> u64 {
        2 * allocated_size(4 * TILE_COST_WORDS * u64::from(len.div_ceil(GROUP_SIZE)))
            + 4 * allocated_size(1)
    }

    pub fn new(job: &RadiusJob, pair: BlockPair, allocator: Allocator) -> Result<(Self, Ledger)> {
        let left = DeviceBlock::of(pair.left, &job.left, &job.layout, allocator)?;
        let right = DeviceBlock::of(pair.right, &job.right, &job.layout, allocator)?;
        let (left_len, quads) =
            (pair.left.rows.len() as u32, job.layout.frame().record_words() as u32 / 4);
        let blocks = allocator.uniform(&BlocksUniform {
            margin: job.margin(left.precision, right.precision),
            padding: [0; 2],
            left_len,
            right_len: pair.right.rows.len() as u32,
            quads,
            later_only: pair.later_only.into(),
        })?;
        let search = Self { left, right, blocks, quads, grid_axes: job.layout.grid.axes.len() };
        let ledger =
            allocator.meter.time(Stage::Index, || match variants(quads, search.grid_axes).1 {
                None => Ok(Ledger::new(
                    nested_loop_costs(pair),
                    32 * (WALK_STEPS / (quads + 32)).clamp(1, 128),
                )),
                Some(counting) => Ok(Ledger::new(
                    search.grid_costs(counting, left_len, allocator)?,
                    (WALK_STEPS / quads).clamp(1, 2048),
                )),
            })?;
        Ok((search, ledger))
    }

    fn grid_costs(
        &self,
        counting: Variant,
        queries: u32,
        allocator: Allocator,
    ) -> Result<Vec<TileCost>> {
        let tiles = queries.div_ceil(GROUP_SIZE);
        let words = TILE_COST_WORDS * u64::from(tiles);
        let (kernel, costs) = (allocator.gpu.kernel(counting)?, allocator.words(words)?);
        let buffers = [self.buffers(), vec![("costs", &costs)]].concat();
        allocator.run("the count of candidates", |recorder| {
            recorder.dispatch(&kernel, tiles, &buffers)
        })?;
        let cost = |words: &TileCostWords| TileCost {
            longest: words.longest,
            candidates: u64::from(words.sum_of_low_bytes) + (u64::from(words.sum_of_rest) << 8),
        };
        allocator.fetch_with(&costs, words, |words| {
            bytemuck::cast_slice(words).iter().map(cost).collect()
        })
    }
}

impl GpuSearch for DeviceSearch {
    fn variant(&self) -> Variant {
        variants(self.quads, self.grid_axes).0
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let mut buffers = vec![
            ("blocks", &self.blocks),
            ("left", &self.left.records),
            ("right", &self.right.records),
        ];
        buffers.extend(
            self.right
                .cells
                .iter()
                .flat_map(|cells| [("grid", &cells.shape), ("table", &cells.table)]),
        );
        buffers
    }
}
