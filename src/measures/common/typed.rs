//! The typed face of a measure, and of the predicates that it makes.

use std::marker::PhantomData;

use super::definition::Definition;
use super::rule::Rule;
use super::threshold::Threshold;
use crate::data::items::{AnyItems, Typed};

/// A way to compare two items. It fixes their type, so a mismatch does not compile.
pub trait Measure: Clone + std::fmt::Debug + Send + Sync + 'static {
    /// The kind of data that this measure compares.
    type Items<'a>: Clone + Send + Sync + 'a;

    /// Seals the trait: the bound cannot be named outside this crate.
    #[doc(hidden)]
    type Family: Family<Self>;

    /// Its name in an index file, such as `euclidean`.
    const NAME: &'static str;
}

/// Converts a measure's items to and from those of any measure.
pub trait Family<M: Measure>: Copy + std::fmt::Debug + Send + Sync + Unpin {
    fn widen<'a>(items: &M::Items<'a>) -> AnyItems<'a>;

    fn narrow<'i>(items: &'i AnyItems<'static>) -> Option<&'i M::Items<'static>>;
}

/// The [`Measure::Family`] of every measure.
#[derive(Clone, Copy, Debug)]
pub struct Sealed;

impl<M: Measure> Family<M> for Sealed
where
    for<'a> M::Items<'a>: Typed<'a>,
{
    fn widen<'a>(items: &M::Items<'a>) -> AnyItems<'a> {
        items.clone().into()
    }

    fn narrow<'i>(items: &'i AnyItems<'static>) -> Option<&'i M::Items<'static>> {
        Typed::narrow(items)
    }
}

pub fn widen<'a, M: Measure>(items: &M::Items<'a>) -> AnyItems<'a> {
    M::Family::widen(items)
}

/// Which pairs match: a measure and its threshold. The join checks the threshold when it runs.
/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Predicate<M: Measure> {
    pub(crate) rule: Rule,
    family: PhantomData<M::Family>,
}

impl<M: Measure> Predicate<M> {
    pub(crate) fn new(definition: &'static Definition, threshold: Threshold) -> Self {
        Self::of(Rule::new(definition, threshold))
    }

    pub(crate) fn of(rule: Rule) -> Self {
        Self { rule, family: PhantomData }
    }

    /// Of each query's matches, only the `k` nearest. Ties go to the lower id.
    ///
    /// Such a join is directed: a self-join has a row for every item, and a pair may be in one row or
    /// in both. Every output has each row in the order of (distance, id), and short rows stay short.
    ///
    /// ```
    /// use simjoin::{Engine, Euclidean, Vectors};
    ///
    /// let (engine, points) = (Engine::new(), Vectors::new(&[0.0, 1.0, 3.0, 50.0], 1)?);
    /// let rows = engine.self_join(&points, Euclidean.nearest(2)).neighbors().wait()?;
    /// assert_eq!((rows.row(2), rows.row(3)), (&[1, 0][..], &[2, 1][..]));
    /// let near = engine.self_join(&points, Euclidean.within(2.0).nearest(2)).counts().wait()?;
    /// assert_eq!(near.as_slice(), [1, 2, 1, 0]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    #[must_use]
    pub fn nearest(self, k: usize) -> Self {
        Self::of(Rule { k: Some(k), ..self.rule })
    }

    /// The greatest distance or the least similarity that matches. Where each query has its own, it
    /// is the loosest.
    pub fn threshold(&self) -> f64 {
        self.rule.threshold.value()
    }

    /// Whether the threshold, and each of the join's [`distances`](crate::Join::distances), is a similarity.
    pub fn is_similarity(&self) -> bool {
        self.rule.threshold.sign() < 0.0
    }

    /// The most matches of each query, if only the [nearest](Self::nearest) are wanted.
    pub fn k(&self) -> Option<usize> {
        self.rule.k
    }
}
