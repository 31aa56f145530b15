//! The sinks that build compressed sparse rows on the device: count, scan, fill, sort.
//!
//! One buffer serves in turn as the rows' lengths, their cursors and their offsets. Row `i` uses
//! word `i + 1`, which the scan turns into its start and the fill advances to its end.

use super::{BatchUniform, Coverage, Detail, Found, Run, Sink};
use crate::base::error::{Bytes, Error, ErrorKind, Result};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder};

/// Keeps the doubtful pairs that the definition accepts, in so many bytes of device scratch.
pub type Settle<'s> = &'s (dyn Fn(&[[u32; 2]], u64) -> Result<Vec<[u32; 2]>> + Sync);

/// A sink that takes a batch where it lies, so that only its doubtful pairs come to the host.
pub trait DeviceSink {
    /// Records the move of a batch's runs. `batch` holds its `batch`, `runs` and any `ids`.
    fn place(&self, recorder: &mut Recorder, run_count: u32, batch: &[(&str, &Buffer)]);

    /// Takes pairs to settle later. Settling at once could stall the queue after every batch.
    fn defer(&mut self, doubts: &[[u32; 2]]) -> Result<()>;
}

pub fn placing_variant(with_ids: bool) -> Variant {
    Variant::of("sinks/place_runs.wgsl").with("IDS", with_ids)
}

/// Counts each row into `offsets`; or, given `ids`, fills each row from its cursor there.
pub struct DeviceRowSink<'s> {
    allocator: Allocator<'s>,
    scratch_bytes: u64,
    settle: Settle<'s>,
    kernel: Kernel,
    offsets: &'s Buffer,
    ids: Option<(&'s Buffer, Detail)>,
    doubts: Vec<[u32; 2]>,
    matches: u64,
}

impl<'s> DeviceRowSink<'s> {
    pub fn new(
        (allocator, scratch_bytes): (Allocator<'s>, u64),
        settle: Settle<'s>,
        offsets: &'s Buffer,
        ids: Option<(&'s Buffer, Detail)>,
    ) -> Result<Self> {
        let kernel = allocator.gpu.kernel(placing_variant(ids.is_some()))?;
        Ok(Self {
            allocator,
            scratch_bytes,
            settle,
            kernel,
            offsets,
            ids,
            doubts: Vec::new(),
            matches: 0,
        })
    }

    /// Places the last doubtful pairs. After a count, returns the number of entries.
    pub fn finish(mut self) -> Result<u64> {
        self.settle_doubts()?;
        self.check_size().map(|()| self.matches)
    }

    fn most_doubts(&self) -> usize {
        // A run and an id each, and as much again for rounding.
        (self.scratch_bytes / 32) as usize
    }

    fn settle_doubts(&mut self) -> Result<()> {
        let (allocator, doubts) = (self.allocator, std::mem::take(&mut self.doubts));
        for accepted in (self.settle)(&doubts, self.scratch_bytes)?.chunks(self.most_doubts()) {
            let ((runs, ids), run_count) = (Run::one_each(accepted)?, accepted.len() as u32);
            let (runs, ids) =
                (allocator.filled(bytemuck::cast_slice(&runs))?, allocator.filled(&ids)?);
            let batch =
                allocator.uniform(&BatchUniform { run_count, ..bytemuck::Zeroable::zeroed() })?;
            let buffers = [("batch", &batch), ("runs", &runs), ("ids", &ids)];
            allocator.run("the placing of rechecked pairs", |recorder| {
                self.place(recorder, run_count, &buffers)
            })?;
            self.matches += u64::from(run_count);
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        if self.ids.is_some() { Ok(()) } else { check_binding(self.allocator, self.matches) }
    }
}

/// Refuses a result with a buffer of `words` that no shader could bind.
pub fn check_binding(allocator: Allocator, words: u64) -> Result<()> {
    if 4 * words <= allocator.gpu.binding_limit {
        return Ok(());
    }
    let message = format!(
        "the result takes more than the {} that this device can bind; join fewer queries at a time, or stream it to the host",
        Bytes(allocator.gpu.binding_limit),
    );
    Err(Error::new(ErrorKind::ResultTooLarge, message))
}

impl DeviceSink for DeviceRowSink<'_> {
    fn place(&self, recorder: &mut Recorder, run_count: u32, batch: &[(&str, &Buffer)]) {
        let mut buffers = [batch, &[("offsets", self.offsets)]].concat();
        buffers.extend(self.ids.map(|(ids, _)| ("row_ids", ids)));
        recorder.dispatch(&self.kernel, run_count.div_ceil(GROUP_SIZE), &buffers);
    }

    fn defer(&mut self, doubts: &[[u32; 2]]) -> Result<()> {
        self.doubts.extend(doubts);
        if self.doubts.len() >= self.most_doubts() { self.settle_doubts() } else { Ok(()) }
    }
}

impl Sink for DeviceRowSink<'_> {
    fn demand(&self) -> (Coverage, Detail) {
        (Coverage::WholeRows, self.ids.map_or(Detail::Lengths, |(_, detail)| detail))
    }

    fn on_device(&mut self) -> Option<&mut dyn DeviceSink> {
        Some(self)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.matches += found.matches;
        self.check_size()
    }
}
