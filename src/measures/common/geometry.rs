//! The measures on vectors.

use super::{Family, Measure, Predicate};
use crate::base::error::Result;
use crate::base::stored::{Reader, Writer};
use crate::driver::{Bound, Query};
use crate::vectors::{Condition, Criterion, Norm, VectorIndex, VectorQuery, Vectors};

/// The straight-line distance between [`Vectors`]: √Σδ², in f64, summed in axis order, unfused.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let (engine, points) = (Engine::new(), Vectors::new(&[0.5, 9.5, 2.5], 1)?);
/// let wrapped = engine.self_join(&points, Euclidean.within(1.0).periodic([10.0])).pairs().wait()?;
/// assert_eq!(wrapped.iter().collect::<Vec<_>>(), [(0, 1)]);
/// let reached = engine.self_join(&points, Euclidean.within_each([2.0, 9.0, 0.0])).counts().wait()?;
/// assert_eq!(reached.as_slice(), [1, 2, 0]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Euclidean;

/// The sum of the differences between [`Vectors`]: Σ|δ|, in f64, summed in axis order.
///
/// ```
/// use simjoin::{Engine, Manhattan, Vectors};
///
/// let points = Vectors::new(&[0.0, 0.0, 3.0, 4.0], 2)?;
/// let pairs = Engine::new().self_join(&points, Manhattan.within(9.0)).distances().pairs().wait()?;
/// assert_eq!(pairs.distances(), Some(&[7.0][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manhattan;

/// The greatest difference between [`Vectors`] along any axis: max |δ|, in f64.
///
/// ```
/// use simjoin::{Chebyshev, Engine, Vectors};
///
/// let points = Vectors::new(&[0.0, 0.0, 3.0, 4.0], 2)?;
/// let pairs = Engine::new().self_join(&points, Chebyshev.within(9.0)).distances().pairs().wait()?;
/// assert_eq!(pairs.distances(), Some(&[4.0][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chebyshev;

/// What every distance between vectors offers beside its `within`.
macro_rules! distances {
    ($($measure:ident $name:literal $kind:expr),*) => {$(
        impl $measure {
            /// Each query's `k` [nearest]($crate::Predicate::nearest), however far.
            pub fn nearest(self, k: usize) -> $crate::Predicate<Self> {
                self.within(f64::INFINITY).nearest(k)
            }

            /// Pairs whose distance is at most the query's own radius: `radii` has one for each left
            /// item. Such a join is directed, like one for the nearest: in a self-join, a pair may be
            /// in the row of one of its items or in both, and every output has it once for each.
            pub fn within_each(self, radii: impl AsRef<[f64]>) -> $crate::Predicate<Self> {
                $crate::Predicate { threshold: self.within(0.0).threshold.for_each(radii.as_ref().into()), k: None }
            }
        }

        impl $crate::Measure for $measure {
            type Items<'a> = $crate::Vectors<'a>;
            type Family = $crate::measure::vectors::VectorFamily;
            const NAME: &'static str = $name;
        }

        impl $crate::measure::vectors::OnVectors for $measure {
            const KIND: Criterion = $kind;
        }
    )*};
}

pub(super) use distances;

macro_rules! norms {
    ($($norm:ident $name:literal),*) => {$(
        impl $norm {
            /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
            pub fn within(self, radius: f64) -> Predicate<Self> {
                Predicate { threshold: Criterion::Within(Norm::$norm, radius).into(), k: None }
            }
        }

        impl Predicate<$norm> {
            /// The same in a periodic box, with a length for each axis; 0 leaves an axis open. A
            /// coordinate is wrapped into [0, L), and a difference Δ counts as min(|Δ|, L − |Δ|). A pair
            /// matches once, however large the radius.
            #[must_use]
            pub fn periodic(mut self, lengths: impl AsRef<[f64]>) -> Self {
                self.threshold.period = Some(lengths.as_ref().into());
                self
            }

            /// Those lengths, if there is a box.
            pub fn period(&self) -> Option<&[f64]> {
                self.threshold.period.as_deref()
            }
        }

        distances!($norm $name Criterion::Within(Norm::$norm, 0.0));
    )*};
}

norms!(Euclidean "euclidean", Manhattan "manhattan", Chebyshev "chebyshev");

/// The cosine of the angle between [`Vectors`]: s = x·y ÷ √((x·x)(y·y)), clamped to −1..=1, in
/// f64, summed in axis order, unfused. A vector of zeros, or of nothing but values below 1e-60, is an
/// error that names its row.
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
        Predicate { threshold: Criterion::CosineWithin(radius).into(), k: None }
    }

    /// Pairs whose s is at least `similarity`, from −1 to 1. The join's
    /// [`distances`](crate::Join::distances) are then the values of s.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate { threshold: Criterion::CosineAtLeast(similarity).into(), k: None }
    }
}

distances!(Cosine "cosine" Criterion::CosineWithin(0.0));

pub trait OnVectors: for<'a> Measure<Items<'a> = Vectors<'a>, Family = VectorFamily> {
    /// Any criterion of the measure.
    const KIND: Criterion;
}

#[derive(Clone, Copy, Debug)]
pub struct VectorFamily;

impl<M: OnVectors> Family<M> for VectorFamily {
    type Threshold = Condition;
    type Index = VectorIndex;

    fn index(items: &M::Items<'_>, predicate: &Predicate<M>) -> Result<VectorIndex> {
        VectorIndex::new(items, &predicate.threshold, predicate.k)
    }

    fn bound(condition: &Condition) -> Bound {
        condition.bound()
    }

    fn items(index: &VectorIndex) -> &M::Items<'static> {
        &index.vectors
    }

    fn for_any_queries(condition: Condition) -> Condition {
        Condition { own_radii: None, ..condition }
    }

    fn query<'a>(
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
        condition: Condition,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a> {
        Box::new(VectorQuery::new(left, right, condition, k))
    }

    fn query_index<'a>(
        left: Option<&M::Items<'a>>,
        index: &VectorIndex,
        condition: Condition,
        k: Option<usize>,
    ) -> Box<dyn Query + 'a> {
        Box::new(VectorQuery::of_index(left, index, condition, k))
    }

    fn write<'w>(index: &'w VectorIndex, condition: &'w Condition, writer: &mut Writer<'w>) {
        condition.write(writer);
        index.write(condition, writer);
    }

    fn read(reader: &mut Reader, k: Option<usize>) -> Result<(VectorIndex, Condition)> {
        let condition = Condition::read(reader, M::KIND)?;
        Ok((VectorIndex::read(reader, &condition, k)?, condition))
    }
}
