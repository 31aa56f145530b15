//! What a family of joins gives the driver.

use std::ops::Range;
use std::sync::Arc;

use super::{Block, BlockPair, Ledger, RunBuffer, WorkItem, Workload};
use crate::base::error::Result;
use crate::base::stats::Meter;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::sinks::Detail;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

/// What one block takes on the device.
pub struct BlockBytes {
    /// While it is joined.
    pub resident: u64,
    /// On top of that, while it is built or its work is counted.
    pub scratch: u64,
    pub largest_buffer: u64,
}

/// Two inputs, a predicate and an algorithm.
///
/// A [`WorkItem`] means the same pairs on every device and on the CPU, so work that one began
/// another can finish.
pub trait Job: Send + Sync {
    fn len(&self, side: Side) -> u32;

    fn is_self_join(&self) -> bool;

    fn workload(&self) -> Workload;

    /// The defined distance.
    fn distance(&self, left_id: u32, right_id: u32) -> f64;

    /// The pairs that the definition accepts. Items on the device come through `scratch_bytes` of it.
    fn settle(
        &self,
        doubts: &[[u32; 2]],
        allocator: Allocator,
        scratch_bytes: u64,
    ) -> Result<Vec<[u32; 2]>>;

    /// Divides `rows` into blocks of at most `block_len`. A self-join's sides give the same blocks.
    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>>;

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool;

    fn block_bytes(&self, block_len: u32) -> BlockBytes;

    /// The most items of a block on the CPU.
    fn host_block_len(&self) -> u32;

    /// Builds a right block's index ahead of any join: on the device, or else for the CPU.
    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()>;

    fn on_gpu(&self, pair: BlockPair, allocator: Allocator)
    -> Result<(Box<dyn GpuSearch>, Ledger)>;

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>>;
}

/// A pair of blocks, ready on a device.
pub trait GpuSearch: Send + Sync {
    /// The shader, which includes `sinks/runs.wgsl` and leaves that file's constants open.
    fn variant(&self) -> Variant;

    /// A shader that runs first, on the work items, and lists its survivors for the other one.
    fn filter(&self) -> Option<Variant>;

    fn buffers(&self) -> Vec<(&'static str, &Buffer)>;
}

/// A pair of blocks, ready on the host.
pub trait CpuSearch: Send + Sync {
    fn ledger(&self) -> Ledger;

    /// Adds the settled matches of `items` to `out`.
    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer);
}
