//! Strings that stay where Python or Arrow has them.

use std::ptr::NonNull;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::arrays::Held;

/// One string of a [`Texts`]. It is not `Clone`, so it cannot outlive them.
pub struct Text(NonNull<str>);

// SAFETY: it stands for a `&str`.
unsafe impl Send for Text {}
// SAFETY: as above.
unsafe impl Sync for Text {}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        // SAFETY: the `Texts` that lent it holds the immutable object that it points into.
        unsafe { self.0.as_ref() }
    }
}

#[pyclass(frozen, module = "simjoin._native")]
#[derive(Clone)]
pub struct Texts {
    rows: Arc<Vec<Text>>,
    _owner: Arc<dyn Send + Sync>,
}

impl AsRef<[Text]> for Texts {
    fn as_ref(&self) -> &[Text] {
        &self.rows
    }
}

#[pymethods]
impl Texts {
    /// A `str` keeps its UTF-8 for as long as it lives, and a tuple keeps its items.
    #[staticmethod]
    fn of_tuple(strings: Bound<'_, PyTuple>) -> PyResult<Self> {
        let mut rows = Vec::with_capacity(strings.len());
        for (row, item) in strings.iter_borrowed().enumerate() {
            let Ok(string) = item.cast::<PyString>() else {
                let kind = item.get_type().name()?;
                return Err(PyTypeError::new_err(format!("item {row} is a {kind}, not a str")));
            };
            let text = string.to_str().map_err(|cause| {
                PyValueError::new_err(format!("item {row} is not valid Unicode: {cause}"))
            })?;
            rows.push(Text(text.into()));
        }
        Ok(Self { rows: Arc::new(rows), _owner: Arc::new(strings.unbind()) })
    }

    /// Each chunk is its 64-bit offsets and its bytes.
    #[staticmethod]
    fn of_chunks(
        py: Python<'_>,
        chunks: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    ) -> PyResult<Self> {
        let (mut rows, mut buffers) = (Vec::new(), Vec::new());
        for (offsets, bytes) in &chunks {
            let (offsets, bytes) = (Held::<i64>::new(offsets)?, Held::<u8>::new(bytes)?);
            py.detach(|| cut(offsets.as_ref(), bytes.as_ref(), &mut rows)).ok_or_else(|| {
                PyValueError::new_err("the Arrow array has bad offsets, or is not valid UTF-8")
            })?;
            buffers.push(bytes);
        }
        Ok(Self { rows: Arc::new(rows), _owner: Arc::new(buffers) })
    }
}

fn cut(offsets: &[i64], bytes: &[u8], rows: &mut Vec<Text>) -> Option<()> {
    let (first, last) = (*offsets.first()?, *offsets.last()?);
    let all = str::from_utf8(bytes.get(first.try_into().ok()?..last.try_into().ok()?)?).ok()?;
    let place = |offset: i64| usize::try_from(offset.checked_sub(first)?).ok();
    rows.reserve(offsets.len() - 1);
    for ends in offsets.windows(2) {
        rows.push(Text(all.get(place(ends[0])?..place(ends[1])?)?.into()));
    }
    Some(())
}
