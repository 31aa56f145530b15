//! Coordinates as plain slices, in the type that they came in.

use super::half::Half;
use crate::base::column;
use crate::base::error::{Error, Result};

#[derive(Clone, Copy)]
pub enum Values<'t> {
    F32(&'t [f32]),
    F64(&'t [f64]),
    F16(&'t [Half]),
    I8(&'t [i8]),
    U8(&'t [u8]),
}

/// Evaluates `$body` with `$slice` as the slice inside `$values`, whichever type that has.
macro_rules! with_slice {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            $crate::data::vectors::values::Values::F32($slice) => $body,
            $crate::data::vectors::values::Values::F64($slice) => $body,
            $crate::data::vectors::values::Values::F16($slice) => $body,
            $crate::data::vectors::values::Values::I8($slice) => $body,
            $crate::data::vectors::values::Values::U8($slice) => $body,
        }
    };
}

pub(crate) use with_slice;

/// A number type that f64 holds exactly.
pub trait Exact: Copy + Into<f64> {
    #[inline(always)]
    fn wide(self) -> f64 {
        self.into()
    }
}

impl<T: Copy + Into<f64>> Exact for T {}

impl<'t> Values<'t> {
    pub fn bytes(self) -> &'t [u8] {
        with_slice!(self, values => bytemuck::cast_slice(values))
    }
}

/// The rows that a measure's definition reads.
#[derive(Clone, Copy)]
pub struct Given<'t> {
    pub values: Values<'t>,
    pub dimensions: usize,
}

impl Given<'_> {
    /// Where a row lies in the values.
    #[inline(always)]
    pub fn span(&self, id: u32) -> std::ops::Range<usize> {
        id as usize * self.dimensions..(id as usize + 1) * self.dimensions
    }

    #[inline(always)]
    pub fn get(&self, id: u32, axis: usize) -> f64 {
        with_slice!(self.values, values => values[id as usize * self.dimensions + axis].wide())
    }

    /// Starts loading rows; of a long one, enough for the processor to go on by itself.
    #[inline(always)]
    pub fn prefetch(&self, ids: &[u32]) {
        let (start, row_bytes) = with_slice!(self.values, values => {
            (values.as_ptr().cast::<u8>(), self.dimensions * size_of_val(&values[0]))
        });
        for line in (0..row_bytes.min(256)).step_by(64) {
            let line_of = |&id: &u32| start.wrapping_add(id as usize * row_bytes + line);
            ids.iter().map(line_of).for_each(column::prefetch);
        }
    }

    /// A copy of `len` rows, in which `change` has seen each value and its axis.
    pub fn mapped(&self, len: u32, change: impl Fn(f64, usize) -> f64 + Sync) -> Result<Vec<f64>> {
        column::generate(len as usize * self.dimensions, |at| {
            change(with_slice!(self.values, values => values[at].wide()), at % self.dimensions)
        })
    }
}

pub fn check_dimensions(dimensions: usize) -> Result<()> {
    // With more, the filter's margin would overflow f32.
    if (1..=100_000_000).contains(&dimensions) {
        return Ok(());
    }
    Err(Error::invalid_input(format!("vectors need from 1 to 10^8 dimensions, not {dimensions}")))
}
