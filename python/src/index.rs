//! An index of any measure.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use simjoin::AnyMeasure;

use crate::errors::OrRaise;
use crate::items::Items;
use crate::join::Join;
use crate::measures::{from_python, to_python};

#[pyclass(frozen, module = "simjoin._native")]
pub struct Index(pub simjoin::Index<AnyMeasure>);

#[pymethods]
impl Index {
    fn join(&self, queries: Option<Bound<'_, Items>>) -> Join {
        Join(queries.map_or_else(|| self.0.self_join(), |queries| self.0.join(&queries.get().0)))
    }

    fn predicate<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_python(py, self.0.predicate())
    }

    fn with_predicate(&self, predicate: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(self.0.with_predicate(from_python(predicate)?)))
    }

    fn with_metadata(&self, metadata: &[u8]) -> Self {
        Self(self.0.with_metadata(metadata))
    }

    fn metadata(&self) -> &[u8] {
        self.0.metadata()
    }

    fn items(&self) -> Items {
        Items(self.0.items().clone())
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        crate::process::claim()?;
        py.detach(|| self.0.save(&path)).or_raise()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut file = Vec::new();
        crate::process::claim()?;
        py.detach(|| self.0.write_to(&mut file)).or_raise()?;
        Ok(PyBytes::new(py, &file))
    }
}
