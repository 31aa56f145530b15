//! An index of any measure.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use simjoin::{AnyMeasure, NeighborParts, Predicate, Vectors};

use crate::errors::OrRaise;
use crate::items::Items;
use crate::join::Join;
use crate::measures::{from_python, to_python};
use crate::memory::{self, MemoryFile};
use crate::process::{self, OpenEngine};

/// The ids of one query's matches, and any distances.
type Row = (Vec<u32>, Option<Vec<f64>>);

#[pyclass(frozen, module = "simjoin._native")]
pub struct Index {
    pub index: simjoin::Index<AnyMeasure>,
    pub engine: Arc<OpenEngine>,
}

#[pymethods]
impl Index {
    fn join(&self, queries: Option<Bound<'_, Items>>) -> Join {
        let join = queries
            .map_or_else(|| self.index.self_join(), |queries| self.index.join(&queries.get().0));
        Join { join, engine: self.engine.clone() }
    }

    /// The matches of one `point` within `radius`, in the index's own space: their ids, and with a `k` the
    /// distances of those nearest. There are none unless the join is valid and brief.
    fn look_up(&self, point: Vec<f64>, radius: f64, k: Option<usize>) -> PyResult<Option<Row>> {
        process::claim()?;
        let own = self.index.predicate();
        let within = own
            .period()
            .into_iter()
            .fold(own.measure().within(radius), Predicate::<AnyMeasure>::periodic);
        let index = self.index.with_predicate(k.into_iter().fold(within, Predicate::nearest));
        let Ok(query) = Vectors::new(&point, point.len()) else { return Ok(None) };
        let join = index.join(&query.into());
        let task = if k.is_some() { join.distances() } else { join }.neighbors();
        let Ok(Ok(rows)) = task.if_brief() else { return Ok(None) };
        let NeighborParts { ids, distances, .. } = rows.into_parts();
        Ok(Some((ids, distances)))
    }

    fn predicate<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_python(py, self.index.predicate())
    }

    fn with_predicate(&self, predicate: &Bound<'_, PyAny>) -> PyResult<Self> {
        let index = self.index.with_predicate(from_python(predicate)?);
        Ok(Self { index, engine: self.engine.clone() })
    }

    fn with_metadata(&self, metadata: &[u8]) -> PyResult<Self> {
        memory::check_for::<u8>(metadata.len())?;
        Ok(Self { index: self.index.with_metadata(metadata), engine: self.engine.clone() })
    }

    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_python_bytes(py, self.index.metadata())
    }

    fn items(&self) -> Items {
        Items(self.index.items().clone())
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        memory::check_resources()?;
        process::detach(py, || self.index.save(&path))?.or_raise()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        memory::check_resources()?;
        let mut file = MemoryFile::default();
        let written = process::detach(py, || self.index.write_to(&mut file))?;
        file.refusal.map_or_else(|| written.or_raise(), Err)?;
        to_python_bytes(py, &file.bytes)
    }
}

/// `PyBytes::new` panics if Python is out of memory.
fn to_python_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |room| {
        room.copy_from_slice(bytes);
        Ok(())
    })
}
