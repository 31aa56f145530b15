//! The great-circle distance. [`Sphere`] has its arithmetic.

use super::common::definition::Definition;
use super::common::geometry::{Geometry, vector_distance};
use super::common::rule::Rule;
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::sphere::Sphere;

const EARTH: Sphere = Sphere { latitude_axis: 0, radius: Haversine::EARTH_RADIUS_KM };

pub static DEFINITION: Definition = Definition::vector_distance(
    Haversine::NAME,
    Geometry::Sphere { usual: EARTH, is_resizable: true },
);

/// The great-circle distance between places, by the haversine formula. It is in kilometres on the
/// Earth unless you give another [sphere](Self::sphere_radius), and the same to the bit on every
/// platform.
///
/// A latitude past ±90° or a longitude past ±360° is an error that names its row.
///
/// ```
/// use simjoin::{Engine, Haversine, Vectors};
///
/// let buoys = Vectors::new(&[0.0, 179.9, 0.0, -179.9, 52.5, 13.4], 2)?;
/// let join = Engine::new().self_join(&buoys, Haversine::lat_lon().within(25.0));
/// let pairs = join.distances().pairs().wait()?;
/// assert_eq!(format!("{:.3?}", pairs.distances()), "Some([22.239])");
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Haversine(Sphere);

impl Measure for Haversine {
    type Items<'a> = Vectors<'a>;
    type Family = Sealed;
    const NAME: &'static str = "haversine";
}

impl Haversine {
    /// The Earth's mean radius.
    pub const EARTH_RADIUS_KM: f64 = 6371.0088;

    /// For rows of latitude, then longitude.
    pub fn lat_lon() -> Self {
        Self(EARTH)
    }

    /// For rows of longitude, then latitude.
    pub fn lon_lat() -> Self {
        Self(Sphere { latitude_axis: 1, ..EARTH })
    }

    /// On a sphere of this radius, whose unit distances then have.
    #[must_use]
    pub fn sphere_radius(self, radius: f64) -> Self {
        Self(Sphere { radius, ..self.0 })
    }

    /// Pairs whose distance is at most `radius`, which may be 0 or infinite.
    pub fn within(self, radius: f64) -> Predicate<Self> {
        Predicate::of(Rule {
            sphere: Some(self.0),
            ..Rule::new(&DEFINITION, Threshold::Within(radius))
        })
    }
}

vector_distance!(Haversine);

impl Predicate<Haversine> {
    /// The measure with its order of columns and its sphere, as a loaded index has them.
    pub fn measure(&self) -> Haversine {
        Haversine(self.rule.sphere.unwrap_or(EARTH))
    }
}
