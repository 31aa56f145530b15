//! The cosine of two sparse vectors. `common/sparse.rs` has its arithmetic and its margin.

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::items::ItemKind;
use crate::data::sparse::SparseVectors;

pub static DEFINITION: Definition = Definition {
    name: SparseCosine::NAME,
    items: ItemKind::SparseVectors,
    thresholds: Thresholds::SIMILARITY,
    comparison: Comparison::Sparse,
};

/// The cosine of the angle between [`SparseVectors`]: x·y ÷ √((x·x)(y·y)), and at most 1. It is taken
/// in f64, summed in column order, unfused. An empty row matches nothing.
///
/// ```
/// use simjoin::{Engine, SparseCosine, SparseVectors};
///
/// let rows = SparseVectors::from_csr(&[0, 2, 3, 4], &[7, 900, 900, 5], &[3.0, 4.0, 2.0, 1.0], 1000)?;
/// let alike = Engine::new().self_join(&rows, SparseCosine.at_least(0.75));
/// let alike = alike.distances().pairs().wait()?;
/// assert_eq!((alike.iter().next(), alike.distances()), (Some((0, 1)), Some(&[0.8][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SparseCosine;

impl Measure for SparseCosine {
    type Items<'a> = SparseVectors;
    type Family = Sealed;

    const NAME: &'static str = "sparse-cosine";
}

impl SparseCosine {
    /// Pairs whose cosine is at least `similarity`, which lies above 0 and up to 1.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by their cosine. Only those above 0 count, so a
    /// row may stay short.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
