//! Work that is waited for, or awaited.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::api::engine::Engine;
use crate::base::control::{CancelOnDrop, Cancellation};
use crate::base::error::Result;
use crate::base::runtime::{self, Coroutine, Workers};

/// A result that has yet to be computed. Call [`wait`](Self::wait), or `.await` it.
///
/// Awaiting needs [shared](crate::Vectors::shared) inputs, because a future can be leaked while its
/// thread still reads them. It works on any executor and never blocks it, and dropping the future
/// cancels the work.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let points = Vectors::shared(vec![0.0, 1.0, 5.0], 1)?;
/// let task = Engine::new().self_join(&points, Euclidean.within(1.0)).count();
/// assert_eq!(pollster::block_on(async { task.await })?.get(), 1);
/// # Ok::<(), simjoin::Error>(())
/// ```
///
/// ```compile_fail,E0597
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let coordinates = vec![0.0, 1.0, 5.0];
/// let borrowed = Vectors::new(&coordinates, 1).unwrap();
/// let future = Engine::new().self_join(&borrowed, Euclidean.within(1.0)).count().into_future();
/// ```
#[must_use = "a task does nothing until it is waited for or awaited"]
pub struct Task<'a, T> {
    workers: Workers,
    coroutine: Coroutine<'a, Result<T>>,
    abandoned: Cancellation,
    shortcut: Option<Box<Shortcut<'a, T>>>,
}

/// Gives the result within about a millisecond, or else nothing.
type Shortcut<'a, T> = dyn FnOnce() -> Option<Result<T>> + Send + 'a;

impl<'a, T: Send> Task<'a, T> {
    /// `start` gets a token that is cancelled if nobody wants the result any more.
    pub(crate) fn new<F>(engine: &Engine, start: impl FnOnce(Cancellation) -> F) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'a,
    {
        let abandoned = Cancellation::new();
        let coroutine = Box::pin(start(abandoned.clone()));
        Self { workers: engine.0.workers.clone(), coroutine, abandoned, shortcut: None }
    }

    pub(crate) fn with_shortcut(
        self,
        shortcut: impl FnOnce() -> Option<Result<T>> + Send + 'a,
    ) -> Self {
        Self { shortcut: Some(Box::new(shortcut)), ..self }
    }

    /// The outcome, if this thread alone can have it within a millisecond or two, as for a few queries of
    /// most indexes. Otherwise the task is left to be waited for or awaited. Both try this first.
    ///
    /// ```
    /// use simjoin::{Engine, Euclidean, Vectors};
    ///
    /// let index = Engine::new().index(&Vectors::new(&[0.0, 9.0], 1)?, Euclidean.nearest(1)).wait()?;
    /// let rows = match index.join(&Vectors::new(&[7.0], 1)?).neighbors().if_brief() {
    ///     Ok(outcome) => outcome?,
    ///     Err(task) => task.wait()?,
    /// };
    /// assert_eq!(rows.row(0), [1]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// The task, if it may take longer.
    pub fn if_brief(mut self) -> std::result::Result<Result<T>, Self> {
        self.shortcut.take().and_then(|shortcut| shortcut()).ok_or(self)
    }

    /// Does the work now, and blocks until it is done. A browser cannot block for a GPU, so there only the CPU
    /// serves this.
    ///
    /// # Errors
    /// On bad input or options, a result above the host limit, a device fault or cancellation.
    /// There is never a partial result.
    pub fn wait(self) -> Result<T> {
        self.if_brief()
            .unwrap_or_else(|task| task.workers.run(|| runtime::block_on(task.coroutine)))
    }

    /// As [`wait`](Self::wait), within work that is a coroutine.
    pub(crate) async fn finish(self) -> Result<T> {
        runtime::finish(&self.workers, self.coroutine).await
    }
}

impl<T: Send + 'static> IntoFuture for Task<'static, T> {
    type Output = Result<T>;
    type IntoFuture = TaskFuture<T>;

    fn into_future(self) -> Self::IntoFuture {
        TaskFuture(Box::pin(async move {
            let task = match self.if_brief() {
                Ok(outcome) => return outcome,
                Err(task) => task,
            };
            let _guard = CancelOnDrop(task.abandoned.clone());
            runtime::finish_apart(task.workers, task.coroutine).await
        }))
    }
}

/// A [`Task`] that is being awaited. Dropping it cancels the work.
#[must_use = "a future does nothing until it is polled"]
pub struct TaskFuture<T>(Coroutine<'static, Result<T>>);

impl<T> Future for TaskFuture<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.0.as_mut().poll(context)
    }
}

impl<T> std::fmt::Debug for TaskFuture<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TaskFuture").finish_non_exhaustive()
    }
}

impl<T> std::fmt::Debug for Task<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
