//! The cosine of two vectors. Filters see it as the Euclidean distance of unit vectors.

use super::common::definition::{Comparison, Definition, Thresholds};
use super::common::geometry::{Geometry, vector_distance};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::items::ItemKind;
use crate::data::vectors::items::Vectors;

pub static DEFINITION: Definition = Definition {
    name: Cosine::NAME,
    items: ItemKind::Vectors,
    thresholds: Thresholds { within: true, at_least: true, any_similarity: false },
    comparison: Comparison::Geometry(Geometry::Directions),
};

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

impl Measure for Cosine {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;
    const NAME: &'static str = "cosine";
}

impl Cosine {
    /// Pairs whose distance, 1 − s, is at most `radius`. Copies are at exactly 0.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(radius))
    }

    /// Pairs whose s is at least `similarity`, from −1 to 1. The join's
    /// [`distances`](crate::Join::distances) are then the values of s.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::AtLeast(similarity))
    }
}

vector_distance!(Cosine);
