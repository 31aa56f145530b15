//! The limit on a result that is collected in host memory.

use std::sync::OnceLock;

use super::error::{Bytes, Error, ErrorKind, Result};

/// Results this small pass without asking the system, which would slow small joins.
const ALWAYS_FITS: u64 = 16 << 20;

/// One join's limit: the caller's figure, or half of the memory available when it first matters.
pub struct HostLimit(OnceLock<u64>);

impl HostLimit {
    pub fn new(bytes: Option<u64>) -> Self {
        Self(bytes.map_or_else(OnceLock::new, OnceLock::from))
    }

    /// Refuses a result that is known to take at least `bytes`.
    pub fn check(&self, bytes: u64) -> Result<()> {
        if (self.0.get().is_none() && bytes <= ALWAYS_FITS) || bytes <= self.bytes() {
            return Ok(());
        }
        let message = format!(
            "the result takes more than the host limit of {}; \
             stream it with `batches` or `neighbor_batches`, or raise `host_limit`",
            Bytes(self.bytes()),
        );
        Err(Error::new(ErrorKind::ResultTooLarge, message))
    }

    fn bytes(&self) -> u64 {
        // Where the system does not say, a failed allocation is still an error.
        *self.0.get_or_init(|| available_memory().map_or(u64::MAX, |bytes| bytes / 2))
    }
}

/// What this process could still take, if the system tells.
#[cfg(not(target_family = "wasm"))]
pub fn available_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    if system.total_memory() == 0 {
        return None;
    }
    let own_group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let (only, bare) =
            (sysinfo::ProcessesToUpdate::Some(&[pid]), sysinfo::ProcessRefreshKind::nothing());
        system.refresh_processes_specifics(only, false, bare.without_tasks());
        system.process(pid)?.cgroup_limits()
    });
    // On macOS the available memory includes the pages that programs are using.
    let unused = system.total_memory().saturating_sub(system.used_memory());
    // A group's page cache is reclaimable, so only its resident memory counts against it.
    let groups = own_group.into_iter().chain(system.cgroup_limits());
    let free = groups.map(|group| group.total_memory.saturating_sub(group.rss));
    free.chain([system.available_memory(), unused]).min()
}

/// WebAssembly has 4 GiB of addresses at most, and one allocation takes no more than half of those.
#[cfg(target_family = "wasm")]
pub fn available_memory() -> Option<u64> {
    Some(2 << 30)
}
