//! How filters and indexes see vectors whose measure is no plain norm.

use std::sync::Arc;

use super::metric::Norm;
use super::periodic::PeriodicBox;
use super::sphere;
use super::table::{Exact, Given, Table, Values, with_slice};
use crate::base::column;
use crate::base::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Lens {
    Plain,
    UnitLength,
    Sphere { latitude_axis: usize },
    Periodic(Arc<PeriodicBox>),
}

impl Lens {
    pub fn period(&self) -> Option<&PeriodicBox> {
        if let Self::Periodic(period) = self { Some(period) } else { None }
    }
}

/// What a lens has made of one input.
pub struct View {
    pub lens: Lens,
    row_scales: Option<Vec<f64>>,
    /// In place of the input's values for the definition, and for the filters.
    wrapped: Option<Vec<f64>>,
    seen: Option<Vec<f64>>,
}

impl View {
    pub fn new(lens: &Lens, plain: Table) -> Result<Self> {
        let mut view = Self { lens: lens.clone(), row_scales: None, wrapped: None, seen: None };
        match lens {
            Lens::Plain => {}
            Lens::UnitLength => view.row_scales = Some(inverse_lengths(&plain)?),
            Lens::Sphere { latitude_axis } => {
                view.seen = Some(sphere::unit_vectors(&plain.given, plain.len, *latitude_axis)?);
            }
            Lens::Periodic(period) => {
                view.wrapped = period.wrapped(&plain.given, plain.len)?;
                view.seen = period.folded(&view.table(plain).given, plain.len)?;
            }
        }
        Ok(view)
    }

    pub fn table<'t>(&'t self, plain: Table<'t>) -> Table<'t> {
        let values = self.wrapped.as_deref().map_or(plain.values, Values::F64);
        Table {
            values: self.seen.as_deref().map_or(values, Values::F64),
            dimensions: if matches!(self.lens, Lens::Sphere { .. }) { 3 } else { plain.dimensions },
            row_scales: self.row_scales.as_deref(),
            is_derived: self.row_scales.is_some() || self.seen.is_some(),
            given: Given { values, period: self.lens.period(), ..plain.given },
            ..plain
        }
    }
}

fn inverse_lengths(table: &Table) -> Result<Vec<f64>> {
    let scales = column::generate(table.len as usize, |id| {
        let span = table.span(id as u32);
        let length = with_slice!(table.values, values => Norm::Euclidean.of(values[span].iter().map(|value| value.wide())));
        1.0 / length
    })?;
    match scales.iter().position(|scale| scale.is_infinite()) {
        Some(row) => Err(Error::in_row(row, "only zeros, and has no direction for a cosine")),
        None => Ok(scales),
    }
}
