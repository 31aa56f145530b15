//! The keys of a join.

use pyo3::prelude::*;
use simjoin::Key;

use crate::arrays::Held;
use crate::errors::OrRaise;
use crate::memory;
use crate::texts::Texts;

#[pyclass(frozen, module = "simjoin._native")]
pub struct Keys(pub simjoin::Keys);

impl Keys {
    fn of<K: Key + Send>(
        py: Python<'_>,
        keys: impl ExactSizeIterator<Item = K>,
        missing: &[usize],
    ) -> PyResult<Self> {
        memory::check_resources()?;
        let mut listed = memory::with_room_for(keys.len())?;
        listed.extend(keys.map(Some));
        missing.iter().for_each(|&row| listed[row] = None);
        py.detach(|| simjoin::Keys::new(&listed)).or_raise().map(Self)
    }
}

#[pymethods]
impl Keys {
    /// `values` are of 64 bits. Those at the `missing` rows, which lie among them, play no part.
    #[staticmethod]
    fn integers(values: &Bound<'_, PyAny>, missing: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (py, missing) = (values.py(), Held::<usize>::new(missing)?);
        match Held::<i64>::new(values) {
            Ok(signed) => Self::of(py, signed.as_ref().iter().copied(), missing.as_ref()),
            Err(_) => {
                Self::of(py, Held::<u64>::new(values)?.as_ref().iter().copied(), missing.as_ref())
            }
        }
    }

    #[staticmethod]
    fn texts(py: Python<'_>, texts: &Texts) -> PyResult<Self> {
        Self::of(py, texts.as_ref().iter().map(AsRef::<str>::as_ref), texts.missing())
    }
}
