//! The threads that run native work while Python's own wait. Starting one takes longer than a small join.

use std::sync::Mutex;
use std::sync::mpsc::{self, SendError, SyncSender};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::errors::no_thread;
use crate::process::lock;

/// As much as a main thread has, since drivers compile kernels on these.
const STACK_BYTES: usize = 8 << 20;
/// A thread that gets no work for so long ends.
const PATIENCE: Duration = Duration::from_secs(1);

type Work = Box<dyn FnOnce() + Send>;

static RESTING: Mutex<Vec<Runner>> = Mutex::new(Vec::new());

/// The channel has no room, so work that was sent has been taken.
pub struct Runner(SyncSender<Work>);

impl Runner {
    /// Gives `work` to a resting thread, or else to a new one.
    pub fn start(mut work: Work) -> PyResult<Self> {
        let resting = || lock(&RESTING).pop();
        while let Some(runner) = resting() {
            match runner.0.send(work) {
                Ok(()) => return Ok(runner),
                Err(SendError(refused)) => work = refused,
            }
        }
        let (sender, receiver) = mpsc::sync_channel::<Work>(0);
        let serve = move || {
            work();
            std::iter::from_fn(|| receiver.recv_timeout(PATIENCE).ok()).for_each(|work| work());
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(serve).map_err(no_thread)?;
        Ok(Self(sender))
    }

    /// Offers the thread for other work, once its own has given its result.
    pub fn rest(self) {
        lock(&RESTING).push(self);
    }
}
