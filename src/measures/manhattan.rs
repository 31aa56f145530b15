//! The Manhattan distance. [`Norm`] has its arithmetic, and `measures/norms.wgsl` its WGSL.

use super::common::definition::Definition;
use super::common::geometry::{Geometry, vector_distance};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::norm::Norm;

pub static DEFINITION: Definition =
    Definition::vector_distance(Manhattan::NAME, Geometry::Norm(Norm::Manhattan));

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

impl Measure for Manhattan {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;
    const NAME: &'static str = "manhattan";
}

impl Manhattan {
    /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(radius))
    }
}

vector_distance!(Manhattan, periodic);
