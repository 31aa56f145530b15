//! How filters and indexes see vectors whose measure is no plain norm.

use std::sync::Arc;

use super::lift::{Lifted, lifted_dimensions};
use super::norm::Norm;
use super::periodic::PeriodicBox;
use super::sphere;
use super::table::Table;
use super::values::{Exact, Given, Values, with_slice};
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::exec::Side;

/// If a row's largest value is at least this, the product of two squared lengths cannot underflow.
const LEAST_COSINE_VALUE: f64 = 1e-60;

#[derive(Clone, Debug, PartialEq)]
pub enum Transform {
    Plain,
    UnitLength,
    /// For the inner product, which lifts its two sides differently.
    Lifted(Side),
    Sphere {
        latitude_axis: usize,
    },
    Periodic(Arc<PeriodicBox>),
}

impl Transform {
    /// What the left side gets where the right gets this.
    pub fn of_queries(&self) -> Self {
        if let Self::Lifted(_) = self { Self::Lifted(Side::Left) } else { self.clone() }
    }

    pub fn period(&self) -> Option<&PeriodicBox> {
        if let Self::Periodic(period) = self { Some(period) } else { None }
    }
}

/// What a transform has made of one input.
pub struct Transformed {
    pub transform: Transform,
    row_scales: Option<Vec<f64>>,
    row_squares: Option<Vec<f64>>,
    /// In place of the input's values for the definition, and for the filters.
    wrapped: Option<Vec<f64>>,
    seen: Option<Vec<f64>>,
    lifted: Option<Lifted>,
}

impl Transformed {
    pub fn new(transform: &Transform, plain: Table) -> Result<Self> {
        let mut transformed = Self {
            transform: transform.clone(),
            row_scales: None,
            row_squares: None,
            wrapped: None,
            seen: None,
            lifted: None,
        };
        let squares =
            || column::generate(plain.len as usize, |id| sum_of_row(&plain, Norm::Euclidean, id));
        match transform {
            Transform::Plain => {}
            Transform::UnitLength => {
                let squares = squares()?;
                transformed.row_scales = Some(inverse_lengths(&plain, &squares)?);
                transformed.row_squares = Some(squares);
            }
            Transform::Lifted(side) => {
                transformed.lifted = Some(Lifted::new(&plain, &squares()?, *side)?)
            }
            Transform::Sphere { latitude_axis } => {
                transformed.seen =
                    Some(sphere::unit_vectors(&plain.given, plain.len, *latitude_axis)?);
            }
            Transform::Periodic(period) => {
                transformed.wrapped = period.wrapped(&plain.given, plain.len)?;
                transformed.seen = period.folded(&transformed.table(plain).given, plain.len)?;
            }
        }
        Ok(transformed)
    }

    pub fn table<'t>(&'t self, plain: Table<'t>) -> Table<'t> {
        let values = self.wrapped.as_deref().map_or(plain.values, Values::F64);
        let lifted = self.lifted.as_ref().map(|it| Values::F32(&it.values));
        let seen = self.seen.as_deref().map(Values::F64).or(lifted);
        Table {
            values: seen.unwrap_or(values),
            dimensions: match self.transform {
                Transform::Sphere { .. } => 3,
                Transform::Lifted(_) => lifted_dimensions(plain.dimensions),
                Transform::Plain | Transform::UnitLength | Transform::Periodic(_) => {
                    plain.dimensions
                }
            },
            row_divisors: self.lifted.as_ref().map(|it| &it.divisors[..]),
            row_scales: self.row_scales.as_deref(),
            row_squares: self.row_squares.as_deref(),
            is_derived: self.row_scales.is_some() || seen.is_some(),
            given: Given { values, ..plain.given },
            period: self.transform.period(),
            ..plain
        }
    }
}

fn sum_of_row(table: &Table, norm: Norm, id: usize) -> f64 {
    with_slice!(table.values, values => {
        values[table.span(id as u32)].iter().fold(0.0, |sum, value| norm.add_wide(sum, value.wide()))
    })
}

fn inverse_lengths(table: &Table, squares: &[f64]) -> Result<Vec<f64>> {
    let largest_of = |id: usize| sum_of_row(table, Norm::Chebyshev, id);
    let scales = column::generate(squares.len(), |id| 1.0 / squares[id].sqrt())?;
    // A row is at most 10⁴ times as long as its largest value, so few rows need a second look.
    let is_too_small =
        |&id: &usize| scales[id] > 1e-5 / LEAST_COSINE_VALUE && largest_of(id) < LEAST_COSINE_VALUE;
    match (0..scales.len()).find(is_too_small) {
        None => Ok(scales),
        Some(row) if largest_of(row) == 0.0 => {
            Err(Error::in_row(row, "only zeros, and has no direction for a cosine"))
        }
        Some(row) => Err(Error::in_row(
            row,
            "only values below 1e-60, which are too small for a cosine; scale the row up",
        )),
    }
}
