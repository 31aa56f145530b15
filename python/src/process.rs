//! The one process in which this copy of the module works.

use std::sync::OnceLock;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// Must precede any use of threads or a device. A fork copies neither, and would wait for them for ever.
pub fn claim() -> PyResult<()> {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(PyRuntimeError::new_err(
        "simjoin was in use before this process was forked; start processes by `spawn` or \
         `forkserver`, as with multiprocessing.get_context(\"spawn\")",
    ))
}
