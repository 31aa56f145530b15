//! Device buffers: pooled, because allocation is slower than the transfers, and never above the
//! budget in sum.
//!
//! Every buffer in use is covered by a lease, and the leases fit the budget. So freeing idle
//! buffers and unused [`Evictable`] copies always makes room.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::Gpu;
pub use super::buffer::Buffer;
use crate::base::budget::Lease;
use crate::base::error::{Bytes, Error, ErrorKind, Result};
use crate::base::runtime::lock;
use crate::base::stats::Meter;

/// Small joins of ever new sizes would otherwise fill the budget with crumbs.
const MOST_IDLE_BUFFERS: usize = 256;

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

type Contents = Mutex<Option<Arc<dyn Any + Send + Sync>>>;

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

pub struct Pool {
    limit: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    allocated: u64,
    /// Counts buffers lent and returned.
    turnover: u64,
    /// Oldest first, as is `copies`.
    idle: VecDeque<wgpu::Buffer>,
    copies: Vec<Weak<Contents>>,
}

impl Pool {
    pub(super) fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default() })
    }

    pub(super) fn take_back(&self, buffer: &Buffer) {
        let mut state = lock(&self.state);
        state.turnover += 1;
        if buffer.mapped {
            // Left in mid-transfer by a join that ended early; not worth recovering.
            state.allocated -= buffer.raw.size();
        } else {
            state.idle.push_back(buffer.raw.clone());
        }
    }

    /// Moves the oldest unused copy's buffers to the idle list, if there is such a copy.
    fn evict_copy(&self) -> bool {
        let copies: Vec<_> = lock(&self.state).copies.iter().filter_map(Weak::upgrade).collect();
        copies
            .iter()
            .any(|contents| lock(contents).take_if(|copy| Arc::strong_count(copy) == 1).is_some())
    }
}

impl State {
    fn free_oldest(&mut self) -> bool {
        self.idle.pop_front().inspect(|buffer| self.allocated -= buffer.size()).is_some()
    }
}

impl Gpu {
    /// Frees every idle buffer and unused copy.
    pub fn trim(&self) {
        self.evict_copies_but(&[]);
        while lock(&self.pool.state).free_oldest() {}
        _ = self.wait_until_idle(); // A lost device has nothing left to free.
    }

    /// Makes the buffers of every other unused copy idle.
    pub fn evict_copies_but(&self, kept: &[&Evictable]) {
        let _in_use: Vec<_> = kept.iter().map(|home| lock(&home.on(self)).clone()).collect();
        while self.pool.evict_copy() {}
    }

    pub fn allocated_bytes(&self) -> u64 {
        lock(&self.pool.state).allocated
    }
}

/// One join's access to the device, which records its peak memory.
#[derive(Clone, Copy)]
pub struct Allocator<'g> {
    pub gpu: &'g Gpu,
    pub meter: &'g Meter,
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
}

impl<'g> Allocator<'g> {
    pub fn new(gpu: &'g Gpu, meter: &'g Meter) -> Self {
        Self { gpu, meter, pooled: true }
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
        let (mut freed, mut stuck_at) = (false, None);
        let reused = loop {
            let mut state = lock(&pool.state);
            if let Some(at) =
                state.idle.iter().rposition(|idle| idle.size() == size && idle.usage() == usage)
            {
                state.turnover += 1;
                break state.idle.remove(at);
            }
            // The room is there only after a wait, so that is made to last for more small buffers.
            let is_full = state.allocated + size > pool.limit;
            let wanted = if is_full { size.max(pool.limit / 64) } else { 0 };
            let is_cluttered = state.idle.len() > MOST_IDLE_BUFFERS;
            let most_idle =
                MOST_IDLE_BUFFERS - if is_cluttered { MOST_IDLE_BUFFERS / 4 } else { 0 };
            while (state.allocated + wanted > pool.limit || state.idle.len() > most_idle)
                && state.free_oldest()
            {
                freed = true;
            }
            if state.allocated + size <= pool.limit {
                state.allocated += size;
                state.turnover += 1;
                break None;
            }
            let turnover = state.turnover;
            drop(state);
            if stuck_at == Some(turnover) {
                let message = format!("the device budget of {} is used up", Bytes(pool.limit));
                return Err(Error::new(ErrorKind::BudgetTooSmall, message));
            }
            // Other joins may free copies meanwhile, so only an unchanged pool is a full one.
            stuck_at = (!pool.evict_copy()).then_some(turnover);
        };
        let raw = match reused {
            Some(raw) => raw,
            None => self
                .create(size, usage, freed)
                .inspect_err(|_| lock(&pool.state).allocated -= size)?,
        };
        self.note_peak();
        Ok(Buffer::new(raw, Some(pool.clone())))
    }

    fn create(&self, size: u64, usage: BufferUsages, after_freeing: bool) -> Result<wgpu::Buffer> {
        #[cfg(test)]
        if self.gpu.faults.strikes(super::faults::Fault::Allocation) {
            return Err(Error::device_fault("Out of Memory"));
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
        let entry = Arc::downgrade(&home);
        let mut state = lock(&self.gpu.pool.state);
        state.copies.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&entry));
        state.copies.push(entry);
        drop(state);
        self.note_peak();
        Ok(copy)
    }
}
