//! The output that stays on the device.

use super::Driver;
use super::outputs::{COUNTING, Format};
use crate::base::error::{Error, Result};
use crate::base::stats::Stage;
use crate::gpu::memory::{Allocator, Buffer};
use crate::primitives::Scan;
use crate::sinks::device_rows::{DeviceRowSink, check_binding};
use crate::sinks::{Detail, row_sort};

/// Compressed sparse rows in buffers that belong to the caller.
pub struct DeviceRows {
    pub offsets: Buffer,
    pub ids: Buffer,
    pub rows: u32,
    pub entries: u64,
}

impl Driver<'_> {
    /// The driver must have been placed on a GPU, with no way back to the CPU.
    /// It writes the ids over `spare` if they fit.
    pub async fn device_rows(
        &mut self,
        format: Format,
        spare: Option<Buffer>,
    ) -> Result<DeviceRows> {
        let share = self.shares.first().expect("a result on the device forces the device");
        let (gpu, job, meter, rows) =
            (share.gpu.clone(), self.job, self.meter, self.all_rows().end);
        let allocator = Allocator::new(&gpu, meter);
        let scratch = (allocator, share.largest_slot.spare_bytes());
        let settle =
            |doubts: &[[u32; 2]], scratch_bytes| job.settle(doubts, allocator, scratch_bytes);

        check_binding(allocator, u64::from(rows) + 1)?;
        let offsets = meter.time(Stage::Collect, || allocator.for_caller().words(rows + 1))?;
        let ids_for = |entries: u64| {
            let headroom = match spare {
                Some(spare) if spare.raw.size() >= 4 * entries => return Ok(spare),
                // A result that has grown once will grow again.
                Some(_) => (entries / 8).min(gpu.binding_limit / 4 - entries),
                None => 0,
            };
            allocator.for_caller().words(entries + headroom)
        };
        if let Some(nearest) = job.nearest() {
            return self.nearest_on_device(nearest, scratch, offsets, ids_for);
        }
        let mut counting = DeviceRowSink::new(scratch, &settle, &offsets, None)?;
        self.pass(0..rows, 0.0..COUNTING, &mut counting).await?;
        let entries = meter.time(Stage::Settle, || counting.finish())?;

        let ids = meter.time(Stage::Collect, || {
            let scan = Scan::new(allocator, rows + 1)?;
            allocator.run("the scan of row lengths", |recorder| scan.record(recorder, &offsets))?;
            ids_for(entries)
        })?;
        let detail = if format.unordered { Detail::Ids } else { Detail::SortedIds };
        let mut filling = DeviceRowSink::new(scratch, &settle, &offsets, Some((&ids, detail)))?;
        self.pass(0..rows, COUNTING..1.0, &mut filling).await?;
        if meter.time(Stage::Settle, || filling.finish())? < entries {
            return Err(Error::device_fault("the rows' matches differ from their count"));
        }
        if !format.unordered {
            meter.time(Stage::Collect, || {
                row_sort::sort_rows(scratch, (&offsets, &ids), rows, self.control)
            })?;
        }
        Ok(DeviceRows { offsets, ids, rows, entries })
    }
}
