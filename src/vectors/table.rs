//! Coordinates as plain slices, in the type that they came in.

use super::half::Half;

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
            $crate::vectors::table::Values::F32($slice) => $body,
            $crate::vectors::table::Values::F64($slice) => $body,
            $crate::vectors::table::Values::F16($slice) => $body,
            $crate::vectors::table::Values::I8($slice) => $body,
            $crate::vectors::table::Values::U8($slice) => $body,
        }
    };
}

pub(super) use with_slice;

/// A number type that f64 holds exactly.
pub trait Exact: Copy + Into<f64> {
    #[inline(always)]
    fn wide(self) -> f64 {
        self.into()
    }
}

impl<T: Copy + Into<f64>> Exact for T {}

#[derive(Clone, Copy)]
pub struct Table<'t> {
    pub values: Values<'t>,
    pub dimensions: usize,
    pub len: u32,
    /// Under cosine, what brings each row to length 1. Filters and indexes see the rows so.
    pub row_scales: Option<&'t [f64]>,
}

impl Table<'_> {
    /// Where a row lies in the values.
    #[inline(always)]
    pub fn span(&self, id: u32) -> std::ops::Range<usize> {
        id as usize * self.dimensions..(id as usize + 1) * self.dimensions
    }

    #[inline(always)]
    pub fn row_scale(&self, id: u32) -> f64 {
        self.row_scales.map_or(1.0, |scales| scales[id as usize])
    }

    /// A coordinate as filters and indexes see it.
    #[inline(always)]
    pub fn get(&self, id: u32, axis: usize) -> f64 {
        let at = self.span(id).start + axis;
        with_slice!(self.values, values => values[at].wide()) * self.row_scale(id)
    }

    /// Whether a copy in f32 would be larger than the values.
    pub fn is_narrow(&self) -> bool {
        !matches!(self.values, Values::F32(_) | Values::F64(_))
    }
}
