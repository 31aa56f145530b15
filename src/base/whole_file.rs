//! Files that appear whole or not at all.

use std::fs::File;
use std::io;
use std::path::Path;

/// Writes a draft beside `path`, and renames it once it is on the disk.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let former = path.metadata().ok();
    // A pipe or a device must not be replaced by a rename.
    if former.as_ref().is_some_and(|former| !former.is_file()) {
        return write(&mut File::create(path)?);
    }
    // A link is resolved first, so that the rename replaces its target and leaves the link in place.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    // `create_new` gives the draft the permissions of any new file, and not a temporary file's.
    let mut draft = tempfile::Builder::new()
        .prefix(".simjoin-")
        .make_in(path.parent().unwrap_or(Path::new(".")), |path| File::create_new(path))?;
    if let Some(former) = former {
        draft.as_file().set_permissions(former.permissions())?;
    }
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
