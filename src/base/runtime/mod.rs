//! The only place that blocks, starts a thread or reads a clock.
//!
//! A join is a coroutine. It awaits this module wherever it has to wait, and pauses between batches
//! so that a stream can be suspended. Whoever wants the next batch resumes the coroutine on their
//! own thread, so no thread outlives a borrow of the input.
//!
//! `native` has threads and may block. In a browser, `web` has one thread, and gives way to its event loop.

#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
#[cfg_attr(target_family = "wasm", path = "web.rs")]
mod platform;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

pub use platform::*;

/// Work that runs on the thread that resumes it, until its next [`pause`].
pub type Coroutine<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

type Install = dyn Fn(&mut (dyn FnMut() + Send)) + Send + Sync;

/// Where parallel work runs: rayon's current pool, or the one that the caller installs.
#[derive(Clone, Default)]
pub struct Workers(pub Option<Arc<Install>>);

impl Workers {
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let Some(install) = &self.0 else { return work() };
        let (mut work, mut output) = (Some(work), None);
        install(&mut || output = work.take().map(|work| work()).or(output.take()));
        output.expect("the `thread_pool` closure must call the work that it is given")
    }
}

/// Runs `work`, which has several parallel loops over so many `items` and waits for nothing else. From a
/// thread outside the pool, each loop would wake a worker and then sleep, so a worker runs them all.
pub fn with_one_hand_off<T: Send>(items: usize, work: impl FnOnce() -> T + Send) -> T {
    /// Loops over fewer items mostly stay on the thread that starts them.
    const LEAST_ITEMS: usize = 1 << 12;
    if items < LEAST_ITEMS { work() } else { rayon::scope(|_| work()) }
}

/// Hands control back to whoever resumed the current coroutine.
pub async fn pause() {
    let mut paused = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

pub fn catch<T>(work: impl FnOnce() -> T) -> std::thread::Result<T> {
    catch_unwind(AssertUnwindSafe(work))
}

/// Locks state that stays valid through a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
