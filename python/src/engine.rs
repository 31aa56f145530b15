//! The engine, and the adapters that it can open.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use simjoin::{Device, PowerPreference};

use crate::arrays::Held;
use crate::atoms::Atoms;
use crate::errors::{OrRaise, no_thread};
use crate::index::Index;
use crate::items::Items;
use crate::join::Join;
use crate::measures::from_python;
use crate::outputs::Output;
use crate::process::{self, Busy, OpenEngine};
use crate::{memory, watch};

/// The standard library's default, which rayon's threads have.
const WORKER_STACK_BYTES: usize = 2 << 20;

#[pyclass(frozen, module = "simjoin._native")]
pub struct Engine(Arc<OpenEngine>);

/// The fields of the package's `Options`.
#[derive(FromPyObject)]
struct Options {
    device: String,
    low_power: bool,
    device_budget: Option<u64>,
    host_limit: Option<u64>,
    optional_features: bool,
    webgpu_limits: bool,
    kernel_cache: Option<PathBuf>,
    threads: Option<usize>,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, options: Options) -> PyResult<Self> {
        process::claim()?;
        let mut builder = simjoin::Engine::builder()
            .device(options.device.parse::<Device>().or_raise()?)
            .optional_features(options.optional_features)
            .webgpu_limits(options.webgpu_limits);
        if options.low_power {
            builder = builder.power_preference(PowerPreference::LowPower);
        }
        if let Some(bytes) = options.device_budget {
            builder = builder.device_budget(bytes);
        }
        if let Some(bytes) = options.host_limit {
            builder = builder.host_limit(bytes);
        }
        if let Some(folder) = options.kernel_cache {
            builder = builder.kernel_cache(folder);
        }
        let start_pool = |threads| {
            memory::check_for::<[u8; WORKER_STACK_BYTES]>(threads)?;
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(no_thread)
        };
        let pool = options.threads.map(start_pool).transpose()?;
        // All of an engine's work passes through here, that on the library's own threads too.
        builder = builder.thread_pool(move |work| {
            let _busy = Busy::begin();
            match &pool {
                Some(pool) => pool.install(work),
                None => work(),
            }
        });
        process::detach(py, || builder.build())?.or_raise().map(OpenEngine::register).map(Self)
    }

    fn join(
        &self,
        left: Option<Bound<'_, Items>>,
        right: &Items,
        predicate: &Bound<'_, PyAny>,
    ) -> PyResult<Join> {
        let predicate = from_python(predicate)?;
        let join = match left {
            Some(left) => self.0.join(&left.get().0, &right.0, predicate),
            None => self.0.self_join(&right.0, predicate),
        };
        Ok(Join { join, engine: self.0.clone() })
    }

    fn index(&self, items: &Items, predicate: &Bound<'_, PyAny>) -> PyResult<Index> {
        watch::finish(predicate.py(), self.0.index(&items.0, from_python(predicate)?))
            .map(|index| Index { index, engine: self.0.clone() })
    }

    fn read_index(&self, file: &Bound<'_, PyAny>) -> PyResult<Index> {
        watch::finish(file.py(), self.0.read_index(Cursor::new(Held::<u8>::new(file)?)))
            .map(|index| Index { index, engine: self.0.clone() })
    }

    fn neighbor_list(&self, py: Python<'_>, atoms: Atoms, cutoff: f64) -> PyResult<Py<PyAny>> {
        watch::finish(py, self.0.neighbor_list(&atoms.validate()?, cutoff))?.into_python(py)
    }

    fn device_bytes(&self, py: Python<'_>) -> PyResult<u64> {
        process::detach(py, || self.0.device_bytes())
    }

    fn trim(&self, py: Python<'_>) -> PyResult<()> {
        process::detach(py, || self.0.trim())
    }
}

/// The name, kind, back end and driver of each.
#[pyfunction]
pub fn adapters(py: Python<'_>) -> PyResult<Vec<[String; 4]>> {
    let describe = |it: &simjoin::Adapter| {
        let kind = format!("{:?}", it.kind()).to_lowercase();
        [it.name(), &kind, it.backend(), it.driver()].map(str::to_owned)
    };
    process::detach(py, || simjoin::adapters().iter().map(describe).collect())
}
