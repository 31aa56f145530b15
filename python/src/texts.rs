//! Strings from a Python list or an Arrow array.

use std::collections::TryReserveError;
use std::ptr::NonNull;
use std::sync::Arc;

use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::arrays::Held;

/// Copying so short a string costs less than holding its object, which takes a second visit to let go.
const MOST_COPIED_BYTES: usize = 64;
const FIRST_PAGE_BYTES: usize = 4 << 10;
const MOST_DOUBLINGS: usize = 10;

/// One string of a [`Texts`]. It is not `Clone`, so it cannot outlive them.
pub struct Text(NonNull<str>);

// SAFETY: it stands for a `&str`.
unsafe impl Send for Text {}
// SAFETY: as above.
unsafe impl Sync for Text {}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        // SAFETY: the `Texts` that lent it holds the bytes that it points to, and never changes them.
        unsafe { self.0.as_ref() }
    }
}

/// Owns the text of Python's strings.
#[derive(Default)]
struct Keeper {
    /// None of them outgrows its capacity, so their text never moves.
    pages: Vec<String>,
    /// A `str` keeps its UTF-8 for as long as it lives.
    long: Vec<Py<PyString>>,
}

impl Keeper {
    /// `text` is that of `string`.
    fn keep(&mut self, string: &Bound<'_, PyString>, text: &str) -> PyResult<Text> {
        if text.len() > MOST_COPIED_BYTES {
            self.long.push(string.clone().unbind());
            return Ok(Text(text.into()));
        }
        let page = match self.pages.last_mut() {
            Some(page) if page.capacity() - page.len() >= text.len() => page,
            _ => {
                let mut page = String::new();
                page.try_reserve_exact(FIRST_PAGE_BYTES << self.pages.len().min(MOST_DOUBLINGS))
                    .map_err(out_of_memory)?;
                self.pages.push_mut(page)
            }
        };
        let start = page.len();
        page.push_str(text);
        Ok(Text(page[start..].into()))
    }
}

fn out_of_memory(_: TryReserveError) -> PyErr {
    PyMemoryError::new_err("the host has no memory left for these strings")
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
    #[staticmethod]
    fn of_list(strings: &Bound<'_, PyList>) -> PyResult<Self> {
        let (mut rows, mut keeper) = (Vec::new(), Keeper::default());
        rows.try_reserve_exact(strings.len()).map_err(out_of_memory)?;
        strings.iter().try_for_each(|item| {
            let row = rows.len();
            let string = match item.cast_exact::<PyString>().or_else(|_| item.cast()) {
                Ok(string) => string,
                Err(_) => {
                    let kind = item.get_type().name()?;
                    return Err(PyTypeError::new_err(format!("item {row} is a {kind}, not a str")));
                }
            };
            let text = string.to_str().map_err(|cause| {
                PyValueError::new_err(format!("item {row} is not valid Unicode: {cause}"))
            })?;
            rows.push(keeper.keep(string, text)?);
            Ok(())
        })?;
        Ok(Self { rows: Arc::new(rows), _owner: Arc::new(keeper) })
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
