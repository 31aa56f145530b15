//! The runtime where there are threads.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::{LazyLock, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use futures::channel::{mpsc, oneshot};
use futures::{SinkExt, Stream, StreamExt};

use super::{Coroutine, Workers, catch};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::headroom;

/// Whether synchronous code can wait for a device.
pub const CAN_BLOCK: bool = true;
/// As much as a main thread has, since a driver's compiler recurses.
const STACK_BYTES: usize = 8 << 20;
/// The standard library's default, which rayon's threads have.
const WORKER_STACK_BYTES: usize = 2 << 20;
/// Awaited joins and the caller's own pools start threads too, however few the cores are.
const LEAST_THREADS_EXPECTED: usize = 16;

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
        headroom::guard_against_arenas(|| default_thread_count().max(LEAST_THREADS_EXPECTED));
        ANSWERED.set(Some(Instant::now()));
    }
    Ok(())
}

/// As rayon counts them. Asking rayon would start them.
fn default_thread_count() -> usize {
    // Counting the cores reads several files, which takes longer than a small join.
    static CORES: LazyLock<Option<NonZeroUsize>> =
        LazyLock::new(|| std::thread::available_parallelism().ok());
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    asked.or(*CORES).map_or(1, usize::from)
}

fn no_thread(cause: impl std::fmt::Display) -> Error {
    let message = format!("out of memory or threads: cannot start a thread: {cause}");
    Error::new(ErrorKind::ResultTooLarge, message)
}

/// Finishes `work` on this thread, for a call that the public API makes synchronous.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    pollster::block_on(work)
}

/// Polls `poll` once, for a caller that blocks.
pub fn poll_blocking<T>(poll: impl FnOnce(&mut Context) -> Poll<T>) -> Poll<T> {
    poll(&mut Context::from_waker(Waker::noop()))
}

/// Finishes a whole join within work that is a coroutine already.
pub async fn finish<T: Send>(workers: &Workers, join: Coroutine<'_, T>) -> T {
    workers.run(|| block_on(join))
}

/// Finishes a whole join for a caller's executor, which must not block.
pub async fn finish_apart<T: Send + 'static>(
    workers: Workers,
    join: Coroutine<'static, Result<T>>,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    spawn(move || _ = sender.send(catch(|| workers.run(|| block_on(join)))))?;
    rethrow(receiver.await.expect("the thread always sends"))
}

/// The same for a stream, whose thread starts when it is first polled.
pub fn stream_apart<T: Send + 'static>(
    mut poll_next: impl FnMut(&mut Context) -> Poll<Option<Result<T>>> + Send + 'static,
) -> impl Stream<Item = Result<T>> + Send {
    let (mut sender, receiver) = mpsc::channel(0);
    let mut next = move || loop {
        if let Poll::Ready(item) = poll_blocking(&mut poll_next) {
            return item;
        }
    };
    let forward = move || {
        while let Some(item) = catch(&mut next).transpose() {
            let has_panicked = item.is_err();
            if block_on(sender.send(item)).is_err() || has_panicked {
                break;
            }
        }
    };
    let refusal = futures::stream::iter([forward])
        .filter_map(|forward| std::future::ready(spawn(forward).err()));
    refusal.map(Err).chain(receiver.map(rethrow))
}

/// Lets a device move on. `wait` may hold this thread until the device has, or for a moment.
pub async fn wait_on_device(_since: Stopwatch, wait: impl FnOnce() -> Result<()>) -> Result<()> {
    wait()
}

/// Lets whatever shares this thread run, between two batches. Here nothing does.
pub async fn give_way() {}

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

/// Gives the value, or goes on with the panic of a caller's callback on this thread.
fn rethrow<T>(relayed: std::thread::Result<T>) -> T {
    relayed.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Starts the thread that drives an awaited join, so that the executor's own never blocks.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    check_headroom()?;
    std::thread::Builder::new().name("simjoin".into()).spawn(work).map(drop).map_err(no_thread)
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
