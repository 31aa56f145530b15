//! A join that has not started, and its options.

use std::sync::Arc;

use crate::api::engine::Engine;
use crate::base::algorithm::Algorithm;
use crate::base::control::{Cancellation, Control, Progress};
use crate::base::error::Result;
use crate::base::runtime;
use crate::base::tuning::{Overrides, Tuning};
use crate::candidates::Query;
use crate::measures::common::typed::{Measure, Predicate};
use crate::outputs::Format;
use crate::plan::Plan;
use crate::plan::keys::JoinKeys;

/// A join that has not started. Set its options, then pick an output.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let points = Vectors::new(&[0.0, 0.0, 3.0, 4.0, 9.0, 9.0], 2)?;
/// let join = Engine::new().self_join(&points, Euclidean.within(5.0)).distances();
/// println!("{}", join.plan()?);
///
/// let pairs = join.pairs().wait()?;
/// assert_eq!((pairs.left(), pairs.right()), (&[0][..], &[1][..]));
/// assert_eq!(pairs.distances(), Some(&[5.0][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a join does nothing until an output is waited for"]
pub struct Join<'a> {
    pub(crate) engine: Engine,
    pub(super) query: Arc<dyn Query + 'a>,
    pub(crate) keys: Option<JoinKeys>,
    pub(crate) overrides: Overrides,
    pub(crate) format: Format,
    pub(super) control: Control<'a>,
}

impl Engine {
    /// Joins `items` with themselves. An item never matches itself; its duplicates do.
    pub fn self_join<'a, M: Measure>(
        &self,
        items: &M::Items<'a>,
        predicate: Predicate<M>,
    ) -> Join<'a> {
        Join::new(self, predicate.query(None, items))
    }

    /// Joins each of `left`, the queries, with each of `right`.
    pub fn join<'a, M: Measure>(
        &self,
        left: &M::Items<'a>,
        right: &M::Items<'a>,
        predicate: Predicate<M>,
    ) -> Join<'a> {
        Join::new(self, predicate.query(Some(left), right))
    }
}

impl<'a> Join<'a> {
    pub(crate) fn new(engine: &Engine, query: Box<dyn Query + 'a>) -> Self {
        let (overrides, format, control) = Default::default();
        Self { engine: engine.clone(), query: query.into(), keys: None, overrides, format, control }
    }

    /// Also returns each match's distance, as the measure defines it in f64; or its similarity, if
    /// the predicate is a least similarity.
    pub fn distances(mut self) -> Self {
        self.format.distances = true;
        self
    }

    /// Lets pairs, and the ids within a row, come in any order. That is faster. The nearest
    /// stay in their order.
    pub fn unordered(mut self) -> Self {
        self.format.unordered = true;
        self
    }

    /// Forces an algorithm.
    pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.overrides.algorithm = algorithm;
        self
    }

    /// Forces parameters of the algorithms, in place of any earlier ones.
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.overrides.tuning = tuning;
        self
    }

    /// Calls `callback` after each batch, on the thread that drives the join.
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// join.on_progress(|progress| println!("{:.0}%", 100.0 * progress.fraction())).count().wait()?;
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'a) -> Self {
        self.control.on_progress = Some(Arc::new(callback));
        self
    }

    /// Ends the join with an error once `token` is cancelled.
    ///
    /// ```
    /// # use simjoin::{Engine, Euclidean, Vectors};
    /// let points = Vectors::new(&[0.0, 1.0, 2.0, 9.0], 1)?;
    /// let join = Engine::new().self_join(&points, Euclidean.within(1.0));
    /// let token = simjoin::Cancellation::new();
    /// let task = join.cancel_on(&token).count();
    /// token.cancel();
    /// assert_eq!(task.wait().unwrap_err().kind(), simjoin::ErrorKind::Cancelled);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn cancel_on(mut self, token: &Cancellation) -> Self {
        self.control.tokens.push(token.clone());
        self
    }

    /// What will run, and why. This samples the input, and opens the GPU if the join earns it.
    ///
    /// # Errors
    /// If the inputs, the threshold or an option are invalid, or a forced device is missing.
    pub fn plan(&self) -> Result<Plan> {
        let (Self { overrides, control, .. }, engine) = (self, &self.engine.0);
        engine.workers.run(|| {
            runtime::check_resources()?;
            if let Some(keys) = &self.keys {
                return self.plan_by(keys);
            }
            let survey = self.survey(None)?;
            Ok(engine.decide(survey.strategies(), overrides, control)?.plan)
        })
    }
}

impl std::fmt::Debug for Join<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Join")
            .field("engine", &self.engine)
            .field("algorithm", &self.overrides.algorithm)
            .finish_non_exhaustive()
    }
}
