//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// Writes a draft beside `path`, and renames it once it is on the disk.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    let former = path.metadata().ok();
    if former.as_ref().is_some_and(|former| !former.is_file()) {
        return write(&mut File::create(path)?);
    }
    // Writing through a link leaves the link in place.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (draft, mut file): (PathBuf, File) = loop {
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let draft = path.with_file_name(format!(".simjoin-{}-{number}", std::process::id()));
        match File::create_new(&draft) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            created => break (draft, created?),
        }
    };
    let permitted = former.map_or(Ok(()), |former| file.set_permissions(former.permissions()));
    let written = permitted.and_then(|()| write(&mut file)).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
}
