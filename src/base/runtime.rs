//! The only place that blocks, starts a thread or reads a clock.
//!
//! A join is a coroutine. It awaits this module wherever it has to wait, and pauses between batches
//! so that a stream can be suspended. Whoever wants the next batch resumes the coroutine on their
//! own thread, so no thread outlives a borrow of the input.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::error::{Error, ErrorKind, Result};
use super::headroom;

/// Work that runs on the thread that resumes it, until its next [`pause`].
pub type Coroutine<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// As much as a main thread has, since a driver's compiler recurses.
const STACK_BYTES: usize = 8 << 20;
/// The standard library's default, which rayon's threads have.
const WORKER_STACK_BYTES: usize = 2 << 20;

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

    /// Runs `coroutine` to its next pause, and returns its output if it ended instead.
    pub fn resume<T: Send>(&self, coroutine: &mut Coroutine<'_, T>) -> Option<T> {
        match self.run(|| coroutine.as_mut().poll(&mut Context::from_waker(Waker::noop()))) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }
}

/// Fails unless parallel work can begin: some memory is left, and rayon's current pool has started.
/// The first parallel loop would start the global pool too, but would panic if it could not.
pub fn check_resources() -> Result<()> {
    static GLOBAL_POOL: OnceLock<Result<()>> = OnceLock::new();
    check_headroom()?;
    if rayon::current_thread_index().is_some() {
        return Ok(());
    }
    // Rayon makes only one attempt in a process, so a shortage that may pass must not use it up.
    if GLOBAL_POOL.get().is_none() {
        headroom::check_for::<[u8; WORKER_STACK_BYTES]>(default_thread_count())?;
    }
    let start = || match rayon::ThreadPoolBuilder::new().build_global() {
        // An error without a source says that the pool is there already.
        Err(cause) if std::error::Error::source(&cause).is_some() => Err(no_thread(cause)),
        _ => Ok(()),
    };
    GLOBAL_POOL.get_or_init(start).clone()
}

/// Asking the system can take longer than a small join, so an answer stands for a millisecond.
fn check_headroom() -> Result<()> {
    thread_local!(static ANSWERED: Cell<Option<Instant>> = const { Cell::new(None) });
    if ANSWERED.get().is_none_or(|then| then.elapsed() > Duration::from_millis(1)) {
        headroom::check()?;
        ANSWERED.set(Some(Instant::now()));
    }
    Ok(())
}

/// As rayon counts them. Asking rayon would start them.
fn default_thread_count() -> usize {
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    asked.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
}

fn no_thread(cause: impl std::fmt::Display) -> Error {
    let message = format!("out of memory or threads: cannot start a thread: {cause}");
    Error::new(ErrorKind::ResultTooLarge, message)
}

/// Finishes `work` on this thread, for a call that the public API makes synchronous.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    pollster::block_on(work)
}

/// Lets a device move on. `wait` may hold this thread until the device has, or for a moment.
pub async fn wait_on_device<T>(wait: impl FnOnce() -> T) -> T {
    wait()
}

pub async fn sleep(duration: Duration) {
    std::thread::sleep(duration);
}

/// Finishes `foreground` on this thread while the workers finish each of `background`.
pub async fn concurrently(
    foreground: impl Future<Output = Result<()>>,
    background: Vec<Coroutine<'_, Result<()>>>,
) -> Result<()> {
    let mut outcomes = vec![Ok(()); background.len()];
    let own = rayon::in_place_scope(|scope| {
        for (work, outcome) in background.into_iter().zip(&mut outcomes) {
            scope.spawn(|_| *outcome = block_on(work));
        }
        block_on(foreground)
    });
    outcomes.into_iter().chain([own]).collect()
}

/// Finishes `work`, which never pauses, on one of the workers. From any other thread, each of its parallel
/// loops would have to wake one and then sleep.
pub async fn among_workers<T: Send>(work: impl Future<Output = T> + Send) -> T {
    rayon::scope(|_| block_on(work))
}

/// Finishes `work` while each of `chores` runs on a thread of its own. A chore is skipped if no
/// thread can be started for it.
pub async fn with_chores<T>(chores: Vec<impl FnOnce() + Send>, work: impl Future<Output = T>) -> T {
    if chores.is_empty() {
        return work.await;
    }
    std::thread::scope(|scope| {
        for chore in chores {
            _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, chore);
        }
        block_on(work)
    })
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
pub type Relayed<T> = std::thread::Result<T>;

pub fn catch<T>(work: impl FnOnce() -> T) -> Relayed<T> {
    catch_unwind(AssertUnwindSafe(work))
}

/// Gives the value, or goes on with the panic on this thread.
pub fn rethrow<T>(relayed: Relayed<T>) -> T {
    relayed.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Starts the thread that drives an awaited join, so that the executor's own never blocks.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    headroom::check()?;
    std::thread::Builder::new().name("simjoin".into()).spawn(work).map(drop).map_err(no_thread)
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
