//! The one way to the queue, and the proof that each submission ran.
//!
//! Work can fail and still look like a success. Metal kills long dispatches and discards whole
//! command buffers, copies included; old lavapipe leaves loops after 65,535 iterations. So each
//! workgroup signs off in a status buffer, and each submission carries a ticket that no other has.
//! Its first command writes the ticket beside the status, and its last copies both back. Nothing
//! that a submission wrote is used before that receipt has been read.

use bytemuck::{Pod, Zeroable};

use super::buffer::Write;
use super::device::Gpu;
use super::mapping::Mapping;
use super::memory::{Allocator, Buffer, Role};
use super::recorder::Recorder;
use super::structs::shader_struct;
use crate::base::control::Control;
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;

shader_struct! {
    /// What the kernels of one submission counted.
    pub struct Status as "Status" {
        finished_groups: u32,
        cut_short: u32,
        zero: u32,
        runs: u32,
        matches: [u32; 2],
        doubts: [u32; 2],
        longest: u32,
        survivors: u32,
        refinements: u32,
        evaluations: [u32; 2],
    }
}

impl Status {
    pub const BYTES: u64 = size_of::<Self>() as u64;

    pub fn matches(&self) -> u64 {
        wide(self.matches)
    }

    pub fn doubts(&self) -> u64 {
        wide(self.doubts)
    }

    pub fn evaluations(&self) -> u64 {
        wide(self.evaluations)
    }
}

fn wide([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Receipt {
    status: Status,
    ticket: [u32; 2],
}

impl Receipt {
    const BYTES: u64 = size_of::<Self>() as u64;
}

/// The receipt of one submission at a time, and its way back to the host.
pub struct StatusBuffers {
    device: Buffer,
    readback: Buffer,
}

/// The first words of some buffers, which a submission copies into `readback` end to end.
pub struct Download<'d> {
    pub sources: &'d [(&'d Buffer, u64)],
    pub readback: &'d mut Buffer,
}

/// A submission whose receipt has yet to be read.
#[must_use = "only its receipt shows that a submission ran"]
pub struct Pending {
    receipt: Mapping,
    download: Option<Mapping>,
    ticket: [u32; 2],
    groups: u32,
}

/// A submission that is known to have run in full.
pub struct Finished {
    pub status: Status,
    /// The mapping of its [`Download`], if that had any words.
    pub download: Option<Mapping>,
}

impl Pending {
    /// Waits until its receipt can be read, or the join is cancelled.
    pub async fn wait(&self, gpu: &Gpu, control: &Control<'_>) -> Result<()> {
        gpu.wait(&self.receipt, control).await
    }

    pub(super) fn submission(&self) -> Option<wgpu::SubmissionIndex> {
        self.receipt.submission.clone()
    }

    /// Whether reading its receipt would not wait.
    pub fn has_ended(&self, gpu: &Gpu, submitted: Stopwatch) -> Result<bool> {
        gpu.has_mapped(&self.receipt, submitted)
    }
}

impl StatusBuffers {
    pub fn new(allocator: Allocator) -> Result<Self> {
        Ok(Self {
            device: allocator.take(Role::Storage, Receipt::BYTES)?,
            readback: allocator.take(Role::Readback, Receipt::BYTES)?,
        })
    }

    /// Submits what `record` records, and after it any `download`.
    pub fn submit(
        &mut self,
        gpu: &Gpu,
        record: impl FnOnce(&mut Recorder),
        download: Option<Download>,
    ) -> Result<Pending> {
        let mut downloaded = 0;
        let mut program = gpu.program(&self.device, |recorder| {
            record(recorder);
            if let Some(Download { sources, readback }) = &download {
                for &(source, words) in sources.iter().filter(|(_, words)| *words > 0) {
                    recorder.copy(source, readback, downloaded, 4 * words);
                    downloaded += 4 * words;
                }
            }
            recorder.copy(&self.device, &self.readback, 0, Receipt::BYTES);
        })?;
        let ticket = gpu.new_ticket();
        let blank = Receipt { status: Status::zeroed(), ticket };
        program.writes.push(Write::of(&self.device, vec![bytemuck::cast_slice(&[blank]).to_vec()]));

        let staging = gpu.stage(&program.writes)?;
        let submission = gpu.guarded(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            let mut offset = 0;
            for write in &program.writes {
                encoder.copy_buffer_to_buffer(&staging, offset, &write.target, 0, write.bytes());
                offset += write.bytes();
            }
            program.encode(&mut encoder);
            gpu.submit_raw(Some(encoder.finish()))
        })?;
        let download = download
            .filter(|_| downloaded > 0)
            .map(|download| gpu.map(download.readback, downloaded, submission.clone()));
        Ok(Pending {
            download: download.transpose()?,
            receipt: gpu.map(&mut self.readback, Receipt::BYTES, submission)?,
            ticket,
            groups: program.groups,
        })
    }

    /// Waits for the submission. `None` means that some or all of it did not run.
    pub async fn read(&mut self, gpu: &Gpu, pending: Pending) -> Result<Option<Finished>> {
        let Receipt { status, ticket } = gpu
            .read(&mut self.readback, pending.receipt, |words| {
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(words))
            })
            .await?;
        let has_run = ticket == pending.ticket
            && status.finished_groups == pending.groups
            && status.cut_short == 0;
        Ok(has_run.then_some(Finished { status, download: pending.download }))
    }

    /// As [`read`](Self::read), for work that cannot be split and run again.
    pub async fn finish(&mut self, gpu: &Gpu, pending: Pending, what: &str) -> Result<Finished> {
        self.read(gpu, pending).await?.ok_or_else(|| {
            Error::device_fault(format!("the driver dropped {what}, or cut it short"))
        })
    }
}

impl Allocator<'_> {
    /// Runs work that cannot be split, and fails unless all of it finished.
    pub async fn run(&self, what: &str, record: impl FnOnce(&mut Recorder)) -> Result<Status> {
        let mut status = StatusBuffers::new(*self)?;
        let pending = status.submit(self.gpu, record, None)?;
        pending.wait(self.gpu, self.control).await?;
        Ok(status.finish(self.gpu, pending, what).await?.status)
    }

    /// As [`run`](Self::run), and lends `reader` the first `words` of the work's `output`.
    pub async fn run_and_read<T>(
        &self,
        what: &str,
        record: impl FnOnce(&mut Recorder),
        output: &Buffer,
        words: u64,
        reader: impl FnOnce(&[u32]) -> T,
    ) -> Result<T> {
        let mut status = StatusBuffers::new(*self)?;
        let mut readback = self.take(Role::Readback, 4 * words)?;
        let download = Download { sources: &[(output, words)], readback: &mut readback };
        let pending = status.submit(self.gpu, record, Some(download))?;
        pending.wait(self.gpu, self.control).await?;
        match status.finish(self.gpu, pending, what).await?.download {
            Some(mapping) => self.gpu.read(&mut readback, mapping, reader).await,
            None => Ok(reader(&[])),
        }
    }
}
