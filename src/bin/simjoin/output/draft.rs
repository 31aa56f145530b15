//! The hidden file that a result is written to, until it is whole. No error or signal leaves it behind.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// The path of the command's one draft, which is removed when it is dropped. It is global because the
/// thread that waits for signals has to reach it.
static PENDING: Mutex<Option<TempPath>> = Mutex::new(None);

fn pending() -> MutexGuard<'static, Option<TempPath>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Draft {
    pub file: File,
    target: PathBuf,
}

impl Draft {
    pub fn beside(target: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        remove_on_signals()?;
        // A link is resolved first, so that the rename replaces its target and leaves the link in place.
        let target = target.canonicalize().unwrap_or_else(|_| target.to_owned());
        let mut pending = pending();
        // `create_new` gives the draft the permissions of any new file, and not a temporary file's.
        let (file, path) = tempfile::Builder::new()
            .prefix(".simjoin-")
            .make_in(target.parent().unwrap_or(Path::new(".")), |path| File::create_new(path))?
            .into_parts();
        if let Ok(former) = target.metadata() {
            file.set_permissions(former.permissions())?;
        }
        *pending = Some(path);
        Ok(Self { file, target })
    }

    /// Gives the draft its target's name.
    pub fn commit(self) -> io::Result<()> {
        // Some file systems report a full disk only now.
        self.file.sync_all()?;
        let mut pending = pending();
        let path = pending.take().expect("a draft is pending until it is committed or dropped");
        Ok(path.persist(&self.target)?)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        pending().take();
    }
}

/// Starts a thread that removes the draft on a signal to end, and then lets that signal end the process.
#[cfg(unix)]
fn remove_on_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    // A signal that the parent ignores, as `nohup` does SIGHUP, has to stay ignored.
    let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(heeded)?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            // The lock is held to the end, so that no other thread starts or commits a draft.
            let mut pending = pending();
            pending.take();
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: `sigaction` is a C struct for which all zeros are valid. With a null pointer for the new
    // action, the call changes nothing, and only writes the current action to `current`.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
