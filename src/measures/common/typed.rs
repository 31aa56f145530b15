//! Measures, and the predicates that they make.

mod sets;
mod spheres;
mod strings;
mod vectors;

use crate::base::error::Result;
use crate::base::stored::{Reader, Writer};
use crate::driver::{Bound, Query};
pub use sets::{Dice, Jaccard, Overlap, SetCosine};
pub use spheres::{Angular, Haversine};
pub use strings::{Hamming, Levenshtein};
pub use vectors::{Chebyshev, Cosine, Euclidean, Manhattan};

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

/// How a measure's items and threshold become a query for the planner.
pub trait Family<M: Measure>: Copy + std::fmt::Debug {
    type Threshold: Clone + std::fmt::Debug + Send + Sync;
    type Index: Clone + Send + Sync;

    fn index(items: &M::Items<'_>, predicate: &Predicate<M>) -> Result<Self::Index>;

    fn bound(threshold: &Self::Threshold) -> Bound;

    fn items(index: &Self::Index) -> &M::Items<'static>;

    /// The threshold without what it says of particular queries.
    fn for_any_queries(threshold: Self::Threshold) -> Self::Threshold {
        threshold
    }

    fn query<'a>(
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
        threshold: Self::Threshold,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a>;

    fn query_index<'a>(
        left: Option<&M::Items<'a>>,
        index: &Self::Index,
        threshold: Self::Threshold,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a>;

    fn write<'w>(index: &'w Self::Index, threshold: &'w Self::Threshold, writer: &mut Writer<'w>);

    fn read(reader: &mut Reader, k: Option<usize>) -> Result<(Self::Index, Self::Threshold)>;
}

/// Which pairs match: a measure and its threshold. The join checks the threshold when it runs.
/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Predicate<M: Measure> {
    pub(crate) threshold: <M::Family as Family<M>>::Threshold,
    pub(crate) k: Option<usize>,
}

impl<M: Measure> Predicate<M> {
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
        Self { k: Some(k), ..self }
    }

    /// The greatest distance or the least similarity that matches. Where each query has its own, it
    /// is the loosest.
    pub fn threshold(&self) -> f64 {
        M::Family::bound(&self.threshold).threshold
    }

    /// Whether that, and each of the join's [`distances`](crate::Join::distances), is a similarity.
    pub fn is_similarity(&self) -> bool {
        M::Family::bound(&self.threshold).sign < 0.0
    }

    /// The most matches of each query, if only the [nearest](Self::nearest) are wanted.
    pub fn k(&self) -> Option<usize> {
        self.k
    }

    pub(crate) fn query<'a>(
        self,
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
    ) -> Box<dyn Query + 'a> {
        M::Family::query(left, right, self.threshold, self.k)
    }
}
