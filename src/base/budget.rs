//! Shares one device budget among concurrent joins.
//!
//! A join leases its share before it starts, and sizes its blocks and buffers to fit. So no join
//! runs out half way.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::control::Control;
use super::error::{Bytes, Error, ErrorKind, Result};
use super::runtime::{Stopwatch, lock};

/// The least that a join works in.
pub const LEAST_BUDGET: u64 = 1 << 20;

/// A holder that commits nothing for this long is taken to be waiting for the join that waits for
/// it, as when a progress callback starts a join.
const STALL_SECONDS: f64 = 30.0;
/// The same for streams that are suspended, whose consumer may well be the waiting thread.
const SUSPENDED_SECONDS: f64 = 2.0;
/// The same for a rayon worker, which may have stolen this join from inside a holder.
const WORKER_SECONDS: f64 = 0.1;

pub struct Budget {
    limit: u64,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    leased: u64,
    /// Holders that will give their lease back unprompted: all but suspended streams.
    running: usize,
    activity: u64,
}

pub struct Lease {
    budget: Arc<Budget>,
    bytes: u64,
    running: bool,
}

impl Budget {
    pub fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default(), changed: Condvar::new() })
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn check_limit(limit: u64) -> Result<()> {
        if limit >= LEAST_BUDGET {
            return Ok(());
        }
        let (limit, least) = (Bytes(limit), Bytes(LEAST_BUDGET));
        let message =
            format!("a device budget of {limit} is too small to work in; the least is {least}");
        Err(Error::new(ErrorKind::BudgetTooSmall, message))
    }

    /// Leases up to `wanted` bytes, waiting for running joins while little is free.
    ///
    /// A stream may stay suspended for good, and a rayon worker may steal another join while it
    /// runs this one. So both leave part of what is free.
    pub fn lease(
        self: &Arc<Self>,
        wanted: u64,
        streaming: bool,
        control: &Control,
    ) -> Result<Lease> {
        let wanted = wanted.max(LEAST_BUDGET);
        let worth_starting = wanted.min(self.limit / 2).max(LEAST_BUDGET);
        let on_worker = rayon::current_thread_index().is_some();
        let mut state = lock(&self.state);
        let (mut seen, mut quiet) = (state.activity, Stopwatch::start());
        loop {
            let patience = match self.limit - state.leased {
                free if free < worth_starting
                    && free >= LEAST_BUDGET
                    && state.running > 0
                    && on_worker =>
                {
                    WORKER_SECONDS
                }
                free if free < worth_starting && state.running > 0 => STALL_SECONDS,
                free if free < LEAST_BUDGET => SUSPENDED_SECONDS,
                _ => 0.0,
            };
            if quiet.seconds() >= patience {
                break;
            }
            control.check()?;
            let woken = self.changed.wait_timeout(state, Duration::from_millis(20));
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            if state.activity != seen {
                (seen, quiet) = (state.activity, Stopwatch::start());
            }
        }
        let free = self.limit - state.leased;
        if free < LEAST_BUDGET {
            let message = format!(
                "unfinished joins hold the device budget of {}; finish or drop them, or raise it",
                Bytes(self.limit),
            );
            return Err(Error::new(ErrorKind::BudgetTooSmall, message));
        }
        let offered = match (streaming, on_worker) {
            (true, _) => free / 2,
            (false, true) if state.leased > 0 => free / 2,
            (false, true) => free - free / 4,
            (false, false) => free,
        };
        let bytes = wanted.min(offered.max(LEAST_BUDGET));
        state.leased += bytes;
        state.running += 1;
        Ok(Lease { budget: self.clone(), bytes, running: true })
    }
}

impl Lease {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Tells waiting joins whether this one is still worth waiting for.
    pub fn set_running(&mut self, running: bool) {
        let mut state = lock(&self.budget.state);
        state.running = state.running + usize::from(running) - usize::from(self.running);
        state.activity += 1;
        self.running = running;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.budget.state).leased -= self.bytes;
        self.set_running(false);
        self.budget.changed.notify_all();
    }
}
