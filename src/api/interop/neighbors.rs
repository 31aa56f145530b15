//! Exact results that stay on the GPU.

use std::sync::Arc;

use super::accessors::{Accessors, RowCount, rows_variant};
use crate::api::join::{Join, Task};
use crate::base::error::{Error, Result};
use crate::base::stats::{Meter, Stats};
use crate::base::tuning::DeviceNeed;
use crate::exec::Delivery;
use crate::gpu::Gpu;
use crate::gpu::memory::Allocator;
use crate::outputs::DeviceRows;

/// The rows of [`Join::neighbors`], exact like them, in buffers on the engine's device.
///
/// The buffers are yours: they do not count against the engine's budget, and they outlive it.
#[derive(Clone)]
pub struct DeviceNeighbors {
    gpu: Arc<Gpu>,
    rows: Arc<DeviceRows>,
    accessors: Accessors,
    stats: Stats,
}

/// Runs `join` on the engine's GPU, and leaves the matches of each left item there.
///
/// Each row is sorted by id unless the join is [`unordered`](Join::unordered). In few
/// dimensions, points in [your buffer](super::points::BufferPoints) normally stay on the device, and only
/// those of doubtful pairs visit the host; a join [by keys](Join::by) collects its rows there. The task never falls back to the CPU. It also fails if the join asks for
/// distances, which only the host defines, or if the ids exceed what the device can bind.
pub fn neighbors_on_device(join: Join<'_>) -> Task<'_, DeviceNeighbors> {
    start(join, None)
}

/// As [`neighbors_on_device`], in the memory of a `previous` result where that is large enough.
/// Allocating a large buffer can take a driver as long as the join itself.
///
/// Submit all work that reads `previous` first: its bind group now sees the new ids. If it has a
/// clone, or is another engine's, it is left alone.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors, interop};
///
/// let (engine, points) = (Engine::new(), Vectors::new(&[0.0, 1.0, 3.0], 1)?);
/// let join = |radius| engine.self_join(&points, Euclidean.within(radius));
/// let wide = interop::neighbors_on_device(join(2.0)).wait()?;
/// let narrow = interop::neighbors_on_device_reusing(join(1.0), wide).wait()?;
/// assert_eq!(narrow.entry_count(), 2);
/// # Ok::<(), simjoin::Error>(())
/// ```
pub fn neighbors_on_device_reusing(
    join: Join<'_>,
    previous: DeviceNeighbors,
) -> Task<'_, DeviceNeighbors> {
    start(join, Some(previous))
}

fn start(join: Join<'_>, previous: Option<DeviceNeighbors>) -> Task<'_, DeviceNeighbors> {
    join.task(|mut join| async move {
        let (format, meter) = (join.format, Meter::default());
        if format.distances {
            return Err(Error::invalid_option("a result on the device holds no distances"));
        }
        let gpu = join.engine.0.gpu()?;
        let previous = previous.filter(|previous| Arc::ptr_eq(&previous.gpu, &gpu));
        let spare = previous.and_then(|previous| Some(Arc::into_inner(previous.rows)?.ids));
        join.overrides.devices = DeviceNeed::FirstGpu;
        if join.keys.is_some() {
            let found =
                join.collect(|it, format, limit| Box::pin(it.neighbors(format, limit))).await?;
            meter.update(|stats| *stats = found.stats.clone());
            let rows = DeviceRows::upload(Allocator::new(&gpu, &meter), &found, spare).await?;
            return DeviceNeighbors::new(gpu, rows, &meter).await;
        }
        let rows = join.run(Delivery::OnDevice, meter.clone(), move |outputs| {
            Box::pin(outputs.device_rows(format, spare))
        });
        DeviceNeighbors::new(gpu, rows.await?, &meter).await
    })
}

impl DeviceNeighbors {
    async fn new(gpu: Arc<Gpu>, rows: DeviceRows, meter: &Meter) -> Result<Self> {
        let allocator = Allocator::new(&gpu, meter).for_caller();
        let extent = allocator.uniform(&RowCount { rows: rows.rows })?;
        allocator.run("the number of rows", |recorder| recorder.send(&extent)).await?;
        let buffers = [("extent", &extent), ("offsets", &rows.offsets), ("row_ids", &rows.ids)];
        let accessors = Accessors::new(&gpu, rows_variant(false), &buffers)?;
        Ok(Self { gpu, rows: Arc::new(rows), accessors, stats: meter.snapshot() })
    }

    /// The number of rows: one for each left item.
    pub fn row_count(&self) -> usize {
        self.rows.rows as usize
    }

    /// The number of ids in all rows.
    pub fn entry_count(&self) -> u64 {
        self.rows.entries
    }

    /// The [row functions](Accessors#rows) for your shader.
    pub fn accessors(&self) -> &Accessors {
        &self.accessors
    }

    /// What the join did.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// The offsets and ids of a small result, for checking it.
    pub(crate) async fn read_back(&self) -> Result<(Vec<u32>, Vec<u32>)> {
        let meter = Meter::default();
        let allocator = Allocator::new(&self.gpu, &meter).for_caller();
        let ids = allocator.fetch(&self.rows.ids, self.rows.entries).await?;
        Ok((allocator.fetch(&self.rows.offsets, u64::from(self.rows.rows) + 1).await?, ids))
    }
}

impl std::fmt::Debug for DeviceNeighbors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "DeviceNeighbors({} ids in {} rows)", self.entry_count(), self.row_count())
    }
}
