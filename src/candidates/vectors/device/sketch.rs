//! Makes a block's sketch on the device, from its records.

use super::tiles::with_norm;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::candidates::vectors::panel::{PANEL, TileShape};
use crate::candidates::vectors::sketch::{Sketcher, SketchingUniform};
use crate::data::vectors::norm::Norm;
use crate::gpu::adapter::AdapterKind;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::{GROUP_SIZE, Recorder};

/// The multiplications of one submission, which nothing can cancel: in software, and on any other device.
const MOST_IN_SOFTWARE: u64 = 1 << 27;
const MOST_ON_A_GPU: u64 = 1 << 31;

pub fn variant(norm: Norm, shape: TileShape) -> Variant {
    with_norm(Variant::of("candidates/vectors/sketch.wgsl"), norm)
        .with("PRODUCTS", shape.filter != Filter::Differences)
        .with("HALVES", shape.filter == Filter::Matrices)
        .with("BYTES", shape.filter == Filter::Bytes)
        .with("ROTATED", shape.rotated)
}

pub fn bytes(shape: TileShape, len: u32) -> u64 {
    4 * Sketcher::panel_words(shape) as u64 * u64::from(len.div_ceil(PANEL as u32))
}

/// Whether the device should sketch a block of `len` points. A rotation's matrix is as large as a record
/// for each axis of the sketch, and has to fit the room in which the records were staged.
pub fn suits(shape: TileShape, len: usize) -> bool {
    len >= Sketcher::projection_words(shape, 1)
}

pub async fn build(
    sketcher: &Sketcher,
    uniform: SketchingUniform,
    records: &Buffer,
    allocator: Allocator<'_>,
) -> Result<Buffer> {
    let kernel = allocator.gpu.kernel(variant(sketcher.norm, sketcher.shape))?;
    let sketch = allocator.words(bytes(sketcher.shape, uniform.len) / 4)?;
    let projection = allocator.filled(bytemuck::cast_slice(&sketcher.projection()))?;
    let is_software = allocator.gpu.adapter.kind() == AdapterKind::Software;
    let most = if is_software { MOST_IN_SOFTWARE } else { MOST_ON_A_GPU };
    let inputs_an_axis = if sketcher.shape.rotated { 4 * uniform.quads } else { 1 };
    let groups = (most / u64::from(uniform.width * inputs_an_axis) / u64::from(GROUP_SIZE)).max(1);
    for first in (0..uniform.len).step_by(groups as usize * GROUP_SIZE as usize) {
        let sketching = allocator.uniform(&SketchingUniform { first, ..uniform })?;
        let buffers = [
            ("sketching", &sketching),
            ("projection", &projection),
            ("records", records),
            ("sketch", &sketch),
        ];
        let groups = (uniform.len - first).div_ceil(GROUP_SIZE).min(groups as u32);
        let record = |recorder: &mut Recorder| recorder.dispatch(&kernel, groups, &buffers);
        allocator.run("the sketch of a block", record).await?;
    }
    Ok(sketch)
}
