//! Completes a result on the device whose rows all have k ids.

use crate::base::error::Result;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::{GROUP_SIZE, shader_struct};

shader_struct! {
    pub struct FullRows as "FullRows" {
        rows: u32,
        k: u32,
    }
}

pub fn variant(offsets: bool) -> Variant {
    Variant::of("outputs/place_rows.wgsl").with("OFFSETS", offsets)
}

pub async fn write_offsets(
    allocator: Allocator<'_>,
    full: FullRows,
    offsets: &Buffer,
) -> Result<()> {
    run(allocator, variant(true), full, full.rows + 1, &[("offsets", offsets)]).await
}

/// Each of the `settled` rows is its number and then its `k` ids.
pub async fn write_rows(
    allocator: Allocator<'_>,
    k: u32,
    settled: &[u32],
    ids: &Buffer,
) -> Result<()> {
    let (rows, settled) = (settled.len() as u32 / (k + 1), allocator.filled(settled)?);
    run(
        allocator,
        variant(false),
        FullRows { rows, k },
        rows * k,
        &[("settled", &settled), ("row_ids", ids)],
    )
    .await
}

async fn run(
    allocator: Allocator<'_>,
    variant: Variant,
    full: FullRows,
    threads: u32,
    buffers: &[(&str, &Buffer)],
) -> Result<()> {
    let (kernel, full) = (allocator.gpu.kernel(variant)?, allocator.uniform(&full)?);
    let buffers = [buffers, &[("full", &full)]].concat();
    let groups = threads.div_ceil(GROUP_SIZE);
    allocator
        .run("the placing of rows", |recorder| recorder.dispatch(&kernel, groups, &buffers))
        .await
        .map(drop)
}
