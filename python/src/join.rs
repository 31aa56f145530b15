//! A join's options and outputs.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use simjoin::{Neighbors, Pairs, Stats, Task};

use crate::arrays::Held;
use crate::errors::OrRaise;
use crate::keys::Keys;
use crate::outputs::{self, Output};
use crate::process::{self, OpenEngine};
use crate::watch::{Cancellation, Watch};

type Progress<'py> = Option<Bound<'py, PyAny>>;
type Object = PyResult<Py<PyAny>>;

#[pyclass(frozen, module = "simjoin._native")]
pub struct Join {
    pub join: simjoin::Join<'static>,
    pub engine: Arc<OpenEngine>,
}

impl Join {
    fn with(&self, change: impl FnOnce(simjoin::Join<'static>) -> simjoin::Join<'static>) -> Self {
        Self { join: change(self.join.clone()), engine: self.engine.clone() }
    }

    fn collect<T: Output>(
        &self,
        py: Python<'_>,
        progress: Progress<'_>,
        output: impl FnOnce(simjoin::Join<'static>) -> Task<'static, T>,
    ) -> Object {
        let watch = Watch::default();
        let join = watch.over(self.join.clone());
        let task = output(if progress.is_some() { watch.reporting(join) } else { join });
        watch.wait(py, progress.as_ref(), task, self.engine.clone())?.into_python(py)
    }

    fn stream(&self, start: fn(simjoin::Join<'static>) -> Stream) -> Batches {
        let watch = Watch::default();
        let stream = Mutex::new(start(watch.reporting(watch.over(self.join.clone()))));
        Batches { stream, watch, engine: self.engine.clone() }
    }
}

#[pymethods]
impl Join {
    fn algorithm(&self, name: &str) -> PyResult<Self> {
        let algorithm = name.parse().or_raise()?;
        Ok(self.with(|join| join.algorithm(algorithm)))
    }

    fn tuning(&self, parameters: &str) -> PyResult<Self> {
        let tuning = parameters.parse().or_raise()?;
        Ok(self.with(|join| join.tuning(tuning)))
    }

    fn cancel_on(&self, token: &Cancellation) -> Self {
        self.with(|join| join.cancel_on(&token.0))
    }

    fn by(&self, left: &Keys, right: Option<Bound<'_, Keys>>) -> Self {
        self.with(|join| match right {
            Some(right) => join.by_sides(&left.0, &right.get().0),
            None => join.by(&left.0),
        })
    }

    fn with_format(&self, distances: bool, unordered: bool) -> Self {
        self.with(|join| {
            let join = if distances { join.distances() } else { join };
            if unordered { join.unordered() } else { join }
        })
    }

    fn plan(&self, py: Python<'_>) -> Object {
        let watch = Watch::default();
        let (join, engine) = (watch.over(self.join.clone()), self.engine.clone());
        let work = move || {
            let _engine = engine;
            join.plan()
        };
        watch.run(py, None, work)?.or_raise()?.into_python(py)
    }

    fn count(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.count())
    }

    fn count_at(&self, py: Python<'_>, thresholds: Vec<f64>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.count_at(&thresholds))
    }

    fn counts(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.counts())
    }

    fn pairs(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.pairs())
    }

    fn neighbors(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.neighbors())
    }

    fn groups(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.groups())
    }

    fn representatives(
        &self,
        py: Python<'_>,
        order: Option<Bound<'_, PyAny>>,
        progress: Progress<'_>,
    ) -> Object {
        let order = order.as_ref().map(Held::<u32>::new).transpose()?;
        self.collect(py, progress, |join| match order {
            Some(order) => join.representatives_in_order(order.as_ref()),
            None => join.representatives(),
        })
    }

    fn dbscan(&self, py: Python<'_>, min_points: usize, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.dbscan(min_points))
    }

    fn prepare(&self, py: Python<'_>, progress: Progress<'_>) -> Object {
        self.collect(py, progress, |join| join.prepare())
    }

    fn calibrate_hybrid(&self, py: Python<'_>) -> Object {
        self.collect(py, None, |join| join.calibrate_hybrid())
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
    /// Returns what it was.
    fn close(&mut self) -> Self {
        std::mem::replace(self, Self::Closed(Box::new(self.stats())))
    }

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
    engine: Arc<OpenEngine>,
}

impl Batches {
    /// Waiting here with the GIL would deadlock with the thread that has the stream.
    fn lock(&self) -> PyResult<MutexGuard<'_, Stream>> {
        self.stream.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => PyRuntimeError::new_err("the stream is already running"),
            TryLockError::Poisoned(_) => PyRuntimeError::new_err("the stream has failed"),
        })
    }

    /// Takes `batches` to the working thread, and calls `put_back` unless that is interrupted.
    fn advance<T: Output>(
        &self,
        py: Python<'_>,
        progress: Progress<'_>,
        mut batches: simjoin::Batches<'static, T>,
        put_back: impl FnOnce(simjoin::Batches<'static, T>),
    ) -> PyResult<Option<Py<PyAny>>> {
        let engine = self.engine.clone();
        let work = move || {
            let _engine = engine;
            (batches.next(), batches)
        };
        let (batch, batches) = self.watch.run(py, progress.as_ref(), work)?;
        put_back(batches);
        batch.map(|batch| batch.or_raise()?.into_python(py)).transpose()
    }
}

#[pymethods]
impl Batches {
    fn next(&self, py: Python<'_>, progress: Progress<'_>) -> PyResult<Option<Py<PyAny>>> {
        let stream = &mut *self.lock()?;
        match stream.close() {
            Stream::Pairs(batches) => {
                self.advance(py, progress, batches, |it| *stream = Stream::Pairs(it))
            }
            Stream::Rows(batches) => {
                self.advance(py, progress, batches, |it| *stream = Stream::Rows(it))
            }
            Stream::Closed(_) => Ok(None),
        }
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        outputs::fields(py, &self.lock()?.stats())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let former = self.lock()?.close();
        process::detach(py, || drop(former))
    }
}
