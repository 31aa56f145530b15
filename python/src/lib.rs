//! `simjoin._native`: the private module under the Python package, which checks shapes and types.

#![warn(clippy::undocumented_unsafe_blocks)]

mod arrays;
mod arrow;
mod atoms;
mod engine;
mod errors;
mod index;
mod items;
mod join;
mod keys;
mod measures;
mod memory;
mod outputs;
mod process;
mod runner;
mod texts;
mod watch;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    process::wait_for_work_at_exit(module.py());
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<arrow::ArrowColumn>()?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<index::Index>()?;
    module.add_class::<items::Items>()?;
    module.add_class::<join::Batches>()?;
    module.add_class::<join::Join>()?;
    module.add_class::<keys::Keys>()?;
    module.add_class::<texts::Texts>()?;
    module.add_class::<watch::Cancellation>()?;
    module.add_function(wrap_pyfunction!(arrays::widen, module)?)?;
    module.add_function(wrap_pyfunction!(measures::best_between, module)?)?;
    module.add_function(wrap_pyfunction!(measures::extent, module)?)?;
    module.add_function(wrap_pyfunction!(memory::check_resources, module)?)?;
    module.add_function(wrap_pyfunction!(process::claim, module)?)?;
    module.add_function(wrap_pyfunction!(process::is_forked, module)?)?;
    module.add_function(wrap_pyfunction!(engine::adapters, module)?)
}
