//! Results as tuples of the arrays that now own their columns, and then the statistics.

use numpy::{Element, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use simjoin::{
    Clusters, Count, Counts, Groups, NeighborList, Neighbors, Pairs, Plan, Stats, Totals, Tuning,
};

pub trait Output: Send + 'static {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>>;
}

fn array<T: Element>(py: Python<'_>, column: Vec<T>) -> Bound<'_, PyArray1<T>> {
    PyArray1::from_vec(py, column)
}

/// The fields of `simjoin.Stats`.
pub fn fields<'py>(py: Python<'py>, stats: &Stats) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    macro_rules! copy {
        ($from:expr => $($name:ident)*) => {
            $(fields.set_item(stringify!($name), $from.$name())?;)*
        };
    }
    copy!(stats => device plan fallback candidates refinements distance_evaluations rechecks);
    copy!(stats => batches gpu_batches retries block_pairs skipped_block_pairs);
    copy!(stats => peak_device_bytes seconds load_balance);
    copy!(stats => gpu_queries cpu_queries redone_queries);
    fields.set_item("algorithm", stats.algorithm().name())?;
    fields.set_item("stage_seconds", stats.stage_seconds().into_py_dict(py)?)?;
    let loads = stats.device_loads().iter();
    let loads = loads.map(|it| (it.name(), it.batches(), it.seconds(), it.failure()));
    fields.set_item("_loads", loads.collect::<Vec<_>>())?;
    Ok(fields)
}

macro_rules! outputs {
    ($($type:ty: |$it:ident, $py:ident| $columns:expr;)*) => {$(
        impl Output for $type {
            fn into_python(self, $py: Python<'_>) -> PyResult<Py<PyAny>> {
                let (stats, $it) = (fields($py, self.stats())?, self);
                ($columns, stats).into_py_any($py)
            }
        }
    )*};
}

outputs! {
    Count: |it, py| it.get();
    Totals: |it, py| array(py, it.into_vec());
    Counts: |it, py| array(py, it.into_vec());
    Groups: |it, py| array(py, it.into_labels());
    Clusters: |it, py| {
        let (count, parts) = (it.count(), it.into_parts());
        (array(py, parts.labels), array(py, parts.is_core), count)
    };
    Pairs: |it, py| {
        let parts = it.into_parts();
        (array(py, parts.left), array(py, parts.right), parts.distances.map(|it| array(py, it)))
    };
    NeighborList: |it, py| {
        let parts = it.into_parts();
        let shifts = array(py, parts.shifts.into_flattened());
        (array(py, parts.left), array(py, parts.right), shifts, array(py, parts.distances))
    };
    Neighbors: |it, py| {
        let parts = it.into_parts();
        let distances = parts.distances.map(|it| array(py, it));
        (parts.first_row, array(py, parts.offsets), array(py, parts.ids), distances)
    };
}

impl Output for Plan {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let (algorithm, candidates) = (self.algorithm().name(), self.estimated_candidates());
        (self.device(), self.uses_gpu(), algorithm, candidates, self.to_string()).into_py_any(py)
    }
}

impl Output for Tuning {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.to_string().into_py_any(py)
    }
}

impl Output for () {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(py.None())
    }
}
