//! The sinks that build compressed sparse rows on the device: count, scan, fill, sort.
//!
//! One buffer serves in turn as the rows' lengths, their cursors and their offsets. Row `i` uses
//! word `i + 1`, which the scan turns into its start and the fill advances to its end.

use crate::base::error::{Bytes, Error, ErrorKind, Result};
use crate::base::runtime::Coroutine;
use crate::candidates::ThresholdSearch;
use crate::exec::sink::{BatchUniform, Coverage, Demand, Detail, DeviceSink, Found, Run, Sink};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Buffer, Scratch};
use crate::gpu::{GROUP_SIZE, Gpu, Kernel, Recorder};

pub fn placing_variant(with_ids: bool) -> Variant {
    Variant::of("outputs/place_runs.wgsl").with("IDS", with_ids)
}

/// Counts each row into `offsets`; or, given `ids`, fills each row from its cursor there.
pub struct DeviceRowSink<'s> {
    gpu: &'s Gpu,
    search: &'s dyn ThresholdSearch,
    kernel: Kernel,
    offsets: &'s Buffer,
    ids: Option<(&'s Buffer, Detail)>,
    doubts: Vec<[u32; 2]>,
    matches: u64,
}

impl<'s> DeviceRowSink<'s> {
    pub fn new(
        gpu: &'s Gpu,
        search: &'s dyn ThresholdSearch,
        offsets: &'s Buffer,
        ids: Option<(&'s Buffer, Detail)>,
    ) -> Result<Self> {
        let kernel = gpu.kernel(placing_variant(ids.is_some()))?;
        Ok(Self { gpu, search, kernel, offsets, ids, doubts: Vec::new(), matches: 0 })
    }

    /// Places the last doubtful pairs. After a count, returns the number of entries.
    pub async fn finish(mut self, scratch: Scratch<'_>) -> Result<u64> {
        self.settle_doubts(scratch).await?;
        self.check_size().map(|()| self.matches)
    }

    async fn settle_doubts(&mut self, scratch: Scratch<'_>) -> Result<()> {
        let (allocator, doubts) = (scratch.allocator, std::mem::take(&mut self.doubts));
        for accepted in self.search.accepted(&doubts, scratch)?.chunks(most_doubts(scratch)) {
            let ((runs, ids), run_count) = (Run::one_each(accepted)?, accepted.len() as u32);
            let (runs, ids) =
                (allocator.filled(bytemuck::cast_slice(&runs))?, allocator.filled(&ids)?);
            let batch =
                allocator.uniform(&BatchUniform { run_count, ..bytemuck::Zeroable::zeroed() })?;
            let buffers = [("batch", &batch), ("runs", &runs), ("ids", &ids)];
            let place = |recorder: &mut Recorder| self.place(recorder, run_count, &buffers);
            allocator.run("the placing of rechecked pairs", place).await?;
            self.matches += u64::from(run_count);
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        if self.ids.is_some() { Ok(()) } else { check_binding(self.gpu, self.matches) }
    }
}

/// A pair takes a run and an id, and as much again is left for rounding.
fn most_doubts(scratch: Scratch) -> usize {
    (scratch.bytes / 32) as usize
}

/// Refuses a result with a buffer of `words` that no shader could bind.
pub fn check_binding(gpu: &Gpu, words: u64) -> Result<()> {
    if 4 * words <= gpu.binding_limit {
        return Ok(());
    }
    let message = format!(
        "the result takes more than the {} that this device can bind; join fewer queries at a time, or stream it to the host",
        Bytes(gpu.binding_limit),
    );
    Err(Error::new(ErrorKind::ResultTooLarge, message))
}

impl DeviceSink for DeviceRowSink<'_> {
    fn place(&self, recorder: &mut Recorder, run_count: u32, batch: &[(&str, &Buffer)]) {
        let mut buffers = [batch, &[("offsets", self.offsets)]].concat();
        buffers.extend(self.ids.map(|(ids, _)| ("row_ids", ids)));
        recorder.dispatch(&self.kernel, run_count.div_ceil(GROUP_SIZE), &buffers);
    }

    fn defer(&mut self, doubts: &[[u32; 2]]) {
        self.doubts.extend(doubts);
    }

    fn catch_up<'c>(&'c mut self, scratch: Scratch<'c>) -> Coroutine<'c, Result<()>> {
        Box::pin(async move {
            let is_due = self.doubts.len() >= most_doubts(scratch);
            if is_due { self.settle_doubts(scratch).await } else { Ok(()) }
        })
    }
}

impl Sink for DeviceRowSink<'_> {
    fn demand(&self) -> Demand {
        Demand {
            coverage: Coverage::WholeRows,
            detail: self.ids.map_or(Detail::Lengths, |(_, detail)| detail),
        }
    }

    fn on_device(&mut self) -> Option<&mut dyn DeviceSink> {
        Some(self)
    }

    fn commit(&mut self, found: &Found) -> Result<()> {
        self.matches += found.matches;
        self.check_size()
    }
}
