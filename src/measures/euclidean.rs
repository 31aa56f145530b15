//! The Euclidean distance. [`Norm`] has its arithmetic, and `measures/norms.wgsl` its WGSL.

use super::common::definition::Definition;
use super::common::geometry::{Geometry, vector_distance};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::norm::Norm;

pub static DEFINITION: Definition =
    Definition::vector_distance(Euclidean::NAME, Geometry::Norm(Norm::Euclidean));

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

impl Measure for Euclidean {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;
    const NAME: &'static str = "euclidean";
}

impl Euclidean {
    /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(radius))
    }
}

vector_distance!(Euclidean, periodic);
