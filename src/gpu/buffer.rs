//! A device buffer, and whose it is.

use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::pool::Pool;
use crate::base::runtime::lock;

/// Words from the host for the start of a buffer.
#[derive(Clone)]
pub(super) struct Write {
    pub target: wgpu::Buffer,
    /// The words, in pieces that threads can copy at once.
    pub pieces: Arc<[Vec<u32>]>,
}

impl Write {
    pub fn of(target: &Buffer, pieces: Vec<Vec<u32>>) -> Self {
        Self { target: target.raw.clone(), pieces: pieces.into() }
    }

    pub fn bytes(&self) -> u64 {
        self.pieces.iter().map(|piece| 4 * piece.len() as u64).sum()
    }
}

/// The contents of a buffer from the pool start as whatever its last user left.
pub struct Buffer {
    pub raw: wgpu::Buffer,
    pub(super) mapped: bool,
    /// `None` if it is the caller's.
    pub(super) pool: Option<Arc<Pool>>,
    window: Option<Range<u64>>,
    written: Mutex<Option<Write>>,
}

impl Buffer {
    pub(super) fn new(raw: wgpu::Buffer, pool: Option<Arc<Pool>>) -> Self {
        Self { raw, mapped: false, pool, window: None, written: Mutex::default() }
    }

    /// The bytes `window` of a caller's buffer.
    pub fn foreign(raw: wgpu::Buffer, window: Range<u64>) -> Self {
        Self { raw, mapped: false, pool: None, window: Some(window), written: Mutex::default() }
    }

    /// A second handle to a buffer that is the caller's.
    pub fn share(&self) -> Self {
        let (raw, window) = (self.raw.clone(), self.window.clone());
        Self { raw, mapped: false, pool: None, window, written: Mutex::default() }
    }

    /// Sets the first words, up to a few megabytes of them.
    ///
    /// They travel inside the next submission that uses the buffer, whose receipt therefore covers
    /// them. `Queue::write_buffer` would put them into the next submission of anybody.
    pub fn write(&self, values: &[impl Pod]) {
        self.write_pieces(vec![bytemuck::cast_slice(values).to_vec()]);
    }

    /// As [`write`](Self::write), with the words of all `pieces` end to end.
    pub fn write_pieces(&self, pieces: Vec<Vec<u32>>) {
        *lock(&self.written) = Some(Write::of(self, pieces)).filter(|write| write.bytes() > 0);
    }

    /// A uniform travels with every submission that uses it. A batch can then be run again after
    /// the driver has dropped it, and the batch behind it never runs on stale parameters.
    pub(super) fn write_to_send(&self) -> Option<Write> {
        let mut written = lock(&self.written);
        let is_uniform = self.raw.usage().contains(wgpu::BufferUsages::UNIFORM);
        if is_uniform { written.clone() } else { written.take() }
    }

    pub fn is_same_binding(&self, other: &Self) -> bool {
        self.raw == other.raw && self.window == other.window
    }

    pub(super) fn binding(&self) -> wgpu::BindingResource<'_> {
        let (offset, size) = self
            .window
            .as_ref()
            .map_or((0, None), |window| (window.start, NonZero::new(window.end - window.start)));
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.raw, offset, size })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            pool.take_back(&self.raw, self.mapped);
        }
    }
}
