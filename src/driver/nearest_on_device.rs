//! The nearest neighbours as a result on the device. Where it can, the kernel writes the rows that
//! it is sure of, and the host patches the rest; otherwise the host's result is uploaded.

use super::outputs::Format;
use super::{Approach, DeviceRows, Driver, Lists, Nearest, Side};
use crate::base::error::Result;
use crate::base::host_limit::HostLimit;
use crate::base::stats::Stage;
use crate::gpu::memory::{Allocator, Buffer};
use crate::sinks::device_rows::check_binding;
use crate::sinks::doubtful_rows::DoubtfulRows;
use crate::sinks::full_rows::{self, FullRows};

impl Driver<'_> {
    /// `ids_for` gives a buffer for so many ids.
    pub(super) fn nearest_on_device(
        &mut self,
        nearest: &dyn Nearest,
        scratch: (Allocator, u64),
        offsets: Buffer,
        ids_for: impl FnOnce(u64) -> Result<Buffer>,
    ) -> Result<DeviceRows> {
        let (allocator, meter, rows) = (scratch.0, self.meter, self.all_rows().end);
        let veto = |entries| {
            check_binding(allocator, entries)?;
            HostLimit::new(None).check(4 * entries)
        };
        let is_one_block = self.block_len() >= rows.max(self.job.len(Side::Right));
        let (k, entries) = (nearest.k() as u32, u64::from(rows) * nearest.k() as u64);
        let (found, ids) = if let Approach::Lists(lists) = nearest.approach()
            && lists.can_place()
            && is_one_block
        {
            check_binding(allocator, entries)?;
            let ids = meter.time(Stage::Collect, || ids_for(entries))?;
            if self.place_rows(lists, scratch, &ids)? {
                meter.time(Stage::Settle, || {
                    full_rows::write_offsets(allocator, FullRows { rows, k }, &offsets)
                })?;
                return Ok(DeviceRows { offsets, ids, rows, entries });
            }
            (self.nearest_neighbors(nearest, Format::default(), &veto)?, ids)
        } else {
            let found = self.nearest_neighbors(nearest, Format::default(), &veto)?;
            let ids = ids_for(found.ids.len() as u64)?;
            (found, ids)
        };
        meter.time(Stage::Upload, || {
            let staged_len = (scratch.1 / 16).min(1 << 22) as usize;
            allocator.upload_into(&ids, (found.ids.len(), 1), staged_len, |at, room| {
                room.copy_from_slice(&found.ids[at])
            })?;
            allocator.upload_into(&offsets, (found.offsets.len(), 1), staged_len, |at, room| {
                room.iter_mut()
                    .zip(&found.offsets[at])
                    .for_each(|(word, &offset)| *word = offset as u32);
            })
        })?;
        Ok(DeviceRows { offsets, ids, rows, entries: found.ids.len() as u64 })
    }

    /// Returns false if too many rows were left to the host.
    fn place_rows(
        &mut self,
        nearest: &dyn Lists,
        scratch: (Allocator, u64),
        ids: &Buffer,
    ) -> Result<bool> {
        let (rows, mut doubtful) = (self.all_rows(), DoubtfulRows::default());
        self.pass_of((&*nearest.placing(ids), true), rows.clone(), 0.0..1.0, &mut doubtful)?;
        let unsettled = std::mem::take(&mut doubtful.unsettled);
        let redone = unsettled.len() as u32;
        if redone > 0 && !doubtful.is_hopeless {
            nearest.bring_to_host(self.control)?;
            // Each of several blocks would give a row of its own.
            if self.job.host_block_len() < self.job.len(Side::Right) {
                return Ok(false);
            }
            self.pass_of(
                (&*nearest.only(unsettled, true), false),
                0..redone,
                1.0..1.0,
                &mut doubtful,
            )?;
        }
        if doubtful.is_hopeless {
            return Ok(false);
        }
        self.meter.update(|stats| {
            stats.split.gpu_queries += rows.len() as u64;
            stats.split.redone_queries += u64::from(redone);
        });
        let k = nearest.k() as u32;
        for rows in doubtful.parts((scratch.1 / 8 / u64::from(k + 1)).max(1) as usize) {
            self.meter.time(Stage::Settle, || {
                full_rows::write_rows(scratch.0, k, &nearest.settle_rows(rows, scratch)?, ids)
            })?;
        }
        Ok(true)
    }
}
