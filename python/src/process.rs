//! The one process in which this copy of the module works, and its orderly end.
//!
//! Python exits without waiting for its daemon threads. The C library then runs the destructors of a
//! GPU's driver, which crashes if a thread is still compiling or running a kernel. So all native work
//! is counted, and the exit stops it and waits for it.

use std::ops::Deref;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use simjoin::{Cancellation, Engine};

static OWNER: OnceLock<u32> = OnceLock::new();
/// Cancelled when the interpreter has ended.
pub static EXIT: LazyLock<Cancellation> = LazyLock::new(Cancellation::new);
static BUSY_COUNT: Mutex<usize> = Mutex::new(0);
static WORK_ENDED: Condvar = Condvar::new();
static ENGINES: Mutex<Vec<Weak<OpenEngine>>> = Mutex::new(Vec::new());

/// Locks state that stays valid through a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether this process was forked from one that had used the module.
#[pyfunction]
pub fn is_forked() -> bool {
    OWNER.get().is_some_and(|&owner| owner != std::process::id())
}

/// Must precede any use of threads or a device. A fork copies neither, and would wait for them for ever.
#[pyfunction]
pub fn claim() -> PyResult<()> {
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(PyRuntimeError::new_err(
        "simjoin was in use before this process was forked; start processes by `spawn` or \
         `forkserver`, as with multiprocessing.get_context(\"spawn\")",
    ))
}

/// Runs `work`, which may use threads or a device, without the GIL.
pub fn detach<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    claim()?;
    // It ends before the GIL is taken back, since a daemon thread may wait for that for ever.
    let busy = Busy::begin();
    Ok(py.detach(move || {
        let _busy = busy;
        work()
    }))
}

/// Native work that the exit has to wait for.
pub struct Busy(());

impl Busy {
    pub fn begin() -> Self {
        *lock(&BUSY_COUNT) += 1;
        Self(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        *lock(&BUSY_COUNT) -= 1;
        WORK_ENDED.notify_all();
    }
}

/// An engine that the exit can find. Whatever may leave a batch on its device keeps one of these.
pub struct OpenEngine(Engine);

impl OpenEngine {
    pub fn register(engine: Engine) -> Arc<Self> {
        let (open, mut engines) = (Arc::new(Self(engine)), lock(&ENGINES));
        engines.retain(|other| other.strong_count() > 0);
        engines.push(Arc::downgrade(&open));
        open
    }
}

impl Deref for OpenEngine {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.0
    }
}

impl Drop for OpenEngine {
    fn drop(&mut self) {
        if is_forked() {
            // Closing the device would wait for threads that only the parent has.
            std::mem::forget(self.0.clone());
        }
    }
}

/// The hook runs after all Python code, so handlers of `atexit` can still join, and no daemon thread
/// sees its join fail.
pub fn wait_for_work_at_exit(_: Python<'_>) {
    extern "C" fn hook() {
        if is_forked() {
            return;
        }
        EXIT.cancel();
        drop(WORK_ENDED.wait_while(lock(&BUSY_COUNT), |count| *count > 0));
        // A cancelled join and a paused stream both leave batches running, which `trim` waits for.
        let engines = std::mem::take(&mut *lock(&ENGINES));
        engines.iter().filter_map(Weak::upgrade).for_each(|engine| engine.trim());
    }
    // SAFETY: the GIL is held, the hook calls nothing of Python's, and a module is never unloaded.
    // If Python's table of hooks is full, the module still works, but its exit is not guarded.
    unsafe { pyo3::ffi::Py_AtExit(Some(hook)) };
}
