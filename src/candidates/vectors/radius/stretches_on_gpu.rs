//! What a device needs to walk only some [`Stretches`] of a grid's rows.

use super::stretches::{LEAST_HOPPED, LabelRun, LabelRuns, Labels, MOST_HOPS, Stretches};
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::candidates::vectors::device::block::{
    DeviceBlock, DeviceIndex, staging_bytes, upload_of,
};
use crate::candidates::vectors::device::comparison::RecordKernels;
use crate::candidates::vectors::device::grid_build::{DeviceCells, grid_variant, lookup_variant};
use crate::candidates::vectors::grid::Grid;
use crate::exec::{Block, BlockBytes, BlockPair, tile_costs};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, shader_struct};

const RUN_WORDS: usize = size_of::<LabelRun>() / 4;

shader_struct! {
    #[derive(Default)]
    pub struct StretchesUniform as "Stretches" {
        width: u32,
        enough: u32,
        right_runs: u32,
        left_runs: u32,
    }
}

/// The join on a grid of `axes`, and the count of its candidates: by labels, or else for a glance.
pub fn variants(comparison: RecordKernels, axes: usize, has_labels: bool) -> [Variant; 2] {
    let variant = |path| {
        lookup_variant(path, axes)
            .with("LABELS", has_labels)
            .with("LEAST_HOPPED", LEAST_HOPPED)
            .with("MOST_HOPS", MOST_HOPS)
    };
    [
        comparison.specialise(variant("candidates/vectors/grid_stretch_join.wgsl")),
        RecordKernels::COUNTING.specialise(variant("candidates/vectors/grid_stretch_cost.wgsl")),
    ]
}

pub fn ids_variant() -> Variant {
    grid_variant("candidates/vectors/grid_ids.wgsl")
}

/// The `bytes` of a block of `len` points, with room for the labels of two such blocks.
pub fn with_labels(bytes: BlockBytes, grid: &Grid, len: u32) -> BlockBytes {
    let run_bytes = size_of::<LabelRun>() as u64;
    let table = 4 * DeviceCells::table_words(grid, len) + 2 * run_bytes * u64::from(len);
    // The build's scratch is free by then, and the ids have been read before the table is made.
    let scratch =
        allocated_size(table) + staging_bytes(run_bytes, len) + tile_costs::scratch_bytes(len);
    BlockBytes {
        scratch: bytes.scratch.max(scratch),
        largest_buffer: bytes.largest_buffer.max(table),
        ..bytes
    }
}

/// What the kernels bind for these `stretches`, beside or in place of the buffers of the two `blocks`.
pub async fn buffers(
    stretches: &Stretches<'_>,
    grid: &Grid,
    pair: BlockPair<'_>,
    [left, right]: [&DeviceBlock; 2],
    allocator: Allocator<'_>,
) -> Result<Vec<(&'static str, Buffer)>> {
    let labels = match stretches {
        Stretches::Whole => return Ok(Vec::new()),
        Stretches::Glance(glance) => {
            let (width, enough) = (glance.width, glance.enough);
            let uniform = StretchesUniform { width, enough, ..Default::default() };
            return Ok(vec![("stretches", allocator.uniform(&uniform)?)]);
        }
        Stretches::Unjoined(labels) => labels,
    };
    let find = async {
        let of_right = labels.of_right(pair.right, runs_of(labels, pair.right, right, allocator));
        let mut sides = vec![of_right.await?];
        if !std::ptr::eq(pair.left, pair.right) {
            sides.push(runs_of(labels, pair.left, left, allocator).await?);
        }
        Result::Ok(sides)
    };
    let sides = allocator.meter.timed(Stage::Index, find).await?;

    // The join binds as many buffers as WebGPU allows, so the runs follow a copy of the table of cells.
    let right_runs = DeviceCells::table_words(grid, pair.right.rows.len() as u32) as usize;
    let left_runs = right_runs + if sides.len() > 1 { RUN_WORDS * sides[0].len() } else { 0 };
    let table = allocator.words((left_runs + RUN_WORDS * pair.left.rows.len()) as u64)?;
    let upload = async {
        let (cells, bytes) = (&cells_of(right).table, 4 * right_runs as u64);
        allocator.run("the copy of a table", |it| it.copy(cells, &table, 0, bytes)).await?;
        for (runs, first_word) in sides.iter().zip([right_runs, left_runs]) {
            let fill = |places: std::ops::Range<usize>, room: &mut [u32]| {
                room.copy_from_slice(bytemuck::cast_slice(&runs[places]));
            };
            allocator
                .upload_into(&table, first_word, upload_of(runs.len(), RUN_WORDS), fill)
                .await?;
        }
        Result::Ok(())
    };
    allocator.meter.timed(Stage::Upload, upload).await?;
    let (right_runs, left_runs) = (right_runs as u32, left_runs as u32);
    let uniform = StretchesUniform { right_runs, left_runs, ..Default::default() };
    Ok(vec![("stretches", allocator.uniform(&uniform)?), ("table", table)])
}

fn cells_of(copy: &DeviceBlock) -> &DeviceCells {
    let DeviceIndex::Grid(cells) = &copy.index else { unreachable!("only a grid has stretches") };
    cells
}

/// Only the device knows the order of its `copy` of a `block`, so the ids are read back.
async fn runs_of(
    labels: &Labels<'_>,
    block: &Block,
    copy: &DeviceBlock,
    allocator: Allocator<'_>,
) -> Result<LabelRuns> {
    let len = block.rows.len() as u32;
    let (kernel, ids) = (allocator.gpu.kernel(ids_variant())?, allocator.words(len)?);
    let buffers = [("grid", &cells_of(copy).shape), ("records", &copy.records), ("ids", &ids)];
    allocator
        .run_and_read(
            "the read-back of a block's ids",
            |recorder| recorder.dispatch(&kernel, len.div_ceil(GROUP_SIZE), &buffers),
            &ids,
            len.into(),
            |ids| labels.runs_of(ids),
        )
        .await?
}
