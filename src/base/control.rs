//! Watching and stopping a running join.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::{Error, ErrorKind, Result};

/// Stops the joins that hold a clone of it, from any thread.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// A token that has not been triggered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends each join at its next batch, with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Triggers a token when its owner goes away.
pub struct CancelOnDrop(pub Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// How far a join has come.
#[derive(Clone, Debug)]
pub struct Progress {
    fraction: f64,
}

impl Progress {
    /// The share of the work that is done. It never falls, and is 1 when the join has succeeded.
    pub fn fraction(&self) -> f64 {
        self.fraction
    }
}

/// A join's progress callback, and every token that can stop it.
#[derive(Clone, Default)]
pub struct Control<'a> {
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync + 'a>>,
    pub tokens: Vec<Cancellation>,
}

impl Control<'_> {
    pub fn check(&self) -> Result<()> {
        if self.tokens.iter().any(Cancellation::is_cancelled) {
            return Err(Error::new(ErrorKind::Cancelled, "the join was cancelled"));
        }
        Ok(())
    }

    /// The same tokens, for work whose progress is not the join's.
    pub fn without_progress(&self) -> Control<'static> {
        Control { on_progress: None, tokens: self.tokens.clone() }
    }

    pub fn report(&self, fraction: f64) {
        if let Some(on_progress) = &self.on_progress {
            on_progress(Progress { fraction });
        }
    }
}
