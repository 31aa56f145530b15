//! Standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use crate::failure::{Failure, Outcome};

pub struct Destination {
    name: PathBuf,
    target: Target,
}

enum Target {
    /// Standard output, a pipe or a device: none can be replaced by a rename.
    Stream(Box<dyn Write + Send>),
    /// A stream cannot be rewound, so its bytes wait in a file that has no name.
    Spooled {
        spool: File,
        stream: Box<dyn Write + Send>,
    },
    Draft(Draft),
}

impl Destination {
    pub fn open(path: Option<&Path>) -> Outcome<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            let target = Target::Stream(Box::new(io::stdout()));
            return Ok(Self { name: "standard output".into(), target });
        };
        let target = match path.metadata() {
            Ok(existing) if !existing.is_file() => {
                File::create(path).map(|file| Target::Stream(Box::new(file)))
            }
            _ => {
                crate::memory::check_resources()?;
                Draft::beside(path).map(Target::Draft)
            }
        };
        let target = target.map_err(|cause| Failure::in_file(path, cause.kind()))?;
        Ok(Self { name: path.to_owned(), target })
    }

    /// Makes `rewrite_start` possible on a stream too.
    pub fn rewritable(mut self) -> Outcome<Self> {
        if let Target::Stream(stream) = self.target {
            let spool = tempfile::tempfile()
                .map_err(|cause| Failure::in_file(&std::env::temp_dir(), cause))?;
            self.target = Target::Spooled { spool, stream };
        }
        Ok(self)
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.target {
            Target::Stream(stream) => stream,
            Target::Spooled { spool, .. } => spool,
            Target::Draft(draft) => &mut draft.file,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Outcome {
        self.writer().write_all(bytes).map_err(|cause| self.failure(cause))
    }

    /// Writes `bytes` over the first.
    pub fn rewrite_start(&mut self, bytes: &[u8]) -> Outcome {
        let rewound = match &mut self.target {
            Target::Stream(_) => Err(io::ErrorKind::NotSeekable.into()),
            Target::Spooled { spool, .. } => spool.rewind(),
            Target::Draft(draft) => draft.file.rewind(),
        };
        rewound.map_err(|cause| self.failure(cause))?;
        self.write(bytes)
    }

    pub fn finish(self) -> Outcome {
        let finished = match self.target {
            Target::Stream(mut stream) => stream.flush(),
            Target::Spooled { mut spool, mut stream } => spool
                .rewind()
                .and_then(|()| io::copy(&mut spool, &mut stream))
                .and_then(|_| stream.flush()),
            Target::Draft(draft) => draft.commit(),
        };
        finished.map_err(|cause| failure(&self.name, cause))
    }

    pub fn failure(&self, cause: io::Error) -> Failure {
        failure(&self.name, cause)
    }
}

fn failure(name: &Path, cause: io::Error) -> Failure {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::in_file(name, cause),
    }
}
