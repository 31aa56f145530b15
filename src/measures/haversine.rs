//! The measures on a sphere. Their vectors have two coordinates, in degrees.

use super::Predicate;
use super::vectors::distances;
use crate::vectors::{Criterion, Sphere};

const EARTH: Sphere = Sphere { latitude_axis: 0, radius: Haversine::EARTH_RADIUS_KM };
const SKY: Sphere = Sphere { latitude_axis: 0, radius: 180.0 / std::f64::consts::PI };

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
        Predicate { threshold: Criterion::Arc(self.0, radius).into(), k: None }
    }
}

/// The angle between two directions in the sky, in degrees. It is [`Haversine`] on a sphere where a
/// degree has the length 1, and as exact at a thousandth of an arcsecond as at any other angle.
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
        Predicate { threshold: Criterion::Arc(self.0, degrees).into(), k: None }
    }
}

distances!(Haversine "haversine" Criterion::Arc(EARTH, 0.0), Angular "angular" Criterion::Arc(SKY, 0.0));

macro_rules! measures {
    ($($measure:ident)*) => {$(
        impl Predicate<$measure> {
            /// The measure with its order of columns and its sphere, as a loaded index has them.
            pub fn measure(&self) -> $measure {
                let Criterion::Arc(sphere, _) = self.threshold.criterion else {
                    unreachable!("this measure makes no other criterion")
                };
                $measure(sphere)
            }
        }
    )*};
}

measures!(Haversine Angular);
