//! What the outputs share: how a result is formatted, handed over, or left on the device.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::sinks::device_rows::check_binding;
use crate::base::error::Result;
use crate::base::results::Neighbors;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::transfer::Upload;

const STAGED_WORDS: usize = 1 << 20;

/// Where a stream leaves a batch for its consumer.
pub type Mailbox<T> = Arc<Mutex<Option<T>>>;

/// What a result holds beyond its ids.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub distances: bool,
    pub unordered: bool,
}

impl Format {
    pub fn entry_bytes(self, id_columns: u64) -> u64 {
        4 * id_columns + if self.distances { 8 } else { 0 }
    }
}

/// Compressed sparse rows in buffers that belong to the caller.
pub struct DeviceRows {
    pub offsets: Buffer,
    pub ids: Buffer,
    pub rows: u32,
    pub entries: u64,
}

impl DeviceRows {
    /// A copy of rows that were `found` on the host.
    pub async fn upload(
        allocator: Allocator<'_>,
        found: &Neighbors,
        spare: Option<Buffer>,
    ) -> Result<Self> {
        let (rows, entries) = (found.rows().end, found.ids.len() as u64);
        let (offsets, ids) =
            (Self::new_offsets(allocator, rows)?, Self::new_ids(allocator, entries, spare)?);
        let words = |len| Upload { len, record_words: 1, staged_len: STAGED_WORDS };
        let narrow = |range: Range<usize>, room: &mut [u32]| {
            room.iter_mut()
                .zip(&found.offsets[range])
                .for_each(|(to, &offset)| *to = offset as u32);
        };
        let copy = |range, room: &mut [u32]| room.copy_from_slice(&found.ids[range]);
        let allocator = allocator.for_caller();
        allocator.upload_into(&offsets, 0, words(found.offsets.len()), narrow).await?;
        allocator.upload_into(&ids, 0, words(found.ids.len()), copy).await?;
        Ok(Self { offsets, ids, rows, entries })
    }

    /// Zeroed offsets for so many `rows`.
    pub fn new_offsets(allocator: Allocator, rows: u32) -> Result<Buffer> {
        check_binding(allocator.gpu, u64::from(rows) + 1)?;
        allocator.for_caller().words(rows + 1)
    }

    /// Room for so many `entries`: `spare` if they fit it.
    pub fn new_ids(allocator: Allocator, entries: u64, spare: Option<Buffer>) -> Result<Buffer> {
        check_binding(allocator.gpu, entries)?;
        let headroom = match spare {
            Some(spare) if spare.raw.size() >= 4 * entries => return Ok(spare),
            // A result that has grown once will grow again.
            Some(_) => (entries / 8).min(allocator.gpu.binding_limit / 4 - entries),
            None => 0,
        };
        allocator.for_caller().words(entries + headroom)
    }
}
