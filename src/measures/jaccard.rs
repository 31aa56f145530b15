//! Jaccard's similarity of two sets.

use super::common::definition::Definition;
use super::common::overlap_limit::{Formula, Growth};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::sets::Sets;

pub static DEFINITION: Definition = Definition::set_similarity(Jaccard::NAME, FORMULA);

pub const FORMULA: Formula = Formula {
    fraction: |overlap, [a, b]| [overlap, a + b - overlap],
    is_squared: false,
    is_ratio: true,
    growth: Growth::Sum,
    slope: |least| least / (1.0 + least),
    wgsl: include_str!("../../shaders/measures/jaccard.wgsl"),
};

/// The share of two [`Sets`]' tokens that both have: o ÷ (a + b − o).
///
/// ```
/// use simjoin::{Engine, Jaccard, Sets};
///
/// let titles = Sets::words(&["a tale of two cities", "tale of two cities", "two towers"])?;
/// let pairs = Engine::new().self_join(&titles, Jaccard.at_least(0.8)).distances().pairs().wait()?;
/// assert_eq!((pairs.iter().next(), pairs.distances()), (Some((0, 1)), Some(&[0.8][..])));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Jaccard;

impl Measure for Jaccard {
    type Items<'a> = Sets<'a>;
    type Family = Sealed;
    const NAME: &'static str = "jaccard";
}

impl Jaccard {
    /// Pairs whose similarity is at least `similarity`, which lies above 0 and up to 1. It stands
    /// for the nearest ratio with a denominator up to 10⁹, and is compared in integers. The join's
    /// [`distances`](crate::Join::distances) are similarities, and [`nearest`](Predicate::nearest)
    /// keeps the greatest.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity. Only sets that share a token
    /// with the query count, so a row may stay short.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
