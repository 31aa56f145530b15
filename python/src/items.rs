//! Validated inputs of any kind.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use simjoin::{AnyItems, Bits, Sets, SparseVectors, Strings, TextForm, Vectors};

use crate::arrays::Held;
use crate::errors::OrRaise;
use crate::memory;
use crate::texts::{Text, Texts};

#[pyclass(frozen, module = "simjoin._native")]
pub struct Items(pub AnyItems<'static>);

impl Items {
    fn validate<T: Into<AnyItems<'static>> + Send>(
        py: Python<'_>,
        make: impl FnOnce() -> simjoin::Result<T> + Send,
    ) -> PyResult<Self> {
        memory::check_resources()?;
        py.detach(make).or_raise().map(|items| Self(items.into()))
    }
}

/// The fields of the package's `TextOptions`.
#[derive(FromPyObject)]
struct TextOptions {
    strip_punctuation: bool,
    sort_tokens: bool,
}

impl TextOptions {
    fn form(&self) -> TextForm {
        let form = TextForm::new();
        let form = if self.strip_punctuation { form.strip_punctuation() } else { form };
        if self.sort_tokens { form.sort_tokens() } else { form }
    }
}

/// Calls `$kind::shared` with whichever of the types the array has.
macro_rules! shared {
    ($kind:ident, $values:ident, $width:ident, $($type:ty)*) => {{
        $(if $values.cast::<numpy::PyArray1<$type>>().is_ok() {
            let held = Held::<$type>::new($values)?;
            return Self::validate($values.py(), || $kind::shared(held, $width));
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
        Self::validate(bits.py(), || Vectors::shared_f16_bits(held, dimensions))
    }

    #[staticmethod]
    fn bits(words: &Bound<'_, PyAny>, words_per_row: usize) -> PyResult<Self> {
        shared!(Bits, words, words_per_row, u8 u16 u32 u64)
    }

    #[staticmethod]
    fn strings(py: Python<'_>, texts: &Texts, options: TextOptions) -> PyResult<Self> {
        // `Strings::shared` has refused more rows than 32 bits can number.
        let missing = texts.missing().iter().map(|&row| row as u32);
        Self::validate(py, || {
            Strings::shared(texts.clone())?.with_missing(missing)?.in_form(options.form())
        })
    }

    #[staticmethod]
    fn integer_sets(tokens: &Bound<'_, PyAny>, offsets: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, tokens, offsets) =
            (tokens.py(), Held::<u32>::new(tokens)?, Held::<u64>::new(offsets)?);
        Self::validate(py, || Sets::shared_offsets(tokens, offsets))
    }

    #[staticmethod]
    fn string_sets(tokens: &Texts, offsets: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, offsets) = (offsets.py(), Held::<u64>::new(offsets)?);
        let set = |ends: &[u64]| tokens.as_ref().get(ends[0] as usize..ends[1] as usize);
        // Collecting options cannot reserve ahead, so the list may double past its length.
        memory::check_for::<&[Text]>(2 * offsets.as_ref().len())?;
        let sets: Option<Vec<_>> = offsets.as_ref().windows(2).map(set).collect();
        let sets = sets.filter(|_| !offsets.as_ref().is_empty()).ok_or_else(|| {
            PyValueError::new_err("the offsets need an entry, and must not fall or pass the tokens")
        })?;
        Self::validate(py, || Sets::from_strings(&sets))
    }

    #[staticmethod]
    fn words(py: Python<'_>, texts: &Texts, options: TextOptions) -> PyResult<Self> {
        Self::validate(py, || Sets::words_in_form(texts.as_ref(), options.form()))
    }

    #[staticmethod]
    fn qgrams(py: Python<'_>, texts: &Texts, q: usize, options: TextOptions) -> PyResult<Self> {
        Self::validate(py, || Sets::qgrams_in_form(texts.as_ref(), q, options.form()))
    }

    #[staticmethod]
    fn sparse(
        offsets: &Bound<'_, PyAny>,
        columns: &Bound<'_, PyAny>,
        weights: &Bound<'_, PyAny>,
        dimensions: usize,
    ) -> PyResult<Self> {
        let (py, offsets, columns) =
            (offsets.py(), Held::<u64>::new(offsets)?, Held::<u32>::new(columns)?);
        let (offsets, columns) = (offsets.as_ref(), columns.as_ref());
        if let Ok(weights) = Held::<f32>::new(weights) {
            return Self::validate(py, || {
                SparseVectors::from_csr(offsets, columns, weights.as_ref(), dimensions)
            });
        }
        let weights = Held::<f64>::new(weights)?;
        Self::validate(py, || {
            SparseVectors::from_csr(offsets, columns, weights.as_ref(), dimensions)
        })
    }

    fn tfidf(&self, py: Python<'_>) -> PyResult<Self> {
        let AnyItems::Sets(sets) = &self.0 else { return Err(PyTypeError::new_err("not sets")) };
        Self::validate(py, || SparseVectors::tfidf(sets))
    }

    fn tokenize(&self, py: Python<'_>, texts: &Texts) -> PyResult<Self> {
        match &self.0 {
            AnyItems::Sets(sets) => Self::validate(py, || sets.tokenize(texts.as_ref())),
            AnyItems::SparseVectors(vectors) => {
                Self::validate(py, || vectors.tokenize(texts.as_ref()))
            }
            _ => Err(PyTypeError::new_err("these items have no tokens")),
        }
    }

    fn string(&self, id: u32) -> Option<&str> {
        if let AnyItems::Strings(strings) = &self.0 { strings.get(id) } else { None }
    }

    /// The dimensions of vectors, or the bits of a bit string.
    fn width(&self) -> usize {
        match &self.0 {
            AnyItems::Vectors(vectors) => vectors.dimensions(),
            AnyItems::SparseVectors(vectors) => vectors.dimensions(),
            AnyItems::Bits(bits) => bits.width(),
            _ => 0,
        }
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}
