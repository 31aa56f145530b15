//! Strings from a Python list or an Arrow column, some of which may be missing.

use std::ptr::NonNull;
use std::sync::Arc;

use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

use crate::arrow::{ArrowColumn, visit_bytes};
use crate::memory;

/// Copying so short a string costs less than holding its object, which takes a second visit to let go.
const MOST_COPIED_BYTES: usize = 64;
const FIRST_PAGE_BYTES: usize = 4 << 10;
const MOST_DOUBLINGS: usize = 10;
/// A Python object's header and its place in a list. PyO3 panics if it cannot make either.
const LISTED_OBJECT_BYTES: usize = 96;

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
            memory::grow(&mut self.long, 1)?;
            self.long.push(string.clone().unbind());
            return Ok(Text(text.into()));
        }
        let page = match self.pages.last_mut() {
            Some(page) if page.capacity() - page.len() >= text.len() => page,
            _ => {
                let bytes = FIRST_PAGE_BYTES << self.pages.len().min(MOST_DOUBLINGS);
                self.pages.push_mut(String::from_utf8(memory::with_room_for(bytes)?)?)
            }
        };
        let start = page.len();
        page.push_str(text);
        Ok(Text(page[start..].into()))
    }
}

/// The rows of a [`Texts`].
struct Rows {
    /// A missing row holds the empty text, from which a tokeniser makes the empty set.
    texts: Vec<Text>,
    /// The missing rows, in rising order.
    missing: Vec<usize>,
}

impl Rows {
    fn with_room_for(count: usize) -> PyResult<Self> {
        Ok(Self { texts: memory::with_room_for(count)?, missing: Vec::new() })
    }

    fn push_missing(&mut self) -> PyResult<()> {
        memory::grow(&mut self.missing, 1)?;
        self.missing.push(self.texts.len());
        self.texts.push(Text("".into()));
        Ok(())
    }
}

#[pyclass(frozen, module = "simjoin._native")]
#[derive(Clone)]
pub struct Texts {
    rows: Arc<Rows>,
    _owner: Arc<dyn Send + Sync>,
}

impl Texts {
    /// The missing rows, in rising order.
    pub fn missing(&self) -> &[usize] {
        &self.rows.missing
    }
}

impl AsRef<[Text]> for Texts {
    fn as_ref(&self) -> &[Text] {
        &self.rows.texts
    }
}

#[pymethods]
impl Texts {
    /// `is_missing` judges each item that is neither a `str`, nor `None`, nor a NaN.
    #[staticmethod]
    fn of_list(strings: &Bound<'_, PyList>, is_missing: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (mut rows, mut keeper) = (Rows::with_room_for(strings.len())?, Keeper::default());
        strings.iter().try_for_each(|item| {
            let row = rows.texts.len();
            let Ok(string) = item.cast_exact::<PyString>().or_else(|_| item.cast()) else {
                let is_nan = item.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
                if item.is_none() || is_nan || is_missing.call1((&item,))?.is_truthy()? {
                    return rows.push_missing();
                }
                let kind = item.get_type().name()?;
                return Err(PyTypeError::new_err(format!("item {row} is a {kind}, not a str")));
            };
            let text = string.to_str().map_err(|cause| {
                // Python makes the UTF-8 of a text that is not ASCII only now.
                if cause.is_instance_of::<PyMemoryError>(string.py()) {
                    return cause;
                }
                PyValueError::new_err(format!("item {row} is not valid Unicode: {cause}"))
            })?;
            rows.texts.push(keeper.keep(string, text)?);
            Ok(())
        })?;
        Ok(Self { rows: Arc::new(rows), _owner: Arc::new(keeper) })
    }

    /// Borrows the column's text.
    #[staticmethod]
    fn of_column(py: Python<'_>, column: &ArrowColumn) -> PyResult<Self> {
        let chunks = column.chunks().to_vec();
        let mut rows = Rows::with_room_for(chunks.iter().map(|chunk| chunk.len()).sum())?;
        let mut push = |bytes: Option<&[u8]>| {
            match bytes.map(str::from_utf8) {
                None => rows.push_missing()?,
                Some(Ok(text)) => rows.texts.push(Text(text.into())),
                Some(Err(_)) => {
                    let row = rows.texts.len();
                    return Err(PyValueError::new_err(format!("item {row} is not valid UTF-8")));
                }
            }
            Ok(())
        };
        py.detach(|| chunks.iter().try_for_each(|chunk| visit_bytes(chunk, &mut push)))?;
        Ok(Self { rows: Arc::new(rows), _owner: Arc::new(chunks) })
    }

    fn missing_rows(&self) -> PyResult<&[usize]> {
        memory::check_for::<[u8; LISTED_OBJECT_BYTES]>(self.missing().len())?;
        Ok(self.missing())
    }

    /// A missing row is the empty text here.
    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        // A `str` takes up to four bytes a character, unless it is ASCII.
        let bytes =
            |text: &str| text.len() * if text.is_ascii() { 1 } else { 4 } + LISTED_OBJECT_BYTES;
        memory::check_for::<u8>(self.rows.texts.iter().map(Text::as_ref).map(bytes).sum())?;
        PyList::new(py, self.rows.texts.iter().map(Text::as_ref))
    }

    fn __len__(&self) -> usize {
        self.rows.texts.len()
    }
}
