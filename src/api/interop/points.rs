//! Points in a caller's buffer.

use std::sync::Arc;

use crate::api::engine::Engine;
use crate::base::error::Result;
use crate::data::vectors::device_source::{DeviceSource, RowLayout};
use crate::data::vectors::items::Vectors;
use crate::gpu::Gpu;

/// Where f32 points lie in a buffer of yours. It needs the usage `STORAGE`, and is only read.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct BufferPoints<'b> {
    buffer: &'b wgpu::Buffer,
    layout: RowLayout,
}

impl<'b> BufferPoints<'b> {
    /// `len` points, tightly packed from the start of `buffer`.
    pub fn new(buffer: &'b wgpu::Buffer, len: usize, dimensions: usize) -> Self {
        Self { buffer, layout: RowLayout { offset: 0, stride: None, dimensions, len } }
    }

    /// Where the first point starts: a multiple of 4 bytes.
    pub fn offset(mut self, bytes: u64) -> Self {
        self.layout.offset = bytes;
        self
    }

    /// The distance from one point's start to the next one's: a multiple of 4 bytes.
    pub fn stride(mut self, bytes: u64) -> Self {
        self.layout.stride = Some(bytes);
        self
    }

    /// The points as an input to any join. The buffer must belong to `engine`'s device.
    ///
    /// A join reads the buffer when it runs, after the work that you have submitted by then, and
    /// names the first row that holds NaN or infinity. Do not write to it until the join has ended.
    /// An index takes a copy.
    ///
    /// # Errors
    /// If the buffer's usage or size, the offset or the stride is wrong, or the points span more
    /// than the device can bind.
    pub fn vectors(self, engine: &Engine) -> Result<Vectors<'static>> {
        self.source(engine.0.gpu()?).map(Vectors::on_device)
    }

    pub(super) fn source(self, gpu: Arc<Gpu>) -> Result<DeviceSource> {
        DeviceSource::new(gpu, self.buffer, self.layout)
    }
}
