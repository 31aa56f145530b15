//! A measure that is chosen at run time.

use std::fmt;
use std::str::FromStr;

use super::REGISTRY;
use super::common::definition::{Comparison, Definition};
use super::common::geometry::Geometry;
use super::common::rule::Rule;
use super::common::threshold::Threshold;
use super::common::typed::{Measure, Predicate, Sealed};
use crate::base::error::{Error, Result};
use crate::data::items::{AnyItems, ItemKind};
use crate::data::vectors::sphere::Sphere;

/// Any of the measures, chosen at run time by its [name](Measure::NAME).
///
/// It is a [`Measure`] like the others, so joins and indexes take it, and
/// [`load_index::<AnyMeasure>`](crate::Engine::load_index) opens a file of any measure. What would
/// not compile under a typed measure, such as items of another kind or a threshold that the measure
/// lacks, is an error when the join runs. [`check`](Predicate::check) tells sooner.
///
/// ```
/// use simjoin::{AnyItems, AnyMeasure, Engine, Strings};
///
/// let measure: AnyMeasure = "levenshtein".parse()?;
/// let names = AnyItems::from(Strings::new(&["Meyer", "Meier", "Müller"])?);
/// let pairs = Engine::new().self_join(&names, measure.within(1.0)).pairs().wait()?;
/// assert_eq!(pairs.iter().collect::<Vec<_>>(), [(0, 1)]);
/// assert!(measure.within(1.0).periodic([10.0]).check().is_err());
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AnyMeasure {
    pub(super) definition: &'static Definition,
    sphere: Option<Sphere>,
}

impl Measure for AnyMeasure {
    type Items<'a> = AnyItems<'a>;
    type Family = Sealed;
    const NAME: &'static str = "any";
}

impl AnyMeasure {
    /// Every measure. Those on a sphere take the latitude first.
    pub fn all() -> impl Iterator<Item = Self> {
        REGISTRY.iter().map(|&definition| {
            let sphere = match definition.comparison {
                Comparison::Geometry(Geometry::Sphere { usual, .. }) => Some(usual),
                _ => None,
            };
            Self { definition, sphere }
        })
    }

    /// The name that [`FromStr`] accepts, and that an index file holds.
    pub fn name(self) -> &'static str {
        self.definition.name
    }

    /// The kind of items that it compares.
    pub fn item_kind(self) -> ItemKind {
        self.definition.items
    }

    /// For a measure on a sphere: the column of the latitude, 0 or 1, and the sphere's radius.
    pub fn sphere(self) -> Option<(usize, f64)> {
        self.sphere.map(|sphere| (sphere.latitude_axis, sphere.radius))
    }

    /// The same measure with another [`sphere`](Self::sphere). Only `haversine` takes another radius.
    #[must_use]
    pub fn with_sphere(self, latitude_column: usize, radius: f64) -> Self {
        Self { sphere: Some(Sphere { latitude_axis: latitude_column, radius }), ..self }
    }

    /// Pairs whose distance is at most `distance`, which may be infinite.
    pub fn within(self, distance: f64) -> Predicate<Self> {
        self.under(Threshold::Within(distance))
    }

    /// Pairs of vectors whose distance is at most the query's own radius, as
    /// [`Euclidean::within_each`](crate::Euclidean::within_each).
    pub fn within_each(self, radii: impl AsRef<[f64]>) -> Predicate<Self> {
        Predicate::of(self.within(0.0).rule.with_own_radii(radii.as_ref().into()))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by distance, however far.
    pub fn nearest(self, k: usize) -> Predicate<Self> {
        self.within(f64::INFINITY).nearest(k)
    }

    /// Pairs whose similarity is at least `similarity`.
    pub fn at_least(self, similarity: f64) -> Predicate<Self> {
        self.under(Threshold::AtLeast(similarity))
    }

    /// Each query's `k` [nearest](Predicate::nearest) by similarity, with no threshold.
    pub fn most_similar(self, k: usize) -> Predicate<Self> {
        self.under(Threshold::AnySimilarity).nearest(k)
    }

    pub(super) fn under(self, threshold: Threshold) -> Predicate<Self> {
        Predicate::of(Rule { sphere: self.sphere, ..Rule::new(self.definition, threshold) })
    }
}

impl fmt::Display for AnyMeasure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for AnyMeasure {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|known| known.name() == name).ok_or_else(|| {
            let known = Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
            Error::invalid_option(format!("no measure is called `{name}`; there are {known}"))
        })
    }
}

impl<M: Measure> Predicate<M> {
    /// The same predicate, with its measure as a run-time value.
    pub fn into_any(self) -> Predicate<AnyMeasure> {
        Predicate::of(self.rule)
    }
}

impl Predicate<AnyMeasure> {
    /// The measure, with its options.
    pub fn measure(&self) -> AnyMeasure {
        AnyMeasure { definition: self.rule.definition, sphere: self.rule.sphere }
    }

    /// The same in a periodic box, for the measures that have one, such as [`Euclidean`](crate::Euclidean).
    #[must_use]
    pub fn periodic(mut self, lengths: impl AsRef<[f64]>) -> Self {
        self.rule.period = Some(lengths.as_ref().into());
        self
    }

    /// The lengths of the periodic box, if there is one.
    pub fn period(&self) -> Option<&[f64]> {
        self.rule.period.as_deref()
    }

    /// The radius of each query, if each has its own.
    pub fn radii(&self) -> Option<&[f64]> {
        self.rule.own_radii.as_deref()
    }

    /// Checks all that does not depend on the items. A join does so too, when it runs.
    ///
    /// # Errors
    /// If the measure lacks this kind of threshold or an option, or a value is out of range.
    pub fn check(&self) -> Result<()> {
        self.rule.check()
    }
}
