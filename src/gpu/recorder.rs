//! Recording dispatches, and checking afterwards that every one of them finished.
//!
//! A dispatch can end early and still look like a success: Metal kills long ones, and old lavapipe
//! leaves loops after 65,535 iterations. So each workgroup signs off in a status buffer.

use bytemuck::{Pod, Zeroable};

use super::memory::{Allocator, Buffer, Role};
use super::transfer::Mapping;
use super::{Gpu, Kernel};
use crate::base::error::{Error, Result};

/// Workgroups in one row of a dispatch; WebGPU guarantees 65,535.
const ROW_OF_GROUPS: u32 = 1 << 15;

/// `Status` of `shaders/shared/dispatch.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Status {
    finished_groups: u32,
    cut_short: u32,
    zero: u32,
    pub runs: u32,
    matches: [u32; 2],
    doubts: [u32; 2],
}

impl Status {
    pub fn matches(&self) -> u64 {
        u64::from(self.matches[1]) << 32 | u64::from(self.matches[0])
    }

    pub fn doubts(&self) -> u64 {
        u64::from(self.doubts[1]) << 32 | u64::from(self.doubts[0])
    }
}

/// The status of one submission at a time, and its way back to the host.
pub struct StatusBuffers {
    device: Buffer,
    readback: Buffer,
}

pub struct Recorder<'r> {
    gpu: &'r Gpu,
    encoder: &'r mut wgpu::CommandEncoder,
    status: &'r Buffer,
    groups: u32,
}

/// A submission whose status has yet to be read.
pub struct Pending {
    mapping: Mapping,
    groups: u32,
}

impl Recorder<'_> {
    /// Runs `groups` workgroups. The kernel picks the buffers that it declares, by name.
    pub fn dispatch(&mut self, kernel: &Kernel, groups: u32, buffers: &[(&str, &Buffer)]) {
        let entry = |(binding, name): (u32, &String)| {
            let found = buffers
                .iter()
                .chain(&[("status", self.status)])
                .find(|(given, _)| given == name)
                .map(|it| it.1);
            let buffer =
                found.unwrap_or_else(|| panic!("{} needs the buffer {name}", kernel.label));
            wgpu::BindGroupEntry { binding, resource: buffer.raw.as_entire_binding() }
        };
        let entries: Vec<_> = (0..).zip(&kernel.binding_names).map(entry).collect();
        let (label, layout) = (Some(kernel.label), &kernel.layout);
        let bindings = self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout,
            entries: &entries,
        });
        let rows = groups.div_ceil(ROW_OF_GROUPS).max(1);
        let columns = groups.div_ceil(rows);
        let mut pass = self
            .encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes: None });
        pass.set_pipeline(&kernel.pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(columns, rows, 1);
        self.groups += columns * rows;
    }
}

impl StatusBuffers {
    const BYTES: u64 = size_of::<Status>() as u64;

    pub fn new(allocator: Allocator) -> Result<Self> {
        Ok(Self {
            device: allocator.take(Role::Storage, Self::BYTES)?,
            readback: allocator.take(Role::Readback, Self::BYTES)?,
        })
    }

    pub fn submit(&mut self, gpu: &Gpu, record: impl FnOnce(&mut Recorder)) -> Result<Pending> {
        let mut groups = 0;
        let submission = gpu.submit(|encoder| {
            encoder.clear_buffer(&self.device.raw, 0, None);
            let mut recorder = Recorder { gpu, encoder, status: &self.device, groups: 0 };
            record(&mut recorder);
            groups = recorder.groups;
            encoder.copy_buffer_to_buffer(&self.device.raw, 0, &self.readback.raw, 0, Self::BYTES);
        })?;
        Ok(Pending { mapping: gpu.map(&mut self.readback, Self::BYTES, submission)?, groups })
    }

    /// Waits for the submission. `None` means that some of it did not finish.
    pub fn read(&mut self, gpu: &Gpu, pending: Pending) -> Result<Option<Status>> {
        let status: Status = gpu.read(&mut self.readback, pending.mapping, |words| {
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(words))
        })?;
        Ok((status.finished_groups == pending.groups && status.cut_short == 0).then_some(status))
    }
}

impl Allocator<'_> {
    /// Runs work that cannot be split, and fails unless all of it finished.
    pub fn run(&self, what: &str, record: impl FnOnce(&mut Recorder)) -> Result<()> {
        let mut status = StatusBuffers::new(*self)?;
        let pending = status.submit(self.gpu, record)?;
        let finished = status.read(self.gpu, pending)?;
        finished
            .map(drop)
            .ok_or_else(|| Error::device_fault(format!("the driver cut {what} short")))
    }
}
