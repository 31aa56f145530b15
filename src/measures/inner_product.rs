//! The inner product of two vectors. Filters see it as the Euclidean distance of lifted vectors.

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::geometry::Geometry;
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::items::ItemKind;
use crate::data::vectors::items::Vectors;

pub static DEFINITION: Definition = Definition {
    name: InnerProduct::NAME,
    items: ItemKind::Vectors,
    thresholds: Thresholds::SIMILARITY,
    comparison: Comparison::Geometry(Geometry::Products),
};

/// The inner product of [`Vectors`], x·y, in f64, summed in axis order, unfused. It is a similarity
/// of any sign, so an item need not be the most similar to its own copy.
///
/// ```
/// use simjoin::{Engine, InnerProduct, Vectors};
///
/// let (query, documents) = (Vectors::new(&[1.0, 0.0], 2)?, Vectors::new(&[1.0, 0.0, 3.0, 4.0], 2)?);
/// let join = Engine::new().join(&query, &documents, InnerProduct.most_similar(2));
/// let best = join.distances().neighbors().wait()?;
/// assert_eq!((best.row(0), best.row_distances(0)), (&[1, 0][..], Some(&[3.0, 1.0][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InnerProduct;

impl Measure for InnerProduct {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;

    const NAME: &'static str = "inner-product";
}

impl InnerProduct {
    /// Pairs whose product is at least `product`. The join's [`distances`](crate::Join::distances)
    /// are the products.
    pub fn at_least(self, product: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(product))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by their product, however low.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
