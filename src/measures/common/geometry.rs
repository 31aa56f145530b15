//! What the measures on vectors share. `Criterion` has their arithmetic, and their margins.

use super::criterion::{Criterion, Lengths};
use super::threshold::Threshold;
use crate::data::vectors::norm::Norm;
use crate::data::vectors::sphere::Sphere;

/// The space in which a measure sees its vectors.
#[derive(Clone, Copy)]
pub enum Geometry {
    /// Open space, or a periodic box.
    Norm(Norm),
    /// Only the direction of a vector counts.
    Directions,
    /// The longer two vectors are in one direction, the more similar.
    Products,
    /// A vector is a latitude and a longitude.
    Sphere { usual: Sphere, is_resizable: bool },
}

impl Geometry {
    pub fn takes_sphere(self, sphere: Sphere) -> bool {
        match self {
            Self::Norm(_) | Self::Directions | Self::Products => false,
            Self::Sphere { usual, is_resizable } => {
                sphere.latitude_axis < 2 && (is_resizable || sphere.radius == usual.radius)
            }
        }
    }

    pub fn criterion(self, sphere: Option<Sphere>, threshold: Threshold) -> Criterion {
        let value = threshold.value();
        match self {
            Self::Norm(norm) => Criterion::Within(norm, value),
            Self::Directions if threshold.sign() < 0.0 => Criterion::CosineAtLeast(value),
            Self::Directions => Criterion::CosineWithin(value),
            Self::Products => Criterion::Product(value, Lengths::UNIT),
            Self::Sphere { usual, .. } => Criterion::Arc(sphere.unwrap_or(usual), value),
        }
    }
}

/// Gives a distance between vectors the methods that follow from its `within`. Inherent methods
/// cannot be shared by a trait without making callers import it.
macro_rules! vector_distance {
    ($measure:ident) => {
        impl $measure {
            /// Each query's `k` [nearest](Predicate::nearest), however far.
            pub fn nearest(self, k: usize) -> Predicate<Self> {
                self.within(f64::INFINITY).nearest(k)
            }

            /// Pairs whose distance is at most the query's own radius: `radii` has one for each left
            /// item. Such a join is directed, like one for the nearest: in a self-join, a pair may be
            /// in the row of one of its items or in both, and every output has it once for each.
            pub fn within_each(self, radii: impl AsRef<[f64]>) -> Predicate<Self> {
                Predicate::of(self.within(0.0).rule.with_own_radii(radii.as_ref().into()))
            }
        }
    };
    ($measure:ident, periodic) => {
        vector_distance!($measure);

        impl Predicate<$measure> {
            /// The same in a periodic box, with a length for each axis; 0 leaves an axis open. A
            /// coordinate is wrapped into [0, L), and a difference Δ counts as min(|Δ|, L − |Δ|). A pair
            /// matches once, however large the radius.
            #[must_use]
            pub fn periodic(mut self, lengths: impl AsRef<[f64]>) -> Self {
                self.rule.period = Some(lengths.as_ref().into());
                self
            }

            /// The lengths of the periodic box, if there is one.
            pub fn period(&self) -> Option<&[f64]> {
                self.rule.period.as_deref()
            }
        }
    };
}

pub(crate) use vector_distance;
