//! Two device blocks, the kernel that joins them, and their work cut into items.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::DeviceBlock;
use super::grid_build::grid_variant;
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::driver::{BlockPair, GpuSearch, Ledger, TileCost};
use crate::gpu::GROUP_SIZE;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::vectors::grid::Grid;
use crate::vectors::job::{RadiusJob, nested_loop_costs};
use crate::vectors::margin::Margin;

/// Records up to this long get a kernel of their own, with the query in registers.
const MOST_UNROLLED_QUADS: u32 = 4;
/// Loop iterations of one thread's walk. Two walks by lanes that diverge stay below the 65,535
/// after which old lavapipe gives up.
const WALK_STEPS: u32 = 8192;
const TILE_COST_WORDS: u64 = 3;

/// `Blocks` of `shaders/vectors/records.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BlocksUniform {
    margin: Margin,
    padding: [u32; 2],
    left_len: u32,
    right_len: u32,
    quads: u32,
    later_only: u32,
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
        let ledger = allocator.meter.time(Stage::Index, || match search.grid_axes {
            0 => Ok(Ledger::new(
                nested_loop_costs(pair),
                32 * (WALK_STEPS / (quads + 32)).clamp(1, 128),
            )),
            _ => Ok(Ledger::new(
                search.grid_costs(left_len, allocator)?,
                (WALK_STEPS / quads).clamp(1, 2048),
            )),
        })?;
        Ok((search, ledger))
    }

    fn grid_costs(&self, queries: u32, allocator: Allocator) -> Result<Vec<TileCost>> {
        let tiles = queries.div_ceil(GROUP_SIZE);
        let words = TILE_COST_WORDS * u64::from(tiles);
        let (kernel, costs) = (
            allocator.gpu.kernel(self.with_grid("vectors/grid_cost.wgsl"))?,
            allocator.words(words)?,
        );
        let buffers = [self.buffers(), vec![("costs", &costs)]].concat();
        allocator.run("the count of candidates", |recorder| {
            recorder.dispatch(&kernel, tiles, &buffers)
        })?;
        let cost = |&[longest, low_bytes, rest]: &[u32; 3]| TileCost {
            longest,
            candidates: u64::from(low_bytes) + (u64::from(rest) << 8),
        };
        Ok(allocator.fetch(&costs, words)?.as_chunks().0.iter().map(cost).collect())
    }

    fn with_records(&self, variant: Variant) -> Variant {
        variant.with("QUADS", if self.quads <= MOST_UNROLLED_QUADS { self.quads } else { 0 })
    }

    fn with_grid(&self, path: &'static str) -> Variant {
        let axes = self.grid_axes as u32;
        let variant = self.with_records(grid_variant(path));
        variant
            .with("AXES", axes)
            .with("LEADING_AXES", axes - 1)
            .with("ROWS", Grid::rows_for(self.grid_axes))
    }
}

impl GpuSearch for DeviceSearch {
    fn variant(&self) -> Variant {
        match self.grid_axes {
            0 => self.with_records(Variant::of("vectors/nested_loop.wgsl")),
            _ => self.with_grid("vectors/grid_join.wgsl"),
        }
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
