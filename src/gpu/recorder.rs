//! Recording what one submission does: its writes, its dispatches and its copies, in that order.

use super::buffer::Write;
use super::compose::ROW_OF_GROUPS;
use super::device::Gpu;
use super::memory::Buffer;
use super::pipeline::Kernel;
use crate::base::error::Result;

struct Dispatch {
    kernel: Kernel,
    bindings: wgpu::BindGroup,
    columns: u32,
    rows: u32,
}

/// A copy from the start of one buffer to a place in another.
struct BufferCopy {
    source: wgpu::Buffer,
    target: wgpu::Buffer,
    target_offset: u64,
    bytes: u64,
}

/// Work that is bound and ready to go into any encoder, any number of times.
#[derive(Default)]
pub struct Program {
    /// What the host has written to the buffers that the program uses.
    pub(super) writes: Vec<Write>,
    dispatches: Vec<Dispatch>,
    copies: Vec<BufferCopy>,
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

    /// Encodes the dispatches and the copies. The writes need a submission of the library's own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        if !self.dispatches.is_empty() {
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
        for BufferCopy { source, target, target_offset, bytes } in &self.copies {
            encoder.copy_buffer_to_buffer(source, 0, target, *target_offset, *bytes);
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
        buffers.iter().for_each(|(_, buffer)| self.send(buffer));
        let bindings =
            kernel.bindings.bind(&self.gpu.device, &[buffers, &[("status", self.status)]].concat());
        let (columns, rows) = rectangle(groups);
        self.program.groups += columns * rows;
        #[cfg(test)]
        let columns = self.gpu.faults.dispatched(columns);
        self.program.dispatches.push(Dispatch { kernel: kernel.clone(), bindings, columns, rows });
    }

    /// The workgroups that will have signed off before the next dispatch.
    pub fn groups_so_far(&self) -> u32 {
        self.program.groups
    }

    /// Takes along what the host has written to `buffer`. A dispatch or a copy does that itself.
    pub fn send(&mut self, buffer: &Buffer) {
        self.add_writes(buffer.write_to_send());
    }

    /// Takes along the writes of a `program` that will run in a caller's encoder.
    pub fn send_for(&mut self, program: &Program) {
        self.add_writes(program.writes.iter().cloned());
    }

    fn add_writes(&mut self, writes: impl IntoIterator<Item = Write>) {
        for write in writes {
            if !self.program.writes.iter().any(|known| known.target == write.target) {
                self.program.writes.push(write);
            }
        }
    }

    /// Copies the first `bytes` of `source`, after all dispatches.
    pub fn copy(&mut self, source: &Buffer, target: &Buffer, target_offset: u64, bytes: u64) {
        self.send(source);
        let (source, target) = (source.raw.clone(), target.raw.clone());
        self.program.copies.push(BufferCopy { source, target, target_offset, bytes });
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
