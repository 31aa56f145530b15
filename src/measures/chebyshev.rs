//! The Chebyshev distance. [`Norm`] has its arithmetic, and `measures/norms.wgsl` its WGSL.

use super::common::definition::Definition;
use super::common::geometry::{Geometry, vector_distance};
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::norm::Norm;

pub static DEFINITION: Definition =
    Definition::vector_distance(Chebyshev::NAME, Geometry::Norm(Norm::Chebyshev));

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

impl Measure for Chebyshev {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;
    const NAME: &'static str = "chebyshev";
}

impl Chebyshev {
    /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate::new(&DEFINITION, Threshold::Within(radius))
    }
}

vector_distance!(Chebyshev, periodic);
