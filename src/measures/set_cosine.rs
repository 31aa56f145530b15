//! The cosine of two sets.

use super::common::definition::Definition;
use super::common::overlap_limit::{Formula, Growth};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::sets::Sets;

pub static DEFINITION: Definition = Definition::set_similarity(SetCosine::NAME, FORMULA);

const FORMULA: Formula = Formula {
    fraction: |overlap, [a, b]| [overlap * overlap, a * b],
    is_squared: true,
    is_ratio: true,
    growth: Growth::GeometricMean,
    slope: f64::sqrt,
    wgsl: include_str!("../../shaders/measures/set_cosine.wgsl"),
};

/// The cosine of two [`Sets`]: o ÷ √(ab), for the overlap o and the sizes a and b.
///
/// ```
/// use simjoin::{Engine, SetCosine, Sets};
///
/// let sets = Sets::new(&[vec![1], vec![1, 2, 3, 4]])?;
/// let pairs = Engine::new().self_join(&sets, SetCosine.at_least(0.1)).distances().pairs().wait()?;
/// assert_eq!(pairs.distances(), Some(&[0.5][..]));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SetCosine;

impl Measure for SetCosine {
    type Items<'a> = Sets<'a>;
    type Family = Sealed;
    const NAME: &'static str = "set-cosine";
}

impl SetCosine {
    /// Pairs whose similarity is at least `similarity`, as for [`Jaccard`](crate::Jaccard::at_least).
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity. Only sets that share a token
    /// with the query count, so a row may stay short.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AnySimilarity).nearest(k)
    }
}
