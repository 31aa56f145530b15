//! A predicate as plain data. Every `Predicate`, whatever its type, holds one of these.

use std::sync::Arc;

use super::condition::Condition;
use super::definition::{Comparison, Definition};
use super::edit_limit::EditLimit;
use super::geometry::Geometry;
use super::jaro_limit::JaroLimit;
use super::sparse::CosineLimit;
use super::threshold::{Bound, Threshold};
use crate::base::error::{Error, Result};
use crate::data::items::AnyItems;
use crate::data::vectors::sphere::Sphere;

/// A measure with its options, and all that says which pairs match under it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub definition: &'static Definition,
    /// A measure on a sphere has this in place of its definition's.
    pub sphere: Option<Sphere>,
    /// With own radii, this is the greatest of them.
    pub threshold: Threshold,
    pub k: Option<usize>,
    pub period: Option<Arc<[f64]>>,
    pub own_radii: Option<Arc<[f64]>>,
}

impl Rule {
    pub fn new(definition: &'static Definition, threshold: Threshold) -> Self {
        let threshold = match (&definition.comparison, threshold) {
            // The greatest count that a caller can give stands for any distance.
            (Comparison::Edits(_), Threshold::Within(edits)) => {
                Threshold::Within(if edits >= u32::MAX.into() {
                    f64::INFINITY
                } else {
                    edits.floor()
                })
            }
            // A product can be negative, so its lack of a threshold is not one of 0.
            (Comparison::Geometry(Geometry::Products), Threshold::AnySimilarity) => {
                Threshold::AtLeast(f64::NEG_INFINITY)
            }
            _ => threshold,
        };
        Self { definition, sphere: None, threshold, k: None, period: None, own_radii: None }
    }

    pub fn with_own_radii(self, radii: Arc<[f64]>) -> Self {
        let threshold = Threshold::Within(radii.iter().copied().fold(0.0, f64::max));
        Self { threshold, own_radii: Some(radii), ..self }
    }

    pub fn bound(&self) -> Bound {
        let sign = self.threshold.sign();
        let is_ratio = match &self.definition.comparison {
            Comparison::Geometry(_) | Comparison::Sparse => false,
            Comparison::Jaro => true,
            Comparison::Edits(_) => sign < 0.0,
            Comparison::Overlap(measure) => measure.formula.is_ratio,
        };
        Bound { threshold: self.threshold.value(), sign, is_ratio }
    }

    /// Refuses what the measure does not take, and values that are out of range.
    pub fn check(&self) -> Result<()> {
        self.check_options()?;
        match &self.definition.comparison {
            Comparison::Geometry(geometry) => self.condition(*geometry).criterion.check(),
            Comparison::Edits(_) => EditLimit::of(self.threshold).map(drop),
            Comparison::Overlap(measure) => measure.formula.limit(self.threshold).map(drop),
            Comparison::Jaro => JaroLimit::of(self.threshold).map(drop),
            Comparison::Sparse => CosineLimit::of(self.threshold).map(drop),
        }
    }

    fn check_options(&self) -> Result<()> {
        let Definition { name, thresholds, comparison, .. } = self.definition;
        let geometry = match comparison {
            Comparison::Geometry(geometry) => Some(*geometry),
            Comparison::Edits(_)
            | Comparison::Overlap(_)
            | Comparison::Jaro
            | Comparison::Sparse => None,
        };
        let takes = |sphere| geometry.is_some_and(|geometry| geometry.takes_sphere(sphere));
        let lacking = if self.k == Some(0) {
            return Err(Error::invalid_option("k must be 1 or more, not 0"));
        } else if !thresholds.include(self.threshold) {
            match self.threshold {
                Threshold::Within(_) => "distance; it is a similarity",
                Threshold::AtLeast(_) => "similarity; it is a distance",
                Threshold::AnySimilarity => "search for the most similar without a threshold",
            }
        } else if self.period.is_some() && !matches!(geometry, Some(Geometry::Norm(_))) {
            "periodic box"
        } else if self.own_radii.is_some() && geometry.is_none() {
            "radius for each query"
        } else if self.sphere.is_some_and(|sphere| !takes(sphere)) {
            "such sphere"
        } else {
            return Ok(());
        };
        Err(Error::invalid_option(format!("the measure {name} has no {lacking}")))
    }

    /// Refuses items of another kind than the measure compares.
    pub fn check_items(&self, items: &AnyItems) -> Result<()> {
        let Definition { name, items: kind, .. } = self.definition;
        if items.kind() == *kind {
            return Ok(());
        }
        let message = format!("the measure {name} compares {kind}, not {}", items.kind());
        Err(Error::invalid_input(message))
    }

    /// An item whose size is below this matches nothing, not even its own copy.
    pub fn least_size(&self) -> Result<u32> {
        Ok(match &self.definition.comparison {
            Comparison::Overlap(measure) => {
                measure.formula.limit(self.threshold)?.least_overlap([0; 2])
            }
            Comparison::Sparse => 1,
            Comparison::Edits(_) | Comparison::Jaro | Comparison::Geometry(_) => 0,
        })
    }

    /// The rule as the searches on vectors take it. `geometry` is the measure's.
    pub fn condition(&self, geometry: Geometry) -> Condition {
        let criterion = geometry.criterion(self.sphere, self.threshold);
        Condition { criterion, period: self.period.clone(), own_radii: self.own_radii.clone() }
    }
}
