//! The matches under a threshold as a result on the device: count, scan, fill and sort.

use super::matches::{COUNTING, Matches};
use super::shapes::{DeviceRows, Format};
use super::sinks::device_rows::DeviceRowSink;
use super::sinks::row_sort::sort_rows;
use crate::base::error::{Error, Result};
use crate::base::stats::Stage;
use crate::exec::sink::Detail;
use crate::gpu::Gpu;
use crate::gpu::memory::{Allocator, Buffer, Scratch};
use crate::gpu::primitives::PrefixSum;

impl Matches<'_> {
    pub(super) async fn device_rows(
        &mut self,
        gpu: &Gpu,
        format: Format,
        spare: Option<Buffer>,
    ) -> Result<DeviceRows> {
        let (meter, control, rows) = (self.executor.meter, self.executor.control, self.left_len);
        let allocator = Allocator::new(gpu, meter);
        let offsets = meter.time(Stage::Collect, || DeviceRows::new_offsets(allocator, rows))?;

        let mut counting = DeviceRowSink::new(gpu, self.search, &offsets, None)?;
        self.find(0.0..COUNTING, &mut counting).await?;
        let lease = self.executor.lease_scratch(gpu).await?;
        let entries =
            meter.timed(Stage::Settle, counting.finish(Scratch::within(&lease, allocator))).await?;
        let make_room = async {
            let scan = PrefixSum::new(allocator, rows + 1)?;
            allocator.run("the scan of row lengths", |it| scan.record(it, &offsets)).await?;
            DeviceRows::new_ids(allocator, entries, spare)
        };
        let ids = meter.timed(Stage::Collect, make_room).await?;
        drop(lease);

        let detail = if format.unordered { Detail::Ids } else { Detail::SortedIds };
        let mut filling = DeviceRowSink::new(gpu, self.search, &offsets, Some((&ids, detail)))?;
        self.find(COUNTING..1.0, &mut filling).await?;
        let lease = self.executor.lease_scratch(gpu).await?;
        let scratch = Scratch::within(&lease, allocator);
        if meter.timed(Stage::Settle, filling.finish(scratch)).await? < entries {
            return Err(Error::device_fault("the rows' matches differ from their count"));
        }
        if !format.unordered {
            meter.timed(Stage::Collect, sort_rows(scratch, &offsets, &ids, rows, control)).await?;
        }
        Ok(DeviceRows { offsets, ids, rows, entries })
    }
}
