//! An index of any measure.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::OrRaise;
use crate::items::Items;
use crate::join::Join;
use crate::measures::{Description, Exposed};

pub trait AnyIndex: Send + Sync {
    fn join(&self, queries: Option<&Items>) -> PyResult<Join>;
    fn with_predicate(&self, predicate: &Description) -> Index;
    fn with_metadata(&self, metadata: &[u8]) -> Index;
    fn metadata(&self) -> &[u8];
    fn items(&self) -> Items;
    fn save(&self, path: &Path) -> simjoin::Result<()>;
    fn write_to(&self, out: &mut Vec<u8>) -> simjoin::Result<()>;
}

impl<M: Exposed> AnyIndex for simjoin::Index<M> {
    fn join(&self, queries: Option<&Items>) -> PyResult<Join> {
        Ok(Join(match queries {
            Some(queries) => self.join(M::unwrap(queries)?),
            None => self.self_join(),
        }))
    }

    fn with_predicate(&self, predicate: &Description) -> Index {
        Index::new(self.with_predicate(predicate.predicate()))
    }

    fn with_metadata(&self, metadata: &[u8]) -> Index {
        Index::new(self.with_metadata(metadata))
    }

    fn metadata(&self) -> &[u8] {
        self.metadata()
    }

    fn items(&self) -> Items {
        M::wrap(self.items().clone())
    }

    fn save(&self, path: &Path) -> simjoin::Result<()> {
        self.save(path)
    }

    fn write_to(&self, out: &mut Vec<u8>) -> simjoin::Result<()> {
        self.write_to(out)
    }
}

#[pyclass(frozen, module = "simjoin._native")]
pub struct Index(Box<dyn AnyIndex>);

impl Index {
    pub fn new<M: Exposed>(index: simjoin::Index<M>) -> Self {
        Self(Box::new(index))
    }
}

#[pymethods]
impl Index {
    fn join(&self, queries: Option<Bound<'_, Items>>) -> PyResult<Join> {
        self.0.join(queries.as_ref().map(Bound::get))
    }

    fn with_predicate(&self, predicate: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(self.0.with_predicate(&Description::of(predicate)?))
    }

    fn with_metadata(&self, metadata: &[u8]) -> Self {
        self.0.with_metadata(metadata)
    }

    fn metadata(&self) -> &[u8] {
        self.0.metadata()
    }

    fn items(&self) -> Items {
        self.0.items()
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
