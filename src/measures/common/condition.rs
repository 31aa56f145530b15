//! A caller's predicate on vectors, apart from its k.

use std::sync::Arc;

use rayon::prelude::*;

use super::criterion::Criterion;
use super::threshold::Bound;
use crate::base::control::Control;
use crate::base::error::{Error, Result};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::lift;
use crate::data::vectors::periodic::PeriodicBox;
use crate::data::vectors::transform::Transform;
use crate::exec::Side;

/// The points that one thread takes at a time for their extent.
const EXTENT_SHARE: u32 = 1 << 12;

#[derive(Clone, Debug)]
pub struct Condition {
    /// If there are own radii, its threshold is the greatest of them.
    pub criterion: Criterion,
    pub period: Option<Arc<[f64]>>,
    /// A radius for each query.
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

#[cfg(test)]
impl From<Criterion> for Condition {
    fn from(criterion: Criterion) -> Self {
        Self { criterion, period: None, own_radii: None }
    }
}

impl Condition {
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
            return Err(Error::invalid_option(message));
        }
        match radii.iter().position(|radius| radius.is_nan() || *radius < 0.0) {
            Some(row) => Err(Error::in_row(
                row,
                format!("the radius {}, and a radius must be 0 or more", radii[row]),
            )),
            None => Ok(()),
        }
    }

    pub fn transform(&self, repeats: Repeats) -> Transform {
        match (self.criterion, &self.period) {
            (Criterion::Arc(sphere, _), _) => {
                Transform::Sphere { latitude_axis: sphere.latitude_axis }
            }
            (Criterion::CosineWithin(_) | Criterion::CosineAtLeast(_), _) => Transform::UnitLength,
            (Criterion::Product(..), _) => Transform::Lifted(Side::Right),
            (criterion @ (Criterion::Within(..) | Criterion::Blurred(..)), Some(lengths))
                if lengths.iter().any(|&length| length > 0.0) =>
            {
                let radius = match repeats {
                    Repeats::Forbidden => Some(criterion.threshold().abs()),
                    Repeats::Merged => Some(0.0),
                    Repeats::Impossible => None,
                };
                Transform::Periodic(Arc::new(PeriodicBox::new(
                    lengths.clone(),
                    criterion.norm(),
                    radius,
                )))
            }
            (Criterion::Within(..) | Criterion::Blurred(..), _) => Transform::Plain,
        }
    }

    /// The box around the points: their coordinates, wrapped into any periodic box, or else their
    /// unit vectors. Under a product, one more axis reaches from 0 to the greatest length.
    pub fn extent(&self, vectors: &Vectors) -> Result<Vec<[f64; 2]>> {
        self.check(vectors.dimensions())?;
        let is_product = matches!(self.criterion, Criterion::Product(..));
        let transform =
            if is_product { Transform::Plain } else { self.transform(Repeats::Impossible) };
        let vectors = vectors.on_host(&Control::default())?.transformed_by(&transform)?;
        let table = vectors.table();
        // Filters see a periodic box folded, which would bring distant blocks together.
        let value = |id, axis| match transform.period() {
            Some(_) => table.given.get(id, axis),
            None => table.get(id, axis),
        };
        let widen = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let of_share = |first: u32| {
            let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; table.dimensions];
            for id in first..table.len.min(first.saturating_add(EXTENT_SHARE)) {
                for (axis, range) in ranges.iter_mut().enumerate() {
                    *range = widen(*range, [value(id, axis); 2]);
                }
            }
            ranges
        };
        let shares = (0..table.len).into_par_iter().step_by(EXTENT_SHARE as usize).map(of_share);
        let merge = |a: Vec<_>, b| a.into_iter().zip(b).map(|(a, b)| widen(a, b)).collect();
        let mut ranges: Vec<[f64; 2]> = shares.reduce_with(merge).unwrap_or_default();
        if is_product {
            let square = |id| self.criterion.value_of_rows(&table, id, &table, id);
            let greatest = (0..table.len).into_par_iter().map(square).reduce_with(f64::max);
            ranges.extend(greatest.map(|square| [0.0, lift::length_at(square)]));
        }
        Ok(ranges)
    }

    /// The criterion for the search of the points where they lie, as `transform` shows them.
    pub fn criterion_under(&self, transform: &Transform) -> Criterion {
        let folding = transform.period().filter(|period| period.has_folds());
        folding.map_or(self.criterion, |period| self.criterion.blurred_in(period))
    }
}
