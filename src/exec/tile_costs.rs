//! The spans of a search whose candidates a kernel has to count.

use super::ledger::Span;
use crate::base::error::Result;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, shader_struct};

const WORDS: u64 = size_of::<TileCost>() as u64 / 4;

shader_struct! {
    pub struct TileCost as "TileCost" {
        longest: u32,
        sum_of_low_bytes: u32,
        sum_of_rest: u32,
    }
}

/// The costs and their way back, and a few small buffers.
pub fn scratch_bytes(queries: u32) -> u64 {
    2 * allocated_size(4 * WORDS * u64::from(queries.div_ceil(GROUP_SIZE))) + 4 * allocated_size(1)
}

/// `counting` includes `exec/tile_cost.wgsl`.
pub async fn count_spans(
    counting: Variant,
    queries: u32,
    buffers: &[(&str, &Buffer)],
    allocator: Allocator<'_>,
) -> Result<Vec<Span>> {
    let tiles = queries.div_ceil(GROUP_SIZE);
    let words = WORDS * u64::from(tiles);
    let (kernel, costs) = (allocator.gpu.kernel(counting)?, allocator.words(words)?);
    let buffers = [buffers, &[("costs", &costs)]].concat();
    let span = |(tile, cost): (u32, &TileCost)| Span {
        tile,
        first: 0,
        len: cost.longest,
        candidates: u64::from(cost.sum_of_low_bytes) + (u64::from(cost.sum_of_rest) << 8),
    };
    allocator
        .run_and_read(
            "the count of candidates",
            |recorder| recorder.dispatch(&kernel, tiles, &buffers),
            &costs,
            words,
            |words| (0..).zip(bytemuck::cast_slice(words)).map(span).collect(),
        )
        .await
}
