//! Long work without the GIL, while the calling thread handles signals and reports progress.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use pyo3::prelude::*;
use simjoin::{Join, Task};

use crate::errors::{CancelledError, OrRaise};
use crate::memory;
use crate::process::{self, Busy, OpenEngine, lock};
use crate::runner::Runner;

const INTERVAL: Duration = Duration::from_millis(50);
/// How long cancelled work is waited for. Nothing stops a driver's compiler, so slower work is left to
/// end on its own thread, which owns all that it reads.
const GRACE: Duration = Duration::from_millis(500);

/// Stops the joins that were given it, from any thread.
#[pyclass(frozen, module = "simjoin")]
pub struct Cancellation(pub simjoin::Cancellation);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self(simjoin::Cancellation::new())
    }

    /// Ends each join within about a second, with `CancelledError`.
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
    /// The join, which this can now stop.
    pub fn over(&self, join: Join<'static>) -> Join<'static> {
        join.cancel_on(&self.token).cancel_on(&process::EXIT)
    }

    /// The join, which this can now report on.
    pub fn reporting(&self, join: Join<'static>) -> Join<'static> {
        let unreported = self.unreported.clone();
        join.on_progress(move |progress| *lock(&unreported) = Some(progress.fraction()))
    }

    /// As [`run`](Self::run), for a task of a join that this is [`over`](Self::over). A brief one ends
    /// sooner than another thread would wake.
    pub fn wait<T: Send + 'static>(
        &self,
        py: Python<'_>,
        progress: Option<&Bound<'_, PyAny>>,
        task: Task<'static, T>,
        engine: Arc<OpenEngine>,
    ) -> PyResult<T> {
        process::claim()?;
        let task = match task.if_brief() {
            Ok(outcome) => return self.report(progress).and(outcome.or_raise()),
            Err(task) => task,
        };
        let work = move || {
            let _engine = engine;
            task.wait()
        };
        self.run(py, progress, work)?.or_raise()
    }

    fn report(&self, progress: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let fraction = lock(&self.unreported).take();
        progress.zip(fraction).map_or(Ok(()), |(report, it)| report.call1((it,)).map(drop))
    }

    /// Runs `work` on another thread. An exception from a signal's handler or from `progress`
    /// cancels it, and is raised once it has ended, or after [`GRACE`].
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        progress: Option<&Bound<'_, PyAny>>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> PyResult<T> {
        memory::check_resources()?;
        let attend = || py.check_signals().and_then(|()| self.report(progress));
        let ((sender, mut receiver), busy) = (mpsc::channel(), Busy::begin());
        let worker = move || {
            let _busy = busy;
            _ = sender.send(catch_unwind(AssertUnwindSafe(work)));
        };
        let runner = Runner::start(Box::new(worker))?;
        let mut wait = |timeout| {
            let receiver = &mut receiver;
            py.detach(move || receiver.recv_timeout(timeout).ok())
        };
        loop {
            let outcome = wait(INTERVAL);
            if let Err(exception) = attend() {
                self.token.cancel();
                drop(outcome.or_else(|| wait(GRACE)));
                return Err(exception);
            }
            if let Some(outcome) = outcome {
                runner.rest();
                return Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)));
            }
        }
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
    let task = match task.if_brief() {
        Ok(outcome) => return outcome.or_raise(),
        Err(task) => task,
    };
    let watch = Watch::default();
    let token = watch.token.clone();
    // The calling thread cannot hold the future, since a daemon would never get to drop it at exit.
    let poll_until_cancelled = move || {
        let mut future = pin!(task.into_future());
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        while !token.is_cancelled() && !process::EXIT.is_cancelled() {
            if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return outcome.or_raise();
            }
            thread::park_timeout(INTERVAL);
        }
        Err(CancelledError::new_err("the join was cancelled"))
    };
    watch.run(py, None, poll_until_cancelled)?
}
