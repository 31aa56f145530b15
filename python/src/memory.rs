//! Allocations that raise `MemoryError`, where Rust's would abort.

use std::io::{self, Write};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::errors::OrRaise;

/// What a large allocation has to leave over, for the small ones that cannot report a failure.
const HEADROOM_BYTES: usize = 32 << 20;
const LEAST_CHECKED_BYTES: usize = 256 << 10;

/// Must precede a parallel loop or a new thread, either of which panics if there is no room to start.
#[pyfunction]
pub fn check_resources() -> PyResult<()> {
    crate::process::claim()?;
    // Validating items, even none, starts rayon's pool and checks that some memory is left.
    simjoin::Vectors::new::<f32>(&[], 1).map(drop).or_raise()
}

/// Fails unless `len` elements can be allocated now. It precedes a call that allocates infallibly.
pub fn check_for<T>(len: usize) -> PyResult<()> {
    let (bytes, mut trial) = (len.saturating_mul(size_of::<T>()), Vec::<u8>::new());
    if bytes >= LEAST_CHECKED_BYTES {
        trial
            .try_reserve_exact(bytes.saturating_add(HEADROOM_BYTES))
            .map_err(|_| refusal(bytes))?;
        // An allocation that is never used may be optimised away.
        std::hint::black_box(&trial);
    }
    Ok(())
}

/// Makes room for `more` elements, with growth that is amortised as a push's is.
#[inline]
pub fn grow<T>(values: &mut Vec<T>, more: usize) -> PyResult<()> {
    if more <= values.capacity() - values.len() {
        return Ok(());
    }
    check_for::<T>(more.max(values.capacity()))?;
    values.try_reserve(more).map_err(|_| refusal(more.saturating_mul(size_of::<T>())))
}

pub fn with_room_for<T>(len: usize) -> PyResult<Vec<T>> {
    let mut values = Vec::new();
    grow(&mut values, len).map(|()| values)
}

fn refusal(bytes: usize) -> PyErr {
    PyMemoryError::new_err(format!("out of memory: the host cannot allocate {bytes} bytes"))
}

/// A file in memory. A writer's caller sees only an I/O error, so the refusal is kept here.
#[derive(Default)]
pub struct MemoryFile {
    pub bytes: Vec<u8>,
    pub refusal: Option<PyErr>,
}

impl Write for MemoryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(refusal) = grow(&mut self.bytes, bytes.len()) {
            self.refusal = Some(refusal);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
