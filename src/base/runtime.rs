//! Threads, the clock and waiting.
//!
//! The driver is an `async fn` only so that it can be suspended between batches. Whoever wants the
//! next batch resumes it on their own thread, so no thread outlives a borrow of the input.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use super::error::{Error, ErrorKind, Result};

/// Work that runs on the thread that resumes it, until its next [`pause`].
pub type Coroutine<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

type Install = dyn Fn(&mut (dyn FnMut() + Send)) + Send + Sync;

/// Where parallel work runs: rayon's current pool, or the one that the caller installs.
#[derive(Clone, Default)]
pub struct Workers(Option<Arc<Install>>);

impl Workers {
    pub fn installed_by(install: Arc<Install>) -> Self {
        Self(Some(install))
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let Some(install) = &self.0 else { return work() };
        let (mut work, mut output) = (Some(work), None);
        install(&mut || output = work.take().map(|work| work()).or(output.take()));
        output.expect("the `thread_pool` closure must call the work that it is given")
    }

    /// Runs `coroutine` to its next pause, and returns its output if it ended instead.
    pub fn resume<T: Send>(&self, coroutine: &mut Coroutine<'_, T>) -> Option<T> {
        match self.run(|| coroutine.as_mut().poll(&mut Context::from_waker(Waker::noop()))) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    pub fn finish<T: Send>(&self, coroutine: Coroutine<'_, T>) -> T {
        self.run(|| pollster::block_on(coroutine))
    }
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

/// What a background thread sends: a value, or the panic of a caller's callback.
pub struct Relayed<T>(std::thread::Result<T>);

impl<T> Relayed<T> {
    pub fn catch(work: impl FnOnce() -> T) -> Self {
        Self(catch_unwind(AssertUnwindSafe(work)))
    }

    pub fn is_panic(&self) -> bool {
        self.0.is_err()
    }

    pub fn unwrap(self) -> T {
        self.0.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl<T> Relayed<Option<T>> {
    pub fn transpose(self) -> Option<Relayed<T>> {
        self.0.transpose().map(Relayed)
    }
}

/// Starts the thread that drives an awaited join, so that the executor's own never blocks.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = std::thread::Builder::new().name("simjoin".into()).spawn(work);
    spawned.map(drop).map_err(|cause| {
        Error::new(ErrorKind::ResultTooLarge, format!("cannot start a thread: {cause}"))
    })
}

/// A short wait, for a thread that watches several devices.
pub fn doze() {
    std::thread::sleep(std::time::Duration::from_micros(20));
}

/// Locks state that stays valid through a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn seconds(self) -> f64 {
        self.0.elapsed().as_secs_f64()
    }
}
