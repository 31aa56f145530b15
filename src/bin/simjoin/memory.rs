//! Ends the command with an error when memory runs out, where Rust would abort.
//!
//! The decoders of most formats allocate infallibly, and a small packed file may ask them for any
//! amount. So the failure is caught in the allocator, which every reader and writer goes through.
//! The library asks the system before each large reservation, and so can still recover from a refusal.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::failure::Outcome;
use crate::output;

#[global_allocator]
static ALLOCATOR: ExitOnFailure = ExitOnFailure;

struct ExitOnFailure;

// SAFETY: each method passes its arguments to the system's allocator and returns its block, or does
// not return. None unwinds.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that the system's allocator needs.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as in `alloc`, and the block came from the system's allocator.
        or_exit(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `realloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn or_exit(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() { exit(bytes) } else { block }
}

/// Allocates nothing.
#[cold]
fn exit(bytes: usize) -> ! {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    if IS_EXITING.swap(true, Ordering::Relaxed) {
        // The thread that failed first reports it, and needs far less time than this.
        std::thread::sleep(Duration::from_secs(5));
    } else {
        output::remove_draft();
        _ = writeln!(
            std::io::stderr(),
            "simjoin: out of memory: the host cannot allocate {bytes} bytes"
        );
    }
    #[cfg(unix)]
    // SAFETY: this has no precondition. `exit` would run a driver's destructors under its threads.
    unsafe {
        libc::_exit(1)
    }
    #[cfg(not(unix))]
    std::process::exit(1)
}

/// Must precede a parallel loop or a new thread, either of which panics if there is no room to start.
pub fn check_resources() -> Outcome {
    // Validating items, even none, starts rayon's pool and checks that some memory is left.
    simjoin::Vectors::new::<f32>(&[], 1)?;
    Ok(())
}

/// glibc sets 64 MiB of address space aside for each thread, which would use up a limit on that.
/// It has to be called before any thread starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn share_one_arena_if_limited() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `getrlimit` only writes the struct, and `mallopt` only changes where later blocks come from.
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}
