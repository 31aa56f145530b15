//! Measures, and the predicates that they make.

use crate::base::error::Result;
use crate::driver::Query;
use crate::vectors::{RadiusQuery, VectorIndex, Vectors};

/// A way to compare two items. It fixes their type, so a mismatch does not compile.
pub trait Measure: Copy + std::fmt::Debug + Send + Sync + 'static {
    /// The kind of data that this measure compares.
    type Items<'a>: Clone + Send + Sync + 'a;

    /// Seals the trait: the bound cannot be named outside this crate.
    #[doc(hidden)]
    type Family: Family<Self>;
}

type ItemsOf<'a, M> = <M as Measure>::Items<'a>;

/// How a measure's items and threshold become a query for the planner.
pub trait Family<M: Measure>: Copy + std::fmt::Debug {
    type Threshold: Copy + std::fmt::Debug + Send + Sync;
    type Index: Clone + Send + Sync;

    fn index(items: &M::Items<'_>) -> Result<Self::Index>;

    fn items(index: &Self::Index) -> &M::Items<'static>;

    fn query<'a>(
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
        threshold: Self::Threshold,
    ) -> Box<dyn Query + 'a>;

    fn query_index<'a>(
        left: Option<&M::Items<'a>>,
        index: &Self::Index,
        threshold: Self::Threshold,
    ) -> Box<dyn Query + 'a>;
}

/// Which pairs match: a measure and its threshold. The join checks the threshold when it runs.
#[derive(Clone, Copy, Debug)]
pub struct Predicate<M: Measure> {
    pub(crate) threshold: <M::Family as Family<M>>::Threshold,
}

impl<M: Measure> Predicate<M> {
    pub(crate) fn query<'a>(
        self,
        left: Option<&M::Items<'a>>,
        right: &M::Items<'a>,
    ) -> Box<dyn Query + 'a> {
        M::Family::query(left, right, self.threshold)
    }
}

/// The straight-line distance between [`Vectors`]: √Σδ², in f64, summed in axis order, unfused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Euclidean;

impl Euclidean {
    /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate { threshold: radius }
    }
}

impl Measure for Euclidean {
    type Items<'a> = Vectors<'a>;
    type Family = VectorFamily;
}

#[derive(Clone, Copy, Debug)]
pub struct VectorFamily;

impl Family<Euclidean> for VectorFamily {
    type Threshold = f64;
    type Index = VectorIndex;

    fn index(items: &Vectors<'_>) -> Result<VectorIndex> {
        VectorIndex::new(items)
    }

    fn items(index: &VectorIndex) -> &Vectors<'static> {
        index.vectors()
    }

    fn query<'a>(
        left: Option<&ItemsOf<'a, Euclidean>>,
        right: &ItemsOf<'a, Euclidean>,
        radius: f64,
    ) -> Box<dyn Query + 'a> {
        Box::new(RadiusQuery::new(left, right, radius))
    }

    fn query_index<'a>(
        left: Option<&ItemsOf<'a, Euclidean>>,
        index: &VectorIndex,
        radius: f64,
    ) -> Box<dyn Query + 'a> {
        Box::new(index.query(left, radius))
    }
}
