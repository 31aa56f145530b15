//! What the outputs share: how a result is formatted, handed over, or left on the device.

use std::sync::{Arc, Mutex};

use super::sinks::device_rows::check_binding;
use crate::base::error::Result;
use crate::gpu::memory::{Allocator, Buffer};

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
