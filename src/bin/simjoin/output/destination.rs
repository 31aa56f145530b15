//! Standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::{Failure, Outcome};

pub struct Destination {
    path: PathBuf,
    target: Target,
}

enum Target {
    /// Standard output, a pipe or a device: none can be replaced by a rename.
    Direct(Box<dyn Write>),
    Draft(NamedTempFile),
}

impl Destination {
    pub fn open(path: Option<&Path>) -> Outcome<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self {
                path: "standard output".into(),
                target: Target::Direct(Box::new(io::stdout())),
            });
        };
        // Writing through a link leaves the link in place.
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let target = match path.metadata() {
            Ok(existing) if !existing.is_file() => {
                File::create(path).map(|file| Target::Direct(Box::new(file)))
            }
            _ => draft_beside(&resolved).map(Target::Draft),
        };
        Ok(Self {
            target: target.map_err(|cause| Failure::in_file(path, cause.kind()))?,
            path: resolved,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Outcome {
        let written = match &mut self.target {
            Target::Direct(writer) => writer.write_all(bytes),
            Target::Draft(draft) => draft.as_file_mut().write_all(bytes),
        };
        written.map_err(|cause| self.failure(cause))
    }

    /// Writes `bytes` over the first.
    pub fn rewrite_start(&mut self, bytes: &[u8]) -> Outcome {
        let rewound = match &mut self.target {
            Target::Direct(_) => Err(io::Error::other("this format needs a plain file")),
            Target::Draft(draft) => draft.as_file_mut().rewind(),
        };
        rewound.map_err(|cause| self.failure(cause))?;
        self.write(bytes)
    }

    pub fn finish(mut self) -> Outcome {
        let finished =
            match std::mem::replace(&mut self.target, Target::Direct(Box::new(io::sink()))) {
                Target::Direct(mut writer) => writer.flush(),
                // Some file systems report a full disk only now.
                Target::Draft(draft) => (draft.as_file().sync_all()).and_then(|()| {
                    draft.persist(&self.path).map(drop).map_err(|failed| failed.error)
                }),
            };
        finished.map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: io::Error) -> Failure {
        if cause.kind() == io::ErrorKind::BrokenPipe {
            Failure::ClosedPipe
        } else {
            Failure::in_file(&self.path, cause)
        }
    }
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // Unlike a temporary file's, these permissions are those of any new file.
    let draft = tempfile::Builder::new()
        .prefix(".simjoin-")
        .make_in(folder, |path| File::create_new(path))?;
    if let Ok(replaced) = path.metadata() {
        draft.as_file().set_permissions(replaced.permissions())?;
    }
    Ok(draft)
}
