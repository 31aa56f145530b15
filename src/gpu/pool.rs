//! The account of a device's memory: idle buffers, copies that may be evicted, and the budget.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use wgpu::BufferUsages;

use crate::base::error::{Bytes, Error, ErrorKind, Result};
use crate::base::runtime::lock;

/// Small joins of ever new sizes would otherwise fill the budget with crumbs.
const MOST_IDLE_BUFFERS: usize = 256;

pub type Contents = Mutex<Option<Arc<dyn Any + Send + Sync>>>;

pub struct Pool {
    limit: u64,
    state: Mutex<PoolState>,
}

#[derive(Default)]
struct PoolState {
    allocated: u64,
    /// Counts buffers lent and returned.
    turnover: u64,
    /// Oldest first, as is `copies`.
    idle: VecDeque<wgpu::Buffer>,
    copies: Vec<Weak<Contents>>,
}

/// The pool's answer to a request for a buffer.
pub enum Taken {
    Idle(wgpu::Buffer),
    /// The bytes are counted, and the caller creates the buffer.
    Room {
        /// Whether buffers were dropped for it, whose memory comes back only after a wait.
        after_freeing: bool,
    },
}

impl Pool {
    pub(super) fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default() })
    }

    pub(super) fn take(&self, size: u64, usage: BufferUsages) -> Result<Taken> {
        let (mut after_freeing, mut stuck_at) = (false, None);
        loop {
            let mut state = lock(&self.state);
            let fits = |idle: &wgpu::Buffer| idle.size() == size && idle.usage() == usage;
            if let Some(idle) =
                state.idle.iter().rposition(fits).and_then(|at| state.idle.remove(at))
            {
                state.turnover += 1;
                return Ok(Taken::Idle(idle));
            }
            // The room is there only after a wait, so that is made to last for more small buffers.
            let is_full = state.allocated + size > self.limit;
            let wanted = if is_full { size.max(self.limit / 64) } else { 0 };
            let is_cluttered = state.idle.len() > MOST_IDLE_BUFFERS;
            let most_idle =
                MOST_IDLE_BUFFERS - if is_cluttered { MOST_IDLE_BUFFERS / 4 } else { 0 };
            while (state.allocated + wanted > self.limit || state.idle.len() > most_idle)
                && state.free_oldest()
            {
                after_freeing = true;
            }
            if state.allocated + size <= self.limit {
                state.allocated += size;
                state.turnover += 1;
                return Ok(Taken::Room { after_freeing });
            }
            let turnover = state.turnover;
            drop(state);
            if stuck_at == Some(turnover) {
                let message = format!("the device budget of {} is used up", Bytes(self.limit));
                return Err(Error::new(ErrorKind::BudgetTooSmall, message));
            }
            // Other joins may free copies meanwhile, so only an unchanged pool is a full one.
            stuck_at = (!self.evict_copy()).then_some(turnover);
        }
    }

    /// Returns [room](Taken::Room) in which no buffer could be created.
    pub(super) fn give_up(&self, size: u64) {
        lock(&self.state).allocated -= size;
    }

    pub(super) fn allocated_bytes(&self) -> u64 {
        lock(&self.state).allocated
    }

    pub(super) fn free_idle(&self) {
        while lock(&self.state).free_oldest() {}
    }

    /// Makes `copy` the last to be evicted.
    pub(super) fn note_copy(&self, copy: &Arc<Contents>) {
        let (entry, mut state) = (Arc::downgrade(copy), lock(&self.state));
        state.copies.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&entry));
        state.copies.push(entry);
    }

    pub(super) fn take_back(&self, buffer: &wgpu::Buffer, is_mapped: bool) {
        let mut state = lock(&self.state);
        state.turnover += 1;
        if is_mapped {
            // Left in mid-transfer by a join that ended early; not worth recovering.
            state.allocated -= buffer.size();
        } else {
            state.idle.push_back(buffer.clone());
        }
    }

    /// Moves the oldest unused copy's buffers to the idle list, if there is such a copy.
    pub(super) fn evict_copy(&self) -> bool {
        let copies: Vec<_> = lock(&self.state).copies.iter().filter_map(Weak::upgrade).collect();
        copies
            .iter()
            .any(|contents| lock(contents).take_if(|copy| Arc::strong_count(copy) == 1).is_some())
    }
}

impl PoolState {
    fn free_oldest(&mut self) -> bool {
        let Some(buffer) = self.idle.pop_front() else { return false };
        self.allocated -= buffer.size();
        // A browser would keep its memory until it next collects garbage.
        if cfg!(target_family = "wasm") {
            buffer.destroy();
        }
        true
    }
}
