//! The measures on vectors.

use super::{Family, Measure, Predicate};
use crate::base::error::Result;
use crate::driver::Query;
use crate::vectors::{Criterion, Norm, VectorIndex, VectorQuery, Vectors};

/// The straight-line distance between [`Vectors`]: √Σδ², in f64, summed in axis order, unfused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Euclidean;

/// The sum of the differences between [`Vectors`]: Σ|δ|, in f64, summed in axis order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manhattan;

/// The greatest difference between [`Vectors`] along any axis: max |δ|, in f64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chebyshev;

macro_rules! norms {
    ($($norm:ident)*) => {$(
        impl $norm {
            /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
            pub fn within(self, radius: f64) -> Predicate<Self> {
                Predicate { threshold: Criterion::Within(Norm::$norm, radius), k: None }
            }

            /// Each query's `k` [nearest](Predicate::nearest), however far.
            pub fn nearest(self, k: usize) -> Predicate<Self> {
                self.within(f64::INFINITY).nearest(k)
            }
        }

        impl Measure for $norm {
            type Items<'a> = Vectors<'a>;
            type Family = VectorFamily;
        }
    )*};
}

norms!(Euclidean Manhattan Chebyshev);

/// The cosine of the angle between [`Vectors`]: s = x·y ÷ √((x·x)(y·y)), clamped to −1..=1, in
/// f64, summed in axis order, unfused. A vector of zeros is an error that names its row.
///
/// ```
/// use simjoin::{Cosine, Engine, Vectors};
///
/// let documents = Vectors::new(&[3.0, 4.0, 0.0, 2.0, -1.0, 0.0], 2)?;
/// let join = Engine::new().self_join(&documents, Cosine.at_least(0.75));
/// assert_eq!(join.distances().pairs().wait()?.distances(), Some(&[0.8][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cosine;

impl Cosine {
    /// Pairs whose distance, 1 − s, is at most `radius`. Copies are at exactly 0.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate { threshold: Criterion::CosineWithin(radius), k: None }
    }

    /// Each query's `k` [nearest](Predicate::nearest) by that distance, however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(f64::INFINITY).nearest(k)
    }

    /// Pairs whose s is at least `similarity`, from −1 to 1. The join's
    /// [`distances`](crate::Join::distances) are then the values of s.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate { threshold: Criterion::CosineAtLeast(similarity), k: None }
    }
}

impl Measure for Cosine {
    type Items<'a> = Vectors<'a>;
    type Family = VectorFamily;
}

#[derive(Clone, Copy, Debug)]
pub struct VectorFamily;

impl<M: for<'a> Measure<Items<'a> = Vectors<'a>>> Family<M> for VectorFamily {
    type Threshold = Criterion;
    type Index = VectorIndex;

    fn index(items: &M::Items<'_>, criterion: Criterion) -> Result<VectorIndex> {
        VectorIndex::new(items, criterion)
    }

    fn items(index: &VectorIndex) -> &M::Items<'static> {
        index.vectors()
    }

    fn query<'a>(
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
        criterion: Criterion,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a> {
        Box::new(VectorQuery::new(left, right, criterion, k))
    }

    fn query_index<'a>(
        left: Option<&M::Items<'a>>,
        index: &VectorIndex,
        criterion: Criterion,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a> {
        Box::new(index.query(left, criterion, k))
    }
}
