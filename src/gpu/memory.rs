//! Device buffers: pooled, because allocation is slower than the transfers, and never above the
//! budget in sum.
//!
//! Every buffer in use is covered by a lease, and the leases fit the budget. So freeing idle
//! buffers and unused [`Evictable`] copies always makes room.

use std::any::Any;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::device::Gpu;
use super::pool::{Contents, Taken};
use crate::base::budget::{Lease, Tenure};
use crate::base::control::{Control, UNWATCHED};
use crate::base::error::Result;
use crate::base::runtime::{block_on, lock};
use crate::base::stats::Meter;

pub use super::buffer::Buffer;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Storage,
    Uniform,
    Upload,
    Readback,
}

impl Role {
    fn usage(self) -> BufferUsages {
        match self {
            Self::Storage => {
                BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST
            }
            Self::Uniform => BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            Self::Upload => BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            Self::Readback => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        }
    }
}

/// What a request for `bytes` takes of the budget. Sizes come in eighths of an octave, so that
/// similar joins reuse each other's buffers.
pub fn allocated_size(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

/// A copy on each of an engine's devices, which its pool may free whenever no join is using it.
#[derive(Default)]
pub struct Evictable(Mutex<Vec<Arc<Contents>>>);

impl Evictable {
    fn on(&self, gpu: &Gpu) -> Arc<Contents> {
        let mut copies = lock(&self.0);
        let len = copies.len().max(gpu.number + 1);
        copies.resize_with(len, Arc::default);
        copies[gpu.number].clone()
    }
}

impl Gpu {
    /// Frees every idle buffer and unused copy.
    pub fn trim(&self) {
        self.evict_copies_but(&[]);
        self.pool.free_idle();
        _ = self.wait_until_idle(); // A lost device has nothing left to free.
    }

    /// Makes the buffers of every other unused copy idle.
    pub fn evict_copies_but(&self, kept: &[&Evictable]) {
        let _in_use: Vec<_> = kept.iter().map(|home| lock(&home.on(self)).clone()).collect();
        while self.pool.evict_copy() {}
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.pool.allocated_bytes()
    }
}

/// One join's access to the device, which records its peak memory.
#[derive(Clone, Copy)]
pub struct Allocator<'g> {
    pub gpu: &'g Gpu,
    pub meter: &'g Meter,
    /// Ends the waits for uploads and builds.
    pub control: &'g Control<'g>,
    pooled: bool,
}

/// Device memory that work outside a batch may use for a moment.
#[derive(Clone, Copy)]
pub struct Scratch<'s> {
    pub allocator: Allocator<'s>,
    pub bytes: u64,
}

impl<'s> Scratch<'s> {
    /// Enough to read a buffer back at nearly full speed.
    pub const USEFUL_BYTES: u64 = 64 << 20;

    pub fn within(lease: &'s Lease, allocator: Allocator<'s>) -> Self {
        Self { allocator, bytes: lease.bytes().min(allocator.gpu.binding_limit) }
    }

    /// Lends `work` scratch from the budget, outside any pass's lease, and blocks until there is some.
    /// It serves planning, which is synchronous: points in a caller's buffer, and the probe.
    pub fn lend<T>(
        gpu: &Gpu,
        control: &Control,
        work: impl FnOnce(Scratch) -> Result<T>,
    ) -> Result<T> {
        let lease = block_on(gpu.budget.lease(Self::USEFUL_BYTES, Tenure::Brief, control))?;
        work(Scratch::within(&lease, Allocator::new(gpu, &Meter::default())))
    }
}

impl<'g> Allocator<'g> {
    pub fn new(gpu: &'g Gpu, meter: &'g Meter) -> Self {
        Self { gpu, meter, control: &UNWATCHED, pooled: true }
    }

    pub fn stopped_by(self, control: &'g Control) -> Self {
        Self { control, ..self }
    }

    /// Makes zeroed buffers for the caller to keep. They are outside the pool and the budget,
    /// because the caller's commands may use them at any time.
    pub fn for_caller(self) -> Self {
        Self { pooled: false, ..self }
    }

    pub fn words(&self, words: impl Into<u64>) -> Result<Buffer> {
        self.take(Role::Storage, 4 * words.into())
    }

    /// A uniform buffer to which `value` has been [written](Buffer::write).
    pub fn uniform(&self, value: &impl Pod) -> Result<Buffer> {
        self.uniform_words(std::slice::from_ref(value))
    }

    pub fn uniform_words(&self, words: &[impl Pod]) -> Result<Buffer> {
        self.take(Role::Uniform, size_of_val(words) as u64).inspect(|buffer| buffer.write(words))
    }

    pub fn take(&self, role: Role, bytes: u64) -> Result<Buffer> {
        if !self.pooled {
            // A uniform binding is a whole number of 16-byte rows, and no binding may be empty.
            let size = bytes.max(1).next_multiple_of(16).min(self.gpu.binding_limit.max(bytes));
            return Ok(Buffer::new(self.create(size, role.usage(), false)?, None));
        }
        let pool = &self.gpu.pool;
        let (size, usage) =
            (allocated_size(bytes).min(self.gpu.binding_limit.max(bytes)), role.usage());
        let raw = match pool.take(size, usage)? {
            Taken::Idle(raw) => raw,
            Taken::Room { after_freeing } => {
                self.create(size, usage, after_freeing).inspect_err(|_| pool.give_up(size))?
            }
        };
        self.note_peak();
        Ok(Buffer::new(raw, Some(pool.clone())))
    }

    fn create(&self, size: u64, usage: BufferUsages, after_freeing: bool) -> Result<wgpu::Buffer> {
        #[cfg(test)]
        if self.gpu.faults.strikes(super::faults::Fault::Allocation) {
            return Err(crate::Error::device_fault("Out of Memory"));
        }
        #[cfg(test)]
        self.gpu.faults.created_bytes.fetch_add(size, std::sync::atomic::Ordering::Relaxed);
        if after_freeing {
            self.gpu.wait_until_idle()?;
        }
        let descriptor = wgpu::BufferDescriptor {
            label: Some("simjoin"),
            size,
            usage,
            mapped_at_creation: false,
        };
        self.gpu.guarded(|| self.gpu.device.create_buffer(&descriptor))
    }

    fn note_peak(&self) {
        let allocated = self.gpu.allocated_bytes();
        self.meter.update(|stats| stats.peak_device_bytes = stats.peak_device_bytes.max(allocated));
    }

    /// The copy in `home`, built anew if it is absent or was evicted.
    pub async fn resident<T: Any + Send + Sync>(
        &self,
        home: &Evictable,
        build: impl Future<Output = Result<T>>,
    ) -> Result<Arc<T>> {
        let home = home.on(self.gpu);
        let present = lock(&home).clone().and_then(|copy| copy.downcast().ok());
        let copy = match present {
            Some(copy) => copy,
            None => Arc::new(build.await?),
        };
        // If another join built one meanwhile, that one goes when the join is done with it.
        *lock(&home) = Some(copy.clone());
        self.gpu.pool.note_copy(&home);
        self.note_peak();
        Ok(copy)
    }
}
