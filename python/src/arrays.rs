//! Borrowing NumPy's arrays, and widening ids.

use std::ptr::NonNull;

use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::memory;

const HUGE_PAGE: usize = 2 << 20;

/// The values of a flat array, which it keeps alive. They can be read without the GIL.
pub struct Held<T> {
    values: NonNull<[T]>,
    _array: Py<PyAny>,
}

// SAFETY: it only lends `&[T]`, and a `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for Held<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Held<T> {}

impl<T: Element> Held<T> {
    pub fn new(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let borrowed = array.cast::<PyArray1<T>>()?.try_readonly()?;
        let values = NonNull::from(borrowed.as_slice()?);
        if !values.cast::<T>().is_aligned() {
            return Err(PyValueError::new_err("the array is not aligned"));
        }
        Ok(Self { values, _array: array.clone().unbind() })
    }
}

impl<T> AsRef<[T]> for Held<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: NumPy neither frees nor moves the values of an array that has a reference, and
        // the package's contract forbids writing to an input while it is in use.
        unsafe { self.values.as_ref() }
    }
}

/// Copies 32-bit ids to 64-bit ones on all cores.
#[pyfunction]
pub fn widen<'py>(ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<i64>>> {
    memory::check_resources()?;
    let (py, held) = (ids.py(), Held::<u32>::new(ids)?);
    let ids = held.as_ref();
    let mut wide = memory::with_room_for(ids.len())?;
    py.detach(|| {
        let room = &mut wide.spare_capacity_mut()[..ids.len()];
        // Threads that race for a fresh huge page each clear a copy, so a piece is whole pages.
        let lead = (room.as_ptr().addr().wrapping_neg() % HUGE_PAGE / 8).min(ids.len());
        let (head, pages) = room.split_at_mut(lead);
        #[cfg(target_os = "linux")]
        if size_of_val(pages) >= HUGE_PAGE {
            let (start, bytes) = (pages.as_mut_ptr().cast(), size_of_val(pages));
            // SAFETY: the range is ours, and this advice changes no page's contents or protection.
            unsafe { libc::madvise(start, bytes, libc::MADV_HUGEPAGE) };
        }
        let fill = |(room, ids): (&mut [std::mem::MaybeUninit<i64>], &[u32])| {
            room.iter_mut().zip(ids).for_each(|(slot, &id)| _ = slot.write(id.into()));
        };
        fill((head, &ids[..lead]));
        let piece = HUGE_PAGE / 8;
        pages.par_chunks_mut(piece).zip(ids[lead..].par_chunks(piece)).for_each(fill);
        // SAFETY: `head` and `pages` are the first `ids.len()` slots, and all were written.
        unsafe { wide.set_len(ids.len()) };
    });
    Ok(PyArray1::from_vec(py, wide))
}
