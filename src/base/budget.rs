//! Shares one device budget among concurrent joins.
//!
//! A join leases its share before it starts, and sizes its blocks and buffers to fit. So no join
//! runs out half way.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::control::Control;
use super::error::{Bytes, Error, ErrorKind, Result};
use super::runtime::{self, Stopwatch, lock};

/// The least that a join works in.
pub const LEAST_BUDGET: u64 = 1 << 20;

/// A holder that commits nothing for this long is taken to be waiting for the join that waits for
/// it, as when a progress callback starts a join.
const STALL_SECONDS: f64 = 30.0;
/// The same for streams that are suspended, whose consumer may well be the waiting thread.
const SUSPENDED_SECONDS: f64 = 2.0;
/// The same for a rayon worker, which may have stolen this join from inside a holder.
const WORKER_SECONDS: f64 = 0.1;

/// How long a holder may keep its lease.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// Until work that nothing holds up is done.
    Brief,
    /// Perhaps for good, as a stream that nobody resumes does.
    Indefinite,
}

pub struct Budget {
    limit: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    leased: u64,
    /// Holders that will give their lease back unprompted: all but suspended streams.
    running: usize,
    /// Kernels that are being compiled. A holder that waits for one is slow, and not stuck.
    compiling: usize,
    activity: u64,
}

pub struct Lease {
    budget: Arc<Budget>,
    bytes: u64,
    running: bool,
}

impl Budget {
    pub fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default() })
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
    pub async fn lease(
        self: &Arc<Self>,
        wanted: u64,
        tenure: Tenure,
        control: &Control<'_>,
    ) -> Result<Lease> {
        let wanted = wanted.max(LEAST_BUDGET);
        let worth_starting = wanted.min(self.limit / 2).max(LEAST_BUDGET);
        let (mut seen, mut quiet) = (None, Stopwatch::start());
        loop {
            {
                let mut state = lock(&self.state);
                if seen.replace(state.activity) != Some(state.activity) || state.compiling > 0 {
                    quiet = Stopwatch::start();
                }
                if quiet.seconds() >= self.patience(&state, worth_starting) {
                    return self.grant(&mut state, wanted, tenure);
                }
            }
            control.check()?;
            runtime::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Runs `compile`, which must not unwind. No waiting join gives up meanwhile.
    pub fn while_compiling<T>(&self, compile: impl FnOnce() -> T) -> T {
        lock(&self.state).compiling += 1;
        let compiled = compile();
        lock(&self.state).compiling -= 1;
        compiled
    }

    /// The seconds for which the holders may do nothing before a waiting join makes do with what is free.
    fn patience(&self, state: &State, worth_starting: u64) -> f64 {
        let free = self.limit - state.leased;
        let may_grow = free < worth_starting && state.running > 0;
        match (may_grow, free >= LEAST_BUDGET) {
            (true, true) if is_on_worker() => WORKER_SECONDS,
            (true, _) => STALL_SECONDS,
            (false, false) => SUSPENDED_SECONDS,
            (false, true) => 0.0,
        }
    }

    fn grant(self: &Arc<Self>, state: &mut State, wanted: u64, tenure: Tenure) -> Result<Lease> {
        let free = self.limit - state.leased;
        if free < LEAST_BUDGET {
            let message = format!(
                "unfinished joins hold the device budget of {}; finish or drop them, or raise it",
                Bytes(self.limit),
            );
            return Err(Error::new(ErrorKind::BudgetTooSmall, message));
        }
        let offered = match (tenure == Tenure::Indefinite, is_on_worker()) {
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

fn is_on_worker() -> bool {
    rayon::current_thread_index().is_some()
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
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::runtime::block_on;

    #[test]
    fn a_join_waits_for_as_long_as_a_kernel_compiles() {
        let (budget, control) = (Budget::new(LEAST_BUDGET), Control::default());
        let lease = || block_on(budget.lease(LEAST_BUDGET, Tenure::Brief, &control));
        let mut held = lease().unwrap();
        held.set_running(false);
        let give_back = move || {
            block_on(runtime::sleep(Duration::from_secs_f64(SUSPENDED_SECONDS + 0.3)));
            drop(held);
        };
        let granted = budget.while_compiling(|| {
            runtime::spawn(give_back).unwrap();
            lease()
        });
        assert_eq!(granted.unwrap().bytes(), LEAST_BUDGET);
    }
}
