//! Streamed results, as an iterator or a `Stream`.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::channel::mpsc;
use futures::{SinkExt, Stream, StreamExt};

use super::options::Join;
use crate::base::control::{CancelOnDrop, Cancellation, Control};
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine, Relayed, Workers, lock};
use crate::base::stats::{Meter, Stats};
use crate::exec::Delivery;
use crate::outputs::{Mailbox, Outputs};

/// An iterator over a join's result, in bounded memory. The join advances only inside `next`.
///
/// If it fails, its last item is the error, and the batches before that stand. Dropping it ends the
/// join and frees its share of the device budget.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let points = Vectors::new(&[0.5; 3000], 1)?;
/// let mut pairs = 0;
/// for batch in Engine::new().self_join(&points, Euclidean.within(1.0)).batches() {
///     pairs += batch?.len();
/// }
/// assert_eq!(pairs, 3000 * 2999 / 2);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[must_use = "batches are computed as they are asked for"]
pub struct Batches<'a, T> {
    workers: Workers,
    coroutine: Option<Coroutine<'a, Result<()>>>,
    mailbox: Mailbox<T>,
    meter: Meter,
    abandoned: Cancellation,
    control: Control<'a>,
}

impl<'a, T: Send + 'static> Batches<'a, T> {
    pub(super) fn new(
        join: Join<'a>,
        output: impl for<'d> FnOnce(&'d mut Outputs, Mailbox<T>) -> Coroutine<'d, Result<()>>
        + Send
        + 'a,
    ) -> Self {
        let (workers, mailbox, abandoned) =
            (join.engine.0.workers.clone(), Mailbox::default(), Cancellation::new());
        let (control, meter, posted) = (join.control.clone(), Meter::default(), mailbox.clone());
        let join = join.cancel_on(&abandoned);
        let coroutine =
            Box::pin(join.run(Delivery::Streamed, meter.clone(), |it| output(it, posted)));
        Self { workers, coroutine: Some(coroutine), mailbox, meter, abandoned, control }
    }

    /// What the join has done so far.
    pub fn stats(&self) -> Stats {
        self.meter.snapshot()
    }
}

impl<T: Send + 'static> Batches<'static, T> {
    /// Turns the iterator into a `Stream`, which needs [shared](crate::Vectors::shared) inputs.
    ///
    /// ```
    /// use futures::StreamExt;
    /// use simjoin::{Engine, Euclidean, Vectors};
    ///
    /// let points = Vectors::shared(vec![0.0, 1.0, 9.0], 1)?;
    /// let mut stream = Engine::new().self_join(&points, Euclidean.within(1.0)).batches().into_stream();
    /// while let Some(batch) = pollster::block_on(stream.next()) {
    ///     assert_eq!(batch?.right(), [1]);
    /// }
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn into_stream(self) -> BatchStream<T> {
        let (meter, guard) = (self.meter.clone(), CancelOnDrop(self.abandoned.clone()));
        let (sender, receiver) = mpsc::channel(0);
        BatchStream { unstarted: Some(Box::new((self, sender))), receiver, meter, _guard: guard }
    }

    fn forward(mut self, mut sender: Sender<T>) {
        while let Some(batch) = runtime::catch(|| self.next()).transpose() {
            let panicked = batch.is_err();
            if runtime::block_on(sender.send(batch)).is_err() || panicked {
                break;
            }
        }
    }
}

impl<T> Iterator for Batches<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            if let Some(batch) = lock(&self.mailbox).take() {
                // A long comparison gives up when the join is cancelled, which leaves its batch wrong.
                return Some(
                    self.control.check().map(|()| batch).inspect_err(|_| self.coroutine = None),
                );
            }
            if let Some(outcome) = self.workers.resume(self.coroutine.as_mut()?) {
                self.coroutine = None;
                if let Err(error) = outcome {
                    *lock(&self.mailbox) = None;
                    return Some(Err(error));
                }
            }
        }
    }
}

impl<T> std::iter::FusedIterator for Batches<'_, T> {}

type Sender<T> = mpsc::Sender<Relayed<Result<T>>>;

/// [`Batches`] as a `Stream`. It works on any executor and never blocks it; dropping it cancels.
#[must_use = "batches are computed as they are asked for"]
pub struct BatchStream<T> {
    unstarted: Option<Box<(Batches<'static, T>, Sender<T>)>>,
    receiver: mpsc::Receiver<Relayed<Result<T>>>,
    meter: Meter,
    _guard: CancelOnDrop,
}

impl<T> BatchStream<T> {
    /// What the join has done so far.
    pub fn stats(&self) -> Stats {
        self.meter.snapshot()
    }
}

impl<T: Send + 'static> Stream for BatchStream<T> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        if let Some(unstarted) = self.unstarted.take()
            && let Err(error) = runtime::spawn(move || unstarted.0.forward(unstarted.1))
        {
            return Poll::Ready(Some(Err(error)));
        }
        self.receiver.poll_next_unpin(context).map(|batch| batch.map(runtime::rethrow))
    }
}

impl<T> std::fmt::Debug for Batches<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches").finish_non_exhaustive()
    }
}

impl<T> std::fmt::Debug for BatchStream<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BatchStream").finish_non_exhaustive()
    }
}
