//! Moving data through reused staging buffers.

use std::ops::Range;

use super::device::Gpu;
use super::memory::{Allocator, Buffer, Role};
use super::recorder::Recorder;
use super::submission::{Pending, StatusBuffers};
use crate::base::error::Result;
use crate::base::headroom;

/// An upload up to this size is not worth overlapping, and takes one submission.
const MOST_BYTES_IN_ONE: usize = 4 << 20;

/// How many records an upload has, and how many of them each of its two staging buffers holds.
#[derive(Clone, Copy)]
pub struct Upload {
    pub len: usize,
    pub record_words: usize,
    pub staged_len: usize,
}

impl Allocator<'_> {
    /// A storage buffer to which a few `words` have been [written](Buffer::write).
    pub fn filled(&self, words: &[u32]) -> Result<Buffer> {
        self.words(words.len() as u64).inspect(|buffer| buffer.write(words))
    }

    /// Reads the first `words` of `source`.
    pub async fn fetch(&self, source: &Buffer, words: u64) -> Result<Vec<u32>> {
        headroom::check_for::<u32>(words as usize)?;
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
            self.control.check()?;
            if turn < 2 {
                staging.push(Staging {
                    buffer: self.take(Role::Upload, (staged_len * record_bytes) as u64)?,
                    status: StatusBuffers::new(*self)?,
                    copying: None,
                });
            }
            // Waiting for the latest submission would also wait for the other buffer's copy.
            let last_use = staging[turn % 2].copying.as_ref().and_then(Pending::submission);
            staging[turn % 2].finish(gpu).await?;
            let Staging { buffer, status, copying } = &mut staging[turn % 2];
            let records = turn * staged_len..len.min((turn + 1) * staged_len);
            let offset = (4 * first_word + records.start * record_bytes) as u64;
            let bytes = (records.len() * record_bytes) as u64;
            gpu.wait(&gpu.map(buffer, bytes, last_use)?, self.control).await?;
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
