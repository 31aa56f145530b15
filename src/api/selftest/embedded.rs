//! The checks on points in a caller's buffer.

use super::comparison::same;
use super::inputs::random_numbers;
use crate::api::interop::{BufferPoints, FrameReport, FrameSearch, neighbors_on_device};
use crate::base::stats::Meter;
use crate::gpu::memory::Allocator;
use crate::{Engine, Euclidean, Result, Vectors};

const POINTS: usize = 3000;
/// No two points of a lattice lie nearly so far apart, so a frame's slack admits no more pairs.
const RADIUS: f64 = 2.5;

/// Returns the number of pairs.
pub async fn run(engine: &Engine, reference: &Engine) -> Result<u64> {
    let mut random = random_numbers();
    let coordinates: Vec<f32> = (0..3 * POINTS).map(|_| (30.0 * random()).floor() as f32).collect();
    let (points, within) = (Vectors::new(&coordinates, 3)?, Euclidean.within(RADIUS));
    let rows = reference.self_join(&points, within.clone()).neighbors().finish().await?;

    let (gpu, meter) = (engine.0.gpu()?, Meter::default());
    let allocator = Allocator::new(&gpu, &meter).for_caller();
    let buffer = allocator.filled(bytemuck::cast_slice(&coordinates))?;
    allocator.run("an upload", |recorder| recorder.send(&buffer)).await?;
    let points = || BufferPoints::new(&buffer.raw, POINTS, 3);
    let join = engine.self_join(&points().vectors(engine)?, within.clone());
    same(
        "rows from a buffer",
        neighbors_on_device(join).finish().await?.read_back().await?.1 == rows.ids(),
    )?;

    let entries = rows.ids().len();
    let mut search = FrameSearch::builder(3, POINTS).neighbor_capacity(entries).build(engine)?;
    let mut encoder = gpu.guarded(|| gpu.device.create_command_encoder(&Default::default()))?;
    search.record(&mut encoder, points(), within)?;
    gpu.guarded(|| gpu.queue.submit([encoder.finish()]))?;
    let report = search.frames.buffer("report");
    let words = allocator.fetch(report, report.raw.size() / 4).await?;
    let report = FrameReport::from_bytes(bytemuck::cast_slice(&words))?;
    let has_run = report.frame() == search.frame() && report.finished();
    same("counts in a frame", has_run && report.needed_capacity() == entries)?;
    Ok(entries as u64 / 2)
}
