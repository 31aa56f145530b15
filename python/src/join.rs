//! A join's options and outputs.

use std::sync::{Mutex, MutexGuard, TryLockError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use simjoin::{Neighbors, Pairs, Stats};

use crate::errors::OrRaise;
use crate::outputs::{self, Output};
use crate::watch::{Cancellation, Watch};

type Progress<'py> = Option<Bound<'py, PyAny>>;
type Object = PyResult<Py<PyAny>>;

#[pyclass(frozen, module = "simjoin._native")]
pub struct Join(pub simjoin::Join<'static>);

impl Join {
    fn collect<T: Output>(
        &self,
        py: Python<'_>,
        progress: Progress<'_>,
        output: impl FnOnce(simjoin::Join<'static>) -> simjoin::Result<T> + Send,
    ) -> Object {
        let watch = Watch::default();
        let join = watch.over(self.0.clone());
        watch.run(py, progress.as_ref(), || output(join))?.or_raise()?.into_python(py)
    }

    fn stream(&self, start: fn(simjoin::Join<'static>) -> Stream) -> Batches {
        let watch = Watch::default();
        Batches { stream: Mutex::new(start(watch.over(self.0.clone()))), watch }
    }
}

#[pymethods]
impl Join {
    fn algorithm(&self, name: &str) -> PyResult<Self> {
        Ok(Self(self.0.clone().algorithm(name.parse().or_raise()?)))
    }

    fn tuning(&self, parameters: &str) -> PyResult<Self> {
        Ok(Self(self.0.clone().tuning(parameters.parse().or_raise()?)))
    }

    fn cancel_on(&self, token: &Cancellation) -> Self {
        Self(self.0.clone().cancel_on(&token.0))
    }

    fn with_format(&self, distances: bool, unordered: bool) -> Self {
        let join = if distances { self.0.clone().distances() } else { self.0.clone() };
        Self(if unordered { join.unordered() } else { join })
    }

    fn plan(&self, py: Python<'_>) -> Object {
        self.collect(py, None, |join| join.plan())
    }

    fn count(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.count().wait())
    }

    fn count_at(&self, py: Python<'_>, thresholds: Vec<f64>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.count_at(&thresholds).wait())
    }

    fn counts(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.counts().wait())
    }

    fn pairs(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.pairs().wait())
    }

    fn neighbors(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.neighbors().wait())
    }

    fn groups(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.groups().wait())
    }

    fn dbscan(&self, py: Python<'_>, min_points: usize, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.dbscan(min_points).wait())
    }

    fn prepare(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.prepare().wait())
    }

    fn calibrate_hybrid(&self, py: Python<'_>) -> Object {
        self.collect(py, None, |join| join.calibrate_hybrid().wait())
    }

    fn batches(&self) -> Batches {
        self.stream(|join| Stream::Pairs(join.batches()))
    }

    fn neighbor_batches(&self) -> Batches {
        self.stream(|join| Stream::Rows(join.neighbor_batches()))
    }
}

enum Stream {
    Pairs(simjoin::Batches<'static, Pairs>),
    Rows(simjoin::Batches<'static, Neighbors>),
    Closed(Box<Stats>),
}

impl Stream {
    fn stats(&self) -> Stats {
        match self {
            Self::Pairs(batches) => batches.stats(),
            Self::Rows(batches) => batches.stats(),
            Self::Closed(stats) => Stats::clone(stats),
        }
    }
}

#[pyclass(frozen, module = "simjoin._native")]
pub struct Batches {
    stream: Mutex<Stream>,
    watch: Watch,
}

impl Batches {
    /// Waiting here with the GIL would deadlock with the thread that has the stream.
    fn lock(&self) -> PyResult<MutexGuard<'_, Stream>> {
        self.stream.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => PyRuntimeError::new_err("the stream is already running"),
            TryLockError::Poisoned(_) => PyRuntimeError::new_err("the stream has failed"),
        })
    }

    fn advance<T: Output>(
        &self,
        py: Python<'_>,
        progress: Progress<'_>,
        batches: &mut simjoin::Batches<'static, T>,
    ) -> PyResult<Option<Py<PyAny>>> {
        let batch = self.watch.run(py, progress.as_ref(), || batches.next())?;
        batch.map(|batch| batch.or_raise()?.into_python(py)).transpose()
    }
}

#[pymethods]
impl Batches {
    fn next(&self, py: Python<'_>, progress: Progress<'_>) -> PyResult<Option<Py<PyAny>>> {
        match &mut *self.lock()? {
            Stream::Pairs(batches) => self.advance(py, progress, batches),
            Stream::Rows(batches) => self.advance(py, progress, batches),
            Stream::Closed(_) => Ok(None),
        }
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        outputs::fields(py, &self.lock()?.stats())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let stream = &mut *self.lock()?;
        py.detach(|| *stream = Stream::Closed(Box::new(stream.stats())));
        Ok(())
    }
}
