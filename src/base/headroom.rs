//! Asks the system whether memory is left, before work whose allocations would abort if they failed.
//!
//! Scratch of a bounded size, a thread's first allocations and other crates' collections cannot be
//! reserved fallibly. So each large reservation has to leave some memory over, and they live on that.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::error::{Bytes, Error, ErrorKind, Result};

/// Several times the scratch of a survey, or a thread's stack.
const HEADROOM_BYTES: usize = 32 << 20;
/// Smaller reservations live on the headroom.
const LEAST_CHECKED_BYTES: usize = 256 << 10;
/// In a sandbox, asking can take a tenth of a millisecond. So each question is for this much more,
/// which the next reservations use up without asking.
const CREDIT_BYTES: usize = 32 << 20;

static CREDIT: AtomicUsize = AtomicUsize::new(0);

/// Fails if the headroom itself is gone. It always asks, so no join relies on an older answer.
pub fn check() -> Result<()> {
    if ask_for(0) { Ok(()) } else { Err(refusal(HEADROOM_BYTES as u64)) }
}

/// Fails unless `len` elements can be allocated now, with the headroom to spare.
pub fn check_for<T>(len: usize) -> Result<()> {
    let bytes = len.saturating_mul(size_of::<T>());
    let draw = || CREDIT.fetch_update(Relaxed, Relaxed, |credit| credit.checked_sub(bytes)).is_ok();
    if bytes < LEAST_CHECKED_BYTES || draw() || ask_for(bytes) {
        return Ok(());
    }
    Err(refusal(bytes as u64))
}

fn ask_for(bytes: usize) -> bool {
    let needed = bytes.saturating_add(HEADROOM_BYTES);
    let has_credit = can_allocate(needed.saturating_add(CREDIT_BYTES));
    CREDIT.store(if has_credit { CREDIT_BYTES } else { 0 }, Relaxed);
    has_credit || can_allocate(needed)
}

/// Keeps the allocator from taking the headroom for so many threads, if address space is short.
///
/// glibc maps 64 MiB for each thread's arena, and twice that to align it. A thread that got none tries
/// again at every allocation, so the headroom can vanish at any moment, and another thread aborts.
/// Sharing arenas slows the whole process's allocations for good, so it is only done under a tight limit.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn guard_against_arenas(threads: impl FnOnce() -> usize) {
    const ARENA_BYTES: usize = 64 << 20;
    static SHARING: std::sync::Once = std::sync::Once::new();

    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: this only writes the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    if limit.rlim_cur == libc::RLIM_INFINITY || SHARING.is_completed() {
        return;
    }
    if !can_allocate(threads().saturating_mul(2 * ARENA_BYTES)) {
        // SAFETY: this only changes which arena a thread without one is given.
        SHARING.call_once(|| _ = unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) });
    }
}

#[cfg(not(any(all(target_os = "linux", target_env = "gnu"), target_family = "wasm")))]
pub fn guard_against_arenas(_threads: impl FnOnce() -> usize) {}

pub fn refusal(bytes: u64) -> Error {
    let message = format!("out of memory: the host cannot allocate {}", Bytes(bytes));
    Error::new(ErrorKind::ResultTooLarge, message)
}

/// This goes past `malloc`, which may answer from an arena that no other thread can use.
#[cfg(unix)]
fn can_allocate(bytes: usize) -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the system chooses an address that is not in use, and only that mapping is removed.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    }
}

#[cfg(not(unix))]
fn can_allocate(bytes: usize) -> bool {
    use std::alloc::{GlobalAlloc, Layout, System};

    let Ok(layout) = Layout::array::<u8>(bytes) else { return false };
    // SAFETY: the size is not 0, as it includes the headroom, and the block is freed as it was taken.
    unsafe {
        // An allocation that is never used may be optimised away.
        let start = std::hint::black_box(System.alloc(layout));
        if !start.is_null() {
            System.dealloc(start, layout);
        }
        !start.is_null()
    }
}
