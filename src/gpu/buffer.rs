//! A device buffer, and whose it is.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use super::memory::Pool;

/// The contents of a buffer from the pool start as whatever its last user left.
pub struct Buffer {
    pub raw: wgpu::Buffer,
    pub(super) mapped: bool,
    /// `None` if it is the caller's.
    pub(super) pool: Option<Arc<Pool>>,
    window: Option<Range<u64>>,
}

impl Buffer {
    pub(super) fn new(raw: wgpu::Buffer, pool: Option<Arc<Pool>>) -> Self {
        Self { raw, mapped: false, pool, window: None }
    }

    /// The bytes `window` of a caller's buffer.
    pub fn foreign(raw: wgpu::Buffer, window: Range<u64>) -> Self {
        Self { raw, mapped: false, pool: None, window: Some(window) }
    }

    /// A second handle to a buffer that is the caller's.
    pub fn share(&self) -> Self {
        Self { raw: self.raw.clone(), mapped: false, pool: None, window: self.window.clone() }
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
            pool.take_back(self);
        }
    }
}
