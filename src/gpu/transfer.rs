//! Moving data through reused staging buffers.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::Gpu;
use super::memory::{Allocator, Buffer, Role};
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;

/// What one thread prepares at a time: it stays in its cache, and goes out in one copy.
const PIECE_BYTES: usize = 64 << 10;

/// A request to map the start of a buffer.
pub struct Mapping {
    outcome: Arc<OnceLock<bool>>,
    submission: Option<wgpu::SubmissionIndex>,
    bytes: u64,
}

impl Gpu {
    /// For a few kilobytes. They land before the whole of the next submission.
    pub fn write(&self, buffer: &Buffer, bytes: &[u8]) -> Result<()> {
        self.guarded(|| self.queue.write_buffer(&buffer.raw, 0, bytes))
    }

    /// As [`write`](Self::write), on all cores, for up to a few megabytes and at least one word.
    pub fn write_parts(&self, buffer: &Buffer, parts: &[Vec<u32>]) -> Result<()> {
        let bytes = wgpu::BufferSize::new(parts.iter().map(|part| 4 * part.len() as u64).sum());
        let view = self.guarded(|| self.queue.write_buffer_with(&buffer.raw, 0, bytes?))?;
        let mut view =
            view.ok_or_else(|| Error::device_fault("it has no memory to stage a write in"))?;
        let mut rest = view.slice(..);
        let rooms: Vec<_> =
            parts.iter().filter_map(|part| Some(Room(rest.split_off(..4 * part.len())?))).collect();
        rooms
            .into_par_iter()
            .zip(parts)
            .for_each(|(mut room, part)| room.0.copy_from_slice(bytemuck::cast_slice(part)));
        self.guarded(|| drop(view))
    }

    pub(super) fn submit(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<Option<wgpu::SubmissionIndex>> {
        self.guarded(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder);
            self.submit_raw(Some(encoder.finish()))
        })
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

    pub fn wait(&self, mapping: &Mapping) -> Result<()> {
        let mapped = *self.wait_for(&mapping.outcome, mapping.submission.as_ref())?;
        if mapped {
            Ok(())
        } else {
            Err(Error::device_fault("a buffer did not map; the device may be lost"))
        }
    }

    fn unmap(&self, buffer: &mut Buffer) -> Result<()> {
        self.guarded(|| buffer.raw.unmap())?;
        buffer.mapped = false;
        Ok(())
    }

    /// Starts copying the first words of each source into `readback`, end to end.
    pub fn download(&self, sources: &[(&Buffer, u64)], readback: &mut Buffer) -> Result<Mapping> {
        let mut bytes = 0;
        let submission = self.submit(|encoder| {
            for &(source, words) in sources.iter().filter(|(_, words)| *words > 0) {
                encoder.copy_buffer_to_buffer(&source.raw, 0, &readback.raw, bytes, 4 * words);
                bytes += 4 * words;
            }
        })?;
        self.map(readback, bytes, submission)
    }

    /// Waits for a download, and lends its words to `reader` in place.
    pub fn read<T>(
        &self,
        readback: &mut Buffer,
        mapping: Mapping,
        reader: impl FnOnce(&[u32]) -> T,
    ) -> Result<T> {
        self.wait(&mapping)?;
        let view = self
            .guarded(|| readback.raw.get_mapped_range(..mapping.bytes))?
            .map_err(Error::device_fault)?;
        let output = reader(bytemuck::cast_slice(&view));
        drop(view);
        self.unmap(readback)?;
        Ok(output)
    }
}

impl Allocator<'_> {
    /// A storage buffer that holds a few `words` from the next submission on.
    pub fn filled(&self, words: &[u32]) -> Result<Buffer> {
        let buffer = self.words(words.len() as u64)?;
        self.gpu.write(&buffer, bytemuck::cast_slice(words))?;
        Ok(buffer)
    }

    /// Reads the first `words` of `source`; there must be at least one.
    pub fn fetch(&self, source: &Buffer, words: u64) -> Result<Vec<u32>> {
        let mut readback = self.take(Role::Readback, 4 * words)?;
        let mapping = self.gpu.download(&[(source, words)], &mut readback)?;
        self.gpu.read(&mut readback, mapping, <[u32]>::to_vec)
    }

    /// Uploads `len` records of `record_words` each, through two staging buffers that hold
    /// `staged_len` records. All cores call `fill` with a range of records and zeroed room for them.
    pub fn upload(
        &self,
        (len, record_words): (usize, usize),
        staged_len: usize,
        fill: impl Fn(Range<usize>, &mut [u32]) + Sync,
    ) -> Result<Buffer> {
        let target = self.words((len * record_words) as u64)?;
        self.upload_into(&target, (len, record_words), staged_len, fill).map(|()| target)
    }

    pub fn upload_into(
        &self,
        target: &Buffer,
        (len, record_words): (usize, usize),
        staged_len: usize,
        fill: impl Fn(Range<usize>, &mut [u32]) + Sync,
    ) -> Result<()> {
        let (gpu, record_bytes, staged_len) =
            (self.gpu, 4 * record_words, staged_len.clamp(1, len.max(1)));
        let mut staging = Vec::new();
        for (turn, records) in split(0..len, staged_len).enumerate() {
            if turn < 2 {
                staging.push((self.take(Role::Upload, (staged_len * record_bytes) as u64)?, None));
            }
            let (buffer, last_use) = &mut staging[turn % 2];
            let (offset, bytes) =
                ((records.start * record_bytes) as u64, (records.len() * record_bytes) as u64);
            gpu.wait(&gpu.map(buffer, bytes, last_use.take())?)?;
            let mut view = gpu
                .guarded(|| buffer.raw.get_mapped_range_mut(..bytes))?
                .map_err(Error::device_fault)?;
            let mut rest = view.slice(..);
            let bytes_each = column::share_of(bytes as usize, PIECE_BYTES).max(PIECE_BYTES / 8);
            let pieces: Vec<_> = split(records, (bytes_each / record_bytes).max(1))
                .filter_map(|piece| {
                    Some((Room(rest.split_off(..piece.len() * record_bytes)?), piece))
                })
                .collect();
            pieces.into_par_iter().for_each_init(Vec::new, |words, (mut room, piece)| {
                words.clear();
                words.resize(piece.len() * record_words, 0);
                fill(piece, words);
                room.0.copy_from_slice(bytemuck::cast_slice(words));
            });
            drop(view);
            gpu.unmap(buffer)?;
            *last_use = gpu.submit(|encoder| {
                encoder.copy_buffer_to_buffer(&buffer.raw, 0, &target.raw, offset, bytes)
            })?;
        }
        Ok(())
    }
}

struct Room<'r>(wgpu::WriteOnly<'r, [u8]>);

// SAFETY: it is an exclusive borrow of bytes. wgpu 31 declares that `Send`, and wgpu 30 omits to.
unsafe impl Send for Room<'_> {}

fn split(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(step).map(move |start| start..range.end.min(start + step))
}
