//! A thread that writes what is ready, while the command encodes or joins what comes next.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use super::Destination;
use crate::failure::{Failure, Outcome};

pub struct Background<T> {
    running: Option<Running<T>>,
}

struct Running<T> {
    sender: SyncSender<T>,
    thread: JoinHandle<Outcome<Destination>>,
}

impl<T: Send + 'static> Background<T> {
    /// Runs `write` on all that is sent, of which `most_waiting` may wait. `write` hands the
    /// destination back unfinished, because it cannot tell the end of a result from a failed join.
    pub fn start(
        most_waiting: usize,
        write: impl FnOnce(Receiver<T>) -> Outcome<Destination> + Send + 'static,
    ) -> Outcome<Self> {
        crate::memory::check_resources()?;
        let (sender, receiver) = mpsc::sync_channel(most_waiting);
        let thread = std::thread::Builder::new().spawn(|| write(receiver)).map_err(|cause| {
            Failure::Error(format!("out of memory or threads: cannot start a thread: {cause}"))
        })?;
        Ok(Self { running: Some(Running { sender, thread }) })
    }

    /// Fails if something that was sent earlier could not be written.
    pub fn send(&mut self, part: T) -> Outcome {
        match &self.running {
            Some(Running { sender, .. }) if sender.send(part).is_ok() => Ok(()),
            _ => self.finish().map(drop),
        }
    }

    /// Waits until all has been written.
    pub fn finish(&mut self) -> Outcome<Destination> {
        let running = self.running.take().expect("nothing follows a failure or the end");
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<T> Running<T> {
    fn join(self) -> std::thread::Result<Outcome<Destination>> {
        drop(self.sender);
        self.thread.join()
    }
}

/// After a failed join, a stream still gets the earlier batches, and a draft is removed before the
/// process ends.
impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        _ = self.running.take().map(Running::join);
    }
}
