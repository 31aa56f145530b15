//! Validated inputs of any kind.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use simjoin::{Bits, Sets, Strings, Vectors};

use crate::arrays::Held;
use crate::errors::OrRaise;
use crate::texts::Texts;

pub enum Data {
    Vectors(Vectors<'static>),
    Strings(Strings<'static>),
    Bits(Bits<'static>),
    Sets(Sets<'static>),
}

#[pyclass(frozen, module = "simjoin._native")]
pub struct Items(pub Data);

impl Items {
    fn validate<T: Send>(
        py: Python<'_>,
        kind: fn(T) -> Data,
        make: impl FnOnce() -> simjoin::Result<T> + Send,
    ) -> PyResult<Self> {
        crate::process::claim()?;
        py.detach(make).or_raise().map(|items| Self(kind(items)))
    }
}

/// Calls `$kind::shared` with whichever of the types the array has.
macro_rules! shared {
    ($kind:ident, $values:ident, $width:ident, $($type:ty)*) => {{
        $(if $values.cast::<numpy::PyArray1<$type>>().is_ok() {
            let held = Held::<$type>::new($values)?;
            return Self::validate($values.py(), Data::$kind, || $kind::shared(held, $width));
        })*
        Err(PyTypeError::new_err("the array's type is not supported"))
    }};
}

#[pymethods]
impl Items {
    #[staticmethod]
    fn vectors(values: &Bound<'_, PyAny>, dimensions: usize) -> PyResult<Self> {
        shared!(Vectors, values, dimensions, f32 f64 i8 u8 i16 u16 i32 u32 i64 u64)
    }

    #[staticmethod]
    fn half_vectors(bits: &Bound<'_, PyAny>, dimensions: usize) -> PyResult<Self> {
        let held = Held::<u16>::new(bits)?;
        Self::validate(bits.py(), Data::Vectors, || Vectors::shared_f16_bits(held, dimensions))
    }

    #[staticmethod]
    fn bits(words: &Bound<'_, PyAny>, words_per_row: usize) -> PyResult<Self> {
        shared!(Bits, words, words_per_row, u8 u16 u32 u64)
    }

    #[staticmethod]
    fn strings(py: Python<'_>, texts: &Texts) -> PyResult<Self> {
        // `Strings::shared` has refused more rows than 32 bits can number.
        let missing = texts.missing_rows().into_iter().map(|row| row as u32);
        Self::validate(py, Data::Strings, || Strings::shared(texts.clone())?.with_missing(missing))
    }

    #[staticmethod]
    fn integer_sets(tokens: &Bound<'_, PyAny>, offsets: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, tokens, offsets) =
            (tokens.py(), Held::<u32>::new(tokens)?, Held::<u64>::new(offsets)?);
        Self::validate(py, Data::Sets, || Sets::shared_offsets(tokens, offsets))
    }

    #[staticmethod]
    fn string_sets(tokens: &Texts, offsets: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, offsets) = (offsets.py(), Held::<u64>::new(offsets)?);
        let set = |ends: &[u64]| tokens.as_ref().get(ends[0] as usize..ends[1] as usize);
        let sets: Option<Vec<_>> = offsets.as_ref().windows(2).map(set).collect();
        let sets = sets.filter(|_| !offsets.as_ref().is_empty()).ok_or_else(|| {
            PyValueError::new_err("the offsets need an entry, and must not fall or pass the tokens")
        })?;
        Self::validate(py, Data::Sets, || Sets::from_strings(&sets))
    }

    #[staticmethod]
    fn words(py: Python<'_>, texts: &Texts) -> PyResult<Self> {
        Self::validate(py, Data::Sets, || Sets::words(texts.as_ref()))
    }

    #[staticmethod]
    fn qgrams(py: Python<'_>, texts: &Texts, q: usize) -> PyResult<Self> {
        Self::validate(py, Data::Sets, || Sets::qgrams(texts.as_ref(), q))
    }

    fn tokenize(&self, py: Python<'_>, texts: &Texts) -> PyResult<Self> {
        let Data::Sets(sets) = &self.0 else { return Err(PyTypeError::new_err("not sets")) };
        Self::validate(py, Data::Sets, || sets.tokenize(texts.as_ref()))
    }

    fn string(&self, id: u32) -> Option<&str> {
        if let Data::Strings(strings) = &self.0 { strings.get(id) } else { None }
    }

    /// The dimensions of vectors, or the bits of a bit string.
    fn width(&self) -> usize {
        match &self.0 {
            Data::Vectors(vectors) => vectors.dimensions(),
            Data::Bits(bits) => bits.width(),
            Data::Strings(_) | Data::Sets(_) => 0,
        }
    }

    fn __len__(&self) -> usize {
        match &self.0 {
            Data::Vectors(vectors) => vectors.len(),
            Data::Strings(strings) => strings.len(),
            Data::Bits(bits) => bits.len(),
            Data::Sets(sets) => sets.len(),
        }
    }
}
