//! The rows of an input as filters and indexes see them.

use super::periodic::PeriodicBox;
use super::values::{Exact, Given, Values, with_slice};
use crate::base::column;
use crate::exec::{Queries, Shifts};

/// The rows as filters and indexes see them.
#[derive(Clone, Copy)]
pub struct Table<'t> {
    pub values: Values<'t>,
    pub dimensions: usize,
    pub len: u32,
    /// Under cosine, what brings each row to length 1.
    pub row_scales: Option<&'t [f64]>,
    /// Under cosine, each row's sum of squares, as the definition has it.
    pub row_squares: Option<&'t [f64]>,
    /// Under the inner product, what each row was divided by as it was [lifted](super::lift).
    pub row_divisors: Option<&'t [f64]>,
    /// If its rows are images of the input's in a periodic box: the id and the shift of each.
    pub shifts: Option<&'t Shifts>,
    /// Whether these are other values than the definition reads.
    pub is_derived: bool,
    pub given: Given<'t>,
    /// The box that the given rows lie in.
    pub period: Option<&'t PeriodicBox>,
}

impl<'t> Table<'t> {
    pub fn plain(values: Values<'t>, dimensions: usize, len: u32) -> Self {
        let given = Given { values, dimensions };
        Self {
            values,
            dimensions,
            len,
            row_scales: None,
            row_squares: None,
            row_divisors: None,
            shifts: None,
            is_derived: false,
            given,
            period: None,
        }
    }

    /// The table whose rows are those that the blocks of `queries` list.
    pub fn of_queries(self, queries: &'t Queries) -> Self {
        match queries {
            Queries::Shifted(shifts) => Self { shifts: Some(shifts), is_derived: true, ..self },
            Queries::RightSide(_) | Queries::Rows(_) => self,
        }
    }

    /// The input's id for a row of this table.
    #[inline(always)]
    pub fn id_of(&self, row: u32) -> u32 {
        self.shifts.map_or(row, |shifts| shifts.id(row))
    }

    /// What is added to each axis of a row.
    #[inline(always)]
    pub fn shift_of(&self, row: u32) -> Option<&'t [f64]> {
        self.shifts.map(|shifts| shifts.shift(row))
    }

    /// Where a row lies in the values.
    #[inline(always)]
    pub fn span(&self, row: u32) -> std::ops::Range<usize> {
        let id = self.id_of(row) as usize;
        id * self.dimensions..(id + 1) * self.dimensions
    }

    #[inline(always)]
    pub fn row_scale(&self, id: u32) -> f64 {
        self.row_scales.map_or(1.0, |scales| scales[id as usize])
    }

    #[inline(always)]
    pub fn get(&self, id: u32, axis: usize) -> f64 {
        let at = self.span(id).start + axis;
        let value = with_slice!(self.values, values => values[at].wide()) * self.row_scale(id);
        self.shift_of(id).map_or(value, |shift| value + shift[axis])
    }

    /// Starts loading a row.
    #[inline(always)]
    pub fn prefetch(&self, id: u32) {
        with_slice!(self.values, values => column::prefetch(values.as_ptr().wrapping_add(self.span(id).start)));
    }

    /// As [`get`](Self::get) on each axis.
    #[inline(always)]
    pub fn read(&self, id: u32, point: &mut [f64]) {
        let scale = self.row_scale(id);
        with_slice!(self.values, values => {
            point.iter_mut().zip(&values[self.span(id)]).for_each(|(to, value)| *to = value.wide() * scale);
        });
        point
            .iter_mut()
            .zip(self.shift_of(id).unwrap_or_default())
            .for_each(|(value, shift)| *value += shift);
    }

    /// The same for as many rows as fit `points`.
    pub fn read_from(&self, first_id: u32, points: &mut [f64]) {
        if self.row_scales.is_some() || self.shifts.is_some() {
            let rows = points.chunks_exact_mut(self.dimensions).zip(first_id..);
            return rows.for_each(|(point, id)| self.read(id, point));
        }
        with_slice!(self.values, values => {
            let values = &values[self.span(first_id).start..];
            points.iter_mut().zip(values).for_each(|(to, value)| *to = value.wide());
        });
    }

    /// Whether a copy in f32 would be larger than the values.
    pub fn is_narrow(&self) -> bool {
        !matches!(self.values, Values::F32(_) | Values::F64(_))
    }
}
