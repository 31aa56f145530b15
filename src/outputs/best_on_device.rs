//! The k best as a result on the device. Where it can, the kernel writes the rows that it is sure of,
//! and the host patches the rest; otherwise the host's result is uploaded.

use std::ops::Range;

use super::best::Best;
use super::shapes::{DeviceRows, Format};
use super::sinks::device_rows::check_binding;
use super::sinks::doubtful_rows::DoubtfulRows;
use super::sinks::full_rows::{self, FullRows};
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::stats::Stage;
use crate::candidates::InPlace;
use crate::gpu::Gpu;
use crate::gpu::memory::{Allocator, Buffer, Scratch};
use crate::gpu::transfer::Upload;

impl Best<'_> {
    pub(super) async fn device_rows(
        &mut self,
        gpu: &Gpu,
        mut spare: Option<Buffer>,
    ) -> Result<DeviceRows> {
        let (meter, rows) = (self.executor.meter, self.left_len);
        let allocator = Allocator::new(gpu, meter);
        let offsets = meter.time(Stage::Collect, || DeviceRows::new_offsets(allocator, rows))?;
        if let Some(in_place) = self.search.in_place()
            && self.executor.takes_whole(&in_place.placing_pass(None)).await?
        {
            let entries = u64::from(rows) * self.search.k() as u64;
            let ids =
                meter.time(Stage::Collect, || DeviceRows::new_ids(allocator, entries, spare))?;
            let result = DeviceRows { offsets: offsets.share(), ids, rows, entries };
            if self.place_rows(in_place, allocator, &result).await? {
                return Ok(result);
            }
            spare = Some(result.ids);
        }

        let check =
            |entries| check_binding(gpu, entries).and(HostLimit::new(None).check(4 * entries));
        let found = self.neighbors(Format::default(), &check).await?;
        let entries = found.ids.len() as u64;
        let ids = DeviceRows::new_ids(allocator, entries, spare)?;
        let lease = self.executor.lease_scratch(gpu).await?;
        let staged_len = (Scratch::within(&lease, allocator).bytes / 16) as usize;
        let words = |len| Upload { len, record_words: 1, staged_len };
        let upload = async {
            let copy = |at: Range<usize>, room: &mut [u32]| room.copy_from_slice(&found.ids[at]);
            allocator.upload_into(&ids, 0, words(found.ids.len()), copy).await?;
            let narrow = |at: Range<usize>, room: &mut [u32]| {
                let offsets: &[u64] = &found.offsets[at];
                room.iter_mut().zip(offsets).for_each(|(word, &offset)| *word = offset as u32);
            };
            allocator.upload_into(&offsets, 0, words(found.offsets.len()), narrow).await
        };
        meter.timed(Stage::Upload, upload).await?;
        Ok(DeviceRows { offsets, ids, rows, entries })
    }

    /// Returns false if too many rows were left to the host.
    async fn place_rows(
        &mut self,
        in_place: &dyn InPlace,
        allocator: Allocator<'_>,
        result: &DeviceRows,
    ) -> Result<bool> {
        let (meter, mut doubtful) = (self.executor.meter, DoubtfulRows::default());
        self.executor
            .run(&in_place.placing_pass(Some(&result.ids)), 0.0..1.0, &mut doubtful)
            .await?;
        let unsettled = std::mem::take(&mut doubtful.unsettled);
        let redone = unsettled.len() as u64;
        if redone > 0 && !doubtful.is_hopeless {
            let Some(pass) = in_place.redoing_pass(unsettled, self.executor.control)? else {
                return Ok(false);
            };
            self.executor.run(&pass, 1.0..1.0, &mut doubtful).await?;
        }
        if doubtful.is_hopeless {
            return Ok(false);
        }
        meter.update(|stats| {
            stats.split.gpu_queries += u64::from(result.rows);
            stats.split.redone_queries += redone;
        });
        let lease = self.executor.lease_scratch(allocator.gpu).await?;
        let (scratch, k) = (Scratch::within(&lease, allocator), self.search.k() as u32);
        let patch = async {
            let rows_at_once = (scratch.bytes / 8 / u64::from(k + 1)).max(1) as usize;
            for rows in doubtful.parts(rows_at_once).collect::<Vec<_>>() {
                let settled = in_place.settle_rows(rows, scratch)?;
                full_rows::write_rows(allocator, k, &settled, &result.ids).await?;
            }
            full_rows::write_offsets(allocator, FullRows { rows: result.rows, k }, &result.offsets)
                .await
        };
        meter.timed(Stage::Settle, patch).await.map(|()| true)
    }
}
