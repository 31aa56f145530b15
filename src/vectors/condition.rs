//! A caller's predicate on vectors, apart from its k.

use std::sync::Arc;

use super::metric::Criterion;
use super::periodic::PeriodicBox;
use super::view::Lens;
use crate::base::error::{Error, ErrorKind, Result};
use crate::candidates::Bound;

#[derive(Clone, Debug)]
pub struct Condition {
    /// With the greatest of any own radii.
    pub criterion: Criterion,
    pub period: Option<Arc<[f64]>>,
    /// One for each query.
    pub own_radii: Option<Arc<[f64]>>,
}

/// What a search can do about a point that it meets under two images of a periodic box.
#[derive(Clone, Copy)]
pub enum Repeats {
    /// Nothing, so an imaged axis has to be long.
    Forbidden,
    /// The nearest are merged by id.
    Merged,
    /// It takes no images at all.
    Impossible,
}

impl From<Criterion> for Condition {
    fn from(criterion: Criterion) -> Self {
        Self { criterion, period: None, own_radii: None }
    }
}

impl Condition {
    pub fn for_each(self, radii: Arc<[f64]>) -> Self {
        let criterion = self.criterion.at_rank(radii.iter().copied().fold(0.0, f64::max));
        Self { criterion, own_radii: Some(radii), ..self }
    }

    pub fn bound(&self) -> Bound {
        Bound {
            threshold: self.criterion.threshold(),
            sign: self.criterion.sign(),
            is_ratio: false,
        }
    }

    pub fn check(&self, dimensions: usize) -> Result<()> {
        self.criterion.check()?;
        self.period.iter().try_for_each(|lengths| PeriodicBox::check(lengths, dimensions))
    }

    pub fn check_queries(&self, queries: usize) -> Result<()> {
        let Some(radii) = &self.own_radii else { return Ok(()) };
        if radii.len() != queries {
            let message = format!("there are {} radii for {queries} queries", radii.len());
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        match radii.iter().position(|radius| radius.is_nan() || *radius < 0.0) {
            Some(row) => Err(Error::in_row(
                row,
                format!("the radius {}, and a radius must be 0 or more", radii[row]),
            )),
            None => Ok(()),
        }
    }

    pub fn lens(&self, repeats: Repeats) -> Lens {
        match (self.criterion, &self.period) {
            (Criterion::Arc(sphere, _), _) => Lens::Sphere { latitude_axis: sphere.latitude_axis },
            (Criterion::CosineWithin(_) | Criterion::CosineAtLeast(_), _) => Lens::UnitLength,
            (criterion, Some(lengths)) if lengths.iter().any(|&length| length > 0.0) => {
                let radius = match repeats {
                    Repeats::Forbidden => Some(criterion.threshold().abs()),
                    Repeats::Merged => Some(0.0),
                    Repeats::Impossible => None,
                };
                Lens::Periodic(Arc::new(PeriodicBox::new(
                    lengths.clone(),
                    criterion.norm(),
                    radius,
                )))
            }
            _ => Lens::Plain,
        }
    }

    /// For the search of the points where they lie, as `lens` shows them.
    pub fn criterion_under(&self, lens: &Lens) -> Criterion {
        let folding = lens.period().filter(|period| period.has_folds());
        folding.map_or(self.criterion, |period| period.blurring(self.criterion))
    }
}
