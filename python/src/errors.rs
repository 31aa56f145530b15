//! The library's errors as Python's exceptions.

use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use simjoin::ErrorKind;

pyo3::import_exception!(simjoin._errors, CancelledError);
pyo3::import_exception!(simjoin._errors, DeviceError);

pub fn no_thread(cause: impl std::fmt::Display) -> PyErr {
    PyMemoryError::new_err(format!("out of memory or threads: cannot start a thread: {cause}"))
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for simjoin::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let message = error.to_string();
            match error.kind() {
                ErrorKind::InvalidInput
                | ErrorKind::InvalidOption
                | ErrorKind::InvalidFile
                | ErrorKind::BudgetTooSmall => PyValueError::new_err(message),
                ErrorKind::ResultTooLarge => PyMemoryError::new_err(message),
                ErrorKind::Io => PyOSError::new_err(message),
                ErrorKind::Cancelled => CancelledError::new_err(message),
                _ => DeviceError::new_err(message),
            }
        })
    }
}
