//! Makes a block's sketch on the device, from its records.

use super::tiles::with_norm;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::panel::{PANEL, TileShape};
use crate::candidates::vectors::sketch::{Sketcher, SketchingUniform};
use crate::data::vectors::norm::Norm;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Recorder};

pub fn variant(norm: Norm, shape: TileShape) -> Variant {
    with_norm(Variant::of("candidates/vectors/sketch.wgsl"), norm)
        .with("PRODUCTS", shape.filter != Filter::Differences)
        .with("HALVES", shape.filter == Filter::Matrices)
        .with("ROTATED", shape.rotated)
}

pub fn bytes(shape: TileShape, len: u32) -> u64 {
    4 * Sketcher::panel_words(shape) as u64 * u64::from(len.div_ceil(PANEL as u32))
}

/// What the build takes besides the records and the sketch.
pub fn scratch_bytes(shape: TileShape, record_words: usize) -> u64 {
    allocated_size(4 * Sketcher::projection_words(shape, record_words) as u64) + allocated_size(1)
}

pub async fn build(
    sketcher: &Sketcher,
    uniform: SketchingUniform,
    records: &Buffer,
    allocator: Allocator<'_>,
) -> Result<Buffer> {
    let kernel = allocator.gpu.kernel(variant(sketcher.norm, sketcher.shape))?;
    let sketch = allocator.words(bytes(sketcher.shape, uniform.len) / 4)?;
    let sketching = allocator.uniform(&uniform)?;
    let projection = allocator.filled(bytemuck::cast_slice(&sketcher.projection()))?;
    let buffers = [
        ("sketching", &sketching),
        ("projection", &projection),
        ("records", records),
        ("sketch", &sketch),
    ];
    let groups = uniform.len.div_ceil(GROUP_SIZE);
    let record = |recorder: &mut Recorder| recorder.dispatch(&kernel, groups, &buffers);
    allocator.run("the sketch of a block", record).await.map(|_| sketch)
}
