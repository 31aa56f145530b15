//! Long work without the GIL, while the calling thread handles signals and reports progress.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use pyo3::prelude::*;
use simjoin::{Join, Task};

use crate::errors::OrRaise;
use crate::process;

const INTERVAL: Duration = Duration::from_millis(50);
/// As much as a main thread has, since drivers compile kernels on this one.
const STACK_BYTES: usize = 8 << 20;

/// Stops the joins that were given it, from any thread.
#[pyclass(frozen, module = "simjoin")]
pub struct Cancellation(pub simjoin::Cancellation);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self(simjoin::Cancellation::new())
    }

    /// Ends each join at its next batch, with `CancelledError`.
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether `cancel` has been called.
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

#[derive(Default)]
pub struct Watch {
    token: simjoin::Cancellation,
    unreported: Arc<Mutex<Option<f64>>>,
}

impl Watch {
    /// The join, which this can now stop and report on.
    pub fn over(&self, join: Join<'static>) -> Join<'static> {
        let unreported = self.unreported.clone();
        join.cancel_on(&self.token).on_progress(move |progress| {
            *unreported.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress.fraction());
        })
    }

    /// Runs `work` on another thread. An exception from a signal's handler or from `progress`
    /// cancels it, and is raised once it has ended.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        progress: Option<&Bound<'_, PyAny>>,
        work: impl FnOnce() -> T + Send,
    ) -> PyResult<T> {
        process::claim()?;
        let attend = || {
            py.check_signals()?;
            let fraction = self.unreported.lock().unwrap_or_else(PoisonError::into_inner).take();
            progress.zip(fraction).map_or(Ok(()), |(report, it)| report.call1((it,)).map(drop))
        };
        thread::scope(|scope| {
            // The sender is dropped when the work ends, by a panic too.
            let (running, mut ended) = mpsc::channel::<()>();
            let worker =
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    let _running = running;
                    work()
                })?;
            let attended = loop {
                let ended = &mut ended;
                let waited = py.detach(move || ended.recv_timeout(INTERVAL));
                let attended = attend().inspect_err(|_| self.token.cancel());
                if attended.is_err() || waited == Err(mpsc::RecvTimeoutError::Disconnected) {
                    break attended;
                }
            };
            let output = py.detach(|| worker.join());
            attended.map(|()| output.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Awaits a task that takes no token. An exception from a signal's handler drops it, which cancels it.
pub fn finish<T: Send + 'static>(py: Python<'_>, task: Task<'static, T>) -> PyResult<T> {
    process::claim()?;
    let (mut future, waker) =
        (task.into_future(), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        if let Poll::Ready(outcome) =
            std::pin::Pin::new(&mut future).poll(&mut Context::from_waker(&waker))
        {
            return outcome.or_raise();
        }
        py.detach(|| thread::park_timeout(INTERVAL));
        py.check_signals()?;
    }
}
