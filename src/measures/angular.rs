//! The angle between directions in the sky. [`Sphere`] has its arithmetic.

use super::common::definition::Definition;
use super::common::geometry::{Geometry, vector_distance};
use super::common::rule::Rule;
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::sphere::Sphere;

const SKY: Sphere = Sphere { latitude_axis: 0, radius: 180.0 / std::f64::consts::PI };

pub static DEFINITION: Definition = Definition::vector_distance(
    Angular::NAME,
    Geometry::Sphere { usual: SKY, is_resizable: false },
);

/// The angle between two directions in the sky, in degrees. It is [`Haversine`](crate::Haversine)
/// on a sphere where a degree has the length 1, and as exact at a thousandth of an arcsecond as at
/// any other angle.
///
/// ```
/// use simjoin::{Angular, Engine, Vectors};
///
/// let catalogue = Vectors::new(&[101.2872, -16.7161, 279.2347, 38.7837], 2)?;
/// let observed = Vectors::new(&[279.2348, 38.7837], 2)?;
/// let join = Engine::new().join(&observed, &catalogue, Angular::ra_dec().within(1.0 / 3600.0));
/// assert_eq!(join.neighbors().wait()?.row(0), [1]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Angular(Sphere);

impl Measure for Angular {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;
    const NAME: &'static str = "angular";
}

impl Angular {
    /// For rows of right ascension, then declination; or any longitude, then latitude.
    pub fn ra_dec() -> Self {
        Self(Sphere { latitude_axis: 1, ..SKY })
    }

    /// For rows of declination, then right ascension.
    pub fn dec_ra() -> Self {
        Self(SKY)
    }

    /// Pairs that are at most so many `degrees` apart.
    pub fn within(self, degrees: f64) -> Predicate<Self> {
        Predicate::of(Rule {
            sphere: Some(self.0),
            ..Rule::new(&DEFINITION, Threshold::Within(degrees))
        })
    }
}

vector_distance!(Angular);

impl Predicate<Angular> {
    /// The measure with its order of columns and its sphere, as a loaded index has them.
    pub fn measure(&self) -> Angular {
        Angular(self.rule.sphere.unwrap_or(SKY))
    }
}
