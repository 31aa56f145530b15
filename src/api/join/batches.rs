//! Streamed results, as an iterator or a `Stream`.

use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};

use futures::stream::BoxStream;
use futures::{Stream, StreamExt};

use super::options::Join;
use crate::base::control::{CancelOnDrop, Cancellation, Control};
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine, Workers, lock};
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
    pub fn into_stream(mut self) -> BatchStream<T> {
        let (meter, guard) = (self.meter.clone(), CancelOnDrop(self.abandoned.clone()));
        let batches = runtime::stream_apart(move |context| self.poll_batch(context)).boxed();
        BatchStream { batches: Mutex::new(batches), meter, _guard: guard }
    }
}

impl<T> Batches<'_, T> {
    /// Runs the join to its next pause, unless a batch is waiting.
    fn poll_batch(&mut self, context: &mut Context) -> Poll<Option<Result<T>>> {
        let is_waiting = lock(&self.mailbox).is_some();
        if let Some(coroutine) = self.coroutine.as_mut().filter(|_| !is_waiting) {
            let waker = context.waker();
            let resume = || coroutine.as_mut().poll(&mut Context::from_waker(waker));
            if let Poll::Ready(outcome) = self.workers.run(resume) {
                self.coroutine = None;
                if let Err(error) = outcome {
                    *lock(&self.mailbox) = None;
                    return Poll::Ready(Some(Err(error)));
                }
            }
        }
        match lock(&self.mailbox).take() {
            // A long comparison gives up when the join is cancelled, which leaves its batch wrong.
            Some(batch) => Poll::Ready(Some(
                self.control.check().map(|()| batch).inspect_err(|_| self.coroutine = None),
            )),
            None if self.coroutine.is_none() => Poll::Ready(None),
            None => Poll::Pending,
        }
    }
}

impl<T> Iterator for Batches<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            if let Poll::Ready(batch) = runtime::poll_blocking(|context| self.poll_batch(context)) {
                return batch;
            }
        }
    }
}

impl<T> std::iter::FusedIterator for Batches<'_, T> {}

/// [`Batches`] as a `Stream`. It works on any executor and never blocks it; dropping it cancels.
#[must_use = "batches are computed as they are asked for"]
pub struct BatchStream<T> {
    /// It is never locked, and only lets the stream be shared.
    batches: Mutex<BoxStream<'static, Result<T>>>,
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
        self.batches.get_mut().unwrap_or_else(PoisonError::into_inner).poll_next_unpin(context)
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
