//! Recording dispatches, and checking afterwards that every one of them finished.
//!
//! A dispatch can end early and still look like a success: Metal kills long ones, and old lavapipe
//! leaves loops after 65,535 iterations. So each workgroup signs off in a status buffer.

use super::memory::{Allocator, Buffer, Role};
use super::transfer::Mapping;
use super::{Gpu, Kernel, shader_struct};
use crate::base::error::{Error, Result};
use crate::base::runtime::Stopwatch;

/// Workgroups in one row of a dispatch. WebGPU guarantees 65,535 rows, and short ones waste less.
pub const ROW_OF_GROUPS: u32 = 1 << 10;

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

struct Dispatch {
    kernel: Kernel,
    bindings: wgpu::BindGroup,
    columns: u32,
    rows: u32,
}

/// Dispatches that are bound and ready to go into any encoder, any number of times.
#[derive(Default)]
pub struct Program {
    dispatches: Vec<Dispatch>,
    /// The workgroups that will sign off.
    pub groups: u32,
}

/// The columns and rows of a dispatch of at least `groups`.
fn rectangle(groups: u32) -> (u32, u32) {
    (groups.min(ROW_OF_GROUPS), groups.div_ceil(ROW_OF_GROUPS).max(1))
}

impl Program {
    /// The workgroups that sign off when `groups` are asked for.
    pub fn launched(groups: u32) -> u32 {
        let (columns, rows) = rectangle(groups);
        columns * rows
    }

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("simjoin"),
            timestamp_writes: None,
        });
        for dispatch in &self.dispatches {
            pass.set_pipeline(&dispatch.kernel.pipeline);
            pass.set_bind_group(0, &dispatch.bindings, &[]);
            pass.dispatch_workgroups(dispatch.columns, dispatch.rows, 1);
        }
    }
}

pub struct Recorder<'r> {
    gpu: &'r Gpu,
    status: &'r Buffer,
    program: Program,
}

impl Recorder<'_> {
    /// Runs `groups` workgroups. The kernel picks the buffers that it declares, by name.
    pub fn dispatch(&mut self, kernel: &Kernel, groups: u32, buffers: &[(&str, &Buffer)]) {
        let bindings =
            self.gpu.bind(&kernel.bindings, &[buffers, &[("status", self.status)]].concat());
        let (columns, rows) = rectangle(groups);
        self.program.groups += columns * rows;
        #[cfg(test)]
        let columns = self.gpu.faults.dispatched(columns);
        self.program.dispatches.push(Dispatch { kernel: kernel.clone(), bindings, columns, rows });
    }
}

impl Gpu {
    /// Binds what `record` dispatches. `status` has to be cleared before each run.
    pub fn program(&self, status: &Buffer, record: impl FnOnce(&mut Recorder)) -> Result<Program> {
        let mut recorder = Recorder { gpu: self, status, program: Program::default() };
        self.guarded(|| record(&mut recorder))?;
        Ok(recorder.program)
    }
}

/// The status of one submission at a time, and its way back to the host.
pub struct StatusBuffers {
    device: Buffer,
    readback: Buffer,
}

/// A submission whose status has yet to be read.
pub struct Pending {
    mapping: Mapping,
    groups: u32,
}

impl Pending {
    /// Whether reading it would not wait.
    pub fn has_ended(&self, gpu: &Gpu, submitted: Stopwatch) -> Result<bool> {
        gpu.has_mapped(&self.mapping, submitted)
    }
}

impl StatusBuffers {
    pub fn new(allocator: Allocator) -> Result<Self> {
        Ok(Self {
            device: allocator.take(Role::Storage, Status::BYTES)?,
            readback: allocator.take(Role::Readback, Status::BYTES)?,
        })
    }

    pub fn submit(&mut self, gpu: &Gpu, record: impl FnOnce(&mut Recorder)) -> Result<Pending> {
        let program = gpu.program(&self.device, record)?;
        let submission = gpu.submit(|encoder| {
            encoder.clear_buffer(&self.device.raw, 0, None);
            program.encode(encoder);
            encoder.copy_buffer_to_buffer(
                &self.device.raw,
                0,
                &self.readback.raw,
                0,
                Status::BYTES,
            );
        })?;
        Ok(Pending {
            mapping: gpu.map(&mut self.readback, Status::BYTES, submission)?,
            groups: program.groups,
        })
    }

    /// Waits for the submission. `None` means that some of it did not finish.
    pub fn read(&mut self, gpu: &Gpu, pending: Pending) -> Result<Option<Status>> {
        let status: Status = gpu.read(&mut self.readback, pending.mapping, |words| {
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(words))
        })?;
        Ok((status.finished_groups == pending.groups && status.cut_short == 0).then_some(status))
    }

    /// As [`read`](Self::read), for work that cannot be split and run again.
    pub fn finish(&mut self, gpu: &Gpu, pending: Pending, what: &str) -> Result<Status> {
        self.read(gpu, pending)?
            .ok_or_else(|| Error::device_fault(format!("the driver cut {what} short")))
    }
}

impl Allocator<'_> {
    /// Runs work that cannot be split, and fails unless all of it finished.
    pub fn run(&self, what: &str, record: impl FnOnce(&mut Recorder)) -> Result<Status> {
        let mut status = StatusBuffers::new(*self)?;
        let pending = status.submit(self.gpu, record)?;
        status.finish(self.gpu, pending, what)
    }

    /// The same, and in the same round trip lends `reader` the first `words` of its `output`.
    pub fn run_and_read<T>(
        &self,
        what: &str,
        record: impl FnOnce(&mut Recorder),
        (output, words): (&Buffer, u64),
        reader: impl FnOnce(&[u32]) -> T,
    ) -> Result<T> {
        let mut status = StatusBuffers::new(*self)?;
        let mut readback = self.take(Role::Readback, 4 * words)?;
        let pending = status.submit(self.gpu, record)?;
        let download = self.gpu.download(&[(output, words)], &mut readback)?;
        status.finish(self.gpu, pending, what)?;
        self.gpu.read(&mut readback, download, reader)
    }
}
