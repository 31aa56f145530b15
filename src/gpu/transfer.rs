//! Moving data through reused staging buffers.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::buffer::Write;
use super::memory::{Allocator, Buffer, Role};
use super::{Gpu, Pending, Recorder, StatusBuffers};
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;

/// What one thread prepares at a time: it stays in its cache, and goes out in one copy.
const PIECE_BYTES: usize = 64 << 10;
/// Copying less takes one thread no longer than waking another.
const LEAST_SHARED_BYTES: u64 = 512 << 10;

/// An upload up to this size is not worth overlapping, and takes one submission.
const MOST_BYTES_IN_ONE: usize = 256 << 10;

/// How many records an upload has, and how many of them each of its two staging buffers holds.
#[derive(Clone, Copy)]
pub struct Upload {
    pub len: usize,
    pub record_words: usize,
    pub staged_len: usize,
}

/// A request to map the start of a buffer.
pub struct Mapping {
    outcome: Arc<OnceLock<bool>>,
    submission: Option<wgpu::SubmissionIndex>,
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
    fn fill_mapped(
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

impl Allocator<'_> {
    /// A storage buffer to which a few `words` have been [written](Buffer::write).
    pub fn filled(&self, words: &[u32]) -> Result<Buffer> {
        self.words(words.len() as u64).inspect(|buffer| buffer.write(words))
    }

    /// Reads the first `words` of `source`.
    pub async fn fetch(&self, source: &Buffer, words: u64) -> Result<Vec<u32>> {
        self.run_and_read("a read-back", |_| {}, source, words, <[u32]>::to_vec).await
    }

    /// Uploads records into a new buffer. All cores call `fill` with a range of records and zeroed
    /// room for them.
    pub async fn upload(
        &self,
        upload: Upload,
        fill: impl Fn(Range<usize>, &mut [u32]) + Sync,
    ) -> Result<Buffer> {
        let target = self.words((upload.len * upload.record_words) as u64)?;
        self.upload_into(&target, 0, upload, fill).await.map(|()| target)
    }

    /// As [`upload`](Self::upload), into `target` from `first_word` on.
    pub async fn upload_into(
        &self,
        target: &Buffer,
        first_word: usize,
        Upload { len, record_words, staged_len }: Upload,
        fill: impl Fn(Range<usize>, &mut [u32]) + Sync,
    ) -> Result<()> {
        let (gpu, record_bytes) = (self.gpu, 4 * record_words);
        let is_small = len <= 2 * staged_len && len * record_bytes <= MOST_BYTES_IN_ONE;
        let staged_len = if is_small { len } else { staged_len.min(len) }.max(1);
        let mut staging = Vec::new();
        for turn in 0..len.div_ceil(staged_len) {
            if turn < 2 {
                staging.push(Staging {
                    buffer: self.take(Role::Upload, (staged_len * record_bytes) as u64)?,
                    status: StatusBuffers::new(*self)?,
                    copying: None,
                });
            }
            staging[turn % 2].finish(gpu).await?;
            let Staging { buffer, status, copying } = &mut staging[turn % 2];
            let records = turn * staged_len..len.min((turn + 1) * staged_len);
            let offset = (4 * first_word + records.start * record_bytes) as u64;
            let bytes = (records.len() * record_bytes) as u64;
            gpu.wait(&gpu.map(buffer, bytes, None)?, &Control::default()).await?;
            gpu.fill_mapped(buffer, records, record_words, &fill)?;
            let copy = |recorder: &mut Recorder| recorder.copy(buffer, target, offset, bytes);
            *copying = Some(status.submit(gpu, copy, None)?);
        }
        for staging in &mut staging {
            staging.finish(gpu).await?;
        }
        Ok(())
    }
}

/// One of the two buffers of an upload: the host fills one while the other is copied.
struct Staging {
    buffer: Buffer,
    status: StatusBuffers,
    copying: Option<Pending>,
}

impl Staging {
    /// Waits for the copy out of the buffer, if there is one, and fails unless it ran.
    async fn finish(&mut self, gpu: &Gpu) -> Result<()> {
        let Some(pending) = self.copying.take() else { return Ok(()) };
        self.status.finish(gpu, pending, "an upload").await.map(drop)
    }
}

struct Room<'r>(wgpu::WriteOnly<'r, [u8]>);

// SAFETY: it is an exclusive borrow of bytes. wgpu 31 declares that `Send`, and wgpu 30 omits to.
unsafe impl Send for Room<'_> {}

fn split(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(step).map(move |start| start..range.end.min(start + step))
}
