//! Mapping buffers, to fill them and to read them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::buffer::Write;
use super::device::Gpu;
use super::memory::Buffer;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;

/// What one thread prepares at a time: it stays in its cache, and goes out in one copy.
const PIECE_BYTES: usize = 64 << 10;

/// Copying less takes one thread no longer than waking another.
const LEAST_SHARED_BYTES: u64 = 512 << 10;

/// A request to map the start of a buffer.
pub struct Mapping {
    outcome: Arc<OnceLock<bool>>,
    pub(super) submission: Option<wgpu::SubmissionIndex>,
    bytes: u64,
}

impl Gpu {
    /// A new buffer with the words of `writes`, end to end, for one submission to copy from.
    pub(super) fn stage(&self, writes: &[Write]) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some("simjoin"),
            size: writes.iter().map(Write::bytes).sum(),
            usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        let staging = self.guarded(|| self.device.create_buffer(&descriptor))?;
        let mut view =
            self.guarded(|| staging.get_mapped_range_mut(..))?.map_err(Error::device_fault)?;
        let mut rest = view.slice(..);
        let pieces = writes.iter().flat_map(|write| write.pieces.iter());
        let rooms: Vec<_> = pieces
            .filter_map(|piece| Some((Room(rest.split_off(..4 * piece.len())?), piece)))
            .collect();
        let copy = |(mut room, piece): (Room, &Vec<u32>)| {
            room.0.copy_from_slice(bytemuck::cast_slice(piece));
        };
        if descriptor.size < LEAST_SHARED_BYTES {
            rooms.into_iter().for_each(copy);
        } else {
            rooms.into_par_iter().for_each(copy);
        }
        drop(view);
        self.guarded(|| staging.unmap())?;
        Ok(staging)
    }

    pub(super) fn map(
        &self,
        buffer: &mut Buffer,
        bytes: u64,
        submission: Option<wgpu::SubmissionIndex>,
    ) -> Result<Mapping> {
        let readable = buffer.raw.usage().contains(wgpu::BufferUsages::MAP_READ);
        let mode = if readable { wgpu::MapMode::Read } else { wgpu::MapMode::Write };
        let outcome = Arc::new(OnceLock::new());
        let signal = outcome.clone();
        buffer.mapped = true;
        self.guarded(|| {
            buffer.raw.map_async(mode, ..bytes, move |mapped| _ = signal.set(mapped.is_ok()))
        })?;
        Ok(Mapping { outcome, submission, bytes })
    }

    pub(super) fn has_mapped(&self, mapping: &Mapping, asked: Stopwatch) -> Result<bool> {
        self.poll(wgpu::PollType::Poll, asked)
            .map(|()| mapping.outcome.get().is_some())
            .or_else(|error| mapping.outcome.get().map(|_| true).ok_or(error))
    }

    pub(super) async fn wait(&self, mapping: &Mapping, control: &Control<'_>) -> Result<()> {
        let mapped = *self.wait_for(&mapping.outcome, mapping.submission.as_ref(), control).await?;
        if mapped {
            Ok(())
        } else {
            Err(Error::device_fault("a buffer did not map; the device may be lost"))
        }
    }

    /// Lets all cores `fill` the start of a mapped `buffer` with `records`, and unmaps it.
    pub(super) fn fill_mapped(
        &self,
        buffer: &mut Buffer,
        records: Range<usize>,
        record_words: usize,
        fill: &(impl Fn(Range<usize>, &mut [u32]) + Sync),
    ) -> Result<()> {
        let (record_bytes, bytes) = (4 * record_words, 4 * record_words * records.len());
        let mut view = self
            .guarded(|| buffer.raw.get_mapped_range_mut(..bytes as u64))?
            .map_err(Error::device_fault)?;
        let mut rest = view.slice(..);
        let bytes_each = column::share_of(bytes, PIECE_BYTES).max(PIECE_BYTES / 8);
        let pieces: Vec<_> = split(records, (bytes_each / record_bytes).max(1))
            .filter_map(|piece| Some((Room(rest.split_off(..piece.len() * record_bytes)?), piece)))
            .collect();
        pieces.into_par_iter().for_each_init(Vec::new, |words, (mut room, piece)| {
            words.clear();
            words.resize(piece.len() * record_words, 0);
            fill(piece, words);
            room.0.copy_from_slice(bytemuck::cast_slice(words));
        });
        drop(view);
        self.unmap(buffer)
    }

    fn unmap(&self, buffer: &mut Buffer) -> Result<()> {
        self.guarded(|| buffer.raw.unmap())?;
        buffer.mapped = false;
        Ok(())
    }

    /// Waits for a download, and lends its words to `reader` in place.
    pub async fn read<T>(
        &self,
        readback: &mut Buffer,
        mapping: Mapping,
        reader: impl FnOnce(&[u32]) -> T,
    ) -> Result<T> {
        self.wait(&mapping, &Control::default()).await?;
        let view = self
            .guarded(|| readback.raw.get_mapped_range(..mapping.bytes))?
            .map_err(Error::device_fault)?;
        let output = reader(bytemuck::cast_slice(&view));
        drop(view);
        self.unmap(readback)?;
        Ok(output)
    }
}

struct Room<'r>(wgpu::WriteOnly<'r, [u8]>);

// SAFETY: it is an exclusive borrow of bytes. wgpu 31 declares that `Send`, and wgpu 30 omits to.
unsafe impl Send for Room<'_> {}

fn split(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(step).map(move |start| start..range.end.min(start + step))
}
