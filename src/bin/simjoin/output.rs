//! Writes results as CSV, to standard output or to a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use simjoin::{Neighbors, Pairs};
use tempfile::NamedTempFile;

use crate::failure::{Failure, Outcome};

const PAIRS_A_PIECE: usize = 1 << 14;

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
        let Some(path) = path else {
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
        written.map_err(|cause| failure(&self.path, cause))
    }

    pub fn finish(self) -> Outcome {
        let finished = match self.target {
            Target::Direct(mut writer) => writer.flush(),
            Target::Draft(draft) => {
                draft.persist(&self.path).map(drop).map_err(|failed| failed.error)
            }
        };
        finished.map_err(|cause| failure(&self.path, cause))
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

fn failure(path: &Path, cause: io::Error) -> Failure {
    if cause.kind() == io::ErrorKind::BrokenPipe {
        Failure::ClosedPipe
    } else {
        Failure::in_file(path, cause)
    }
}

/// What is printed for an id.
#[derive(Clone, Copy)]
pub enum Labels<'l> {
    Rows,
    Numbers(&'l [u32]),
    Names(&'l [String]),
}

impl<'l> Labels<'l> {
    pub fn of_lines(numbers: Option<&'l [u32]>) -> Self {
        numbers.map_or(Self::Rows, Self::Numbers)
    }
}

struct Columns<'c> {
    left: &'c (dyn Fn(usize) -> u32 + Sync),
    right: &'c [u32],
    distances: Option<&'c [f64]>,
}

/// Writes pairs as rows. The header waits for the first, so that an early error prints nothing.
pub struct PairWriter<'w> {
    pub destination: Destination,
    pub labels: [Labels<'w>; 2],
    pub header: Option<&'static str>,
}

impl PairWriter<'_> {
    pub fn write(&mut self, pairs: &Pairs) -> Outcome {
        self.write_all(&Columns {
            left: &|at| pairs.left()[at],
            right: pairs.right(),
            distances: pairs.distances(),
        })
    }

    pub fn write_rows(&mut self, rows: &Neighbors) -> Outcome {
        let row_of =
            |at: usize| rows.offsets()[1..].partition_point(|&end| end <= at as u64) as u32;
        self.write_all(&Columns {
            left: &|at| rows.rows().start + row_of(at),
            right: rows.ids(),
            distances: rows.distances(),
        })
    }

    fn write_all(&mut self, pairs: &Columns) -> Outcome {
        self.write_header()?;
        let (labels, round) = (self.labels, 4 * rayon::current_num_threads() * PAIRS_A_PIECE);
        for first in (0..pairs.right.len()).step_by(round) {
            let end = pairs.right.len().min(first + round);
            let starts = (first..end).into_par_iter().step_by(PAIRS_A_PIECE);
            let pieces: Vec<_> = starts
                .map(|start| format(pairs, start..end.min(start + PAIRS_A_PIECE), labels))
                .collect();
            pieces.iter().try_for_each(|piece| self.destination.write(piece))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Outcome {
        self.write_header()?;
        self.destination.finish()
    }

    fn write_header(&mut self) -> Outcome {
        self.header.take().map_or(Ok(()), |header| self.destination.write(header.as_bytes()))
    }
}

fn format(
    pairs: &Columns,
    range: Range<usize>,
    [left_labels, right_labels]: [Labels; 2],
) -> Vec<u8> {
    let mut text = Vec::with_capacity(16 * range.len());
    for at in range {
        push_id(&mut text, (pairs.left)(at), left_labels);
        text.push(b',');
        push_id(&mut text, pairs.right[at], right_labels);
        if let Some(distances) = pairs.distances {
            // The shortest digits that read back to the same f64.
            _ = write!(text, ",{:?}", distances[at]);
        }
        text.push(b'\n');
    }
    text
}

fn push_id(text: &mut Vec<u8>, id: u32, labels: Labels) {
    match labels {
        Labels::Rows => text.extend(itoa::Buffer::new().format(id).as_bytes()),
        Labels::Numbers(numbers) => push_id(text, numbers[id as usize], Labels::Rows),
        Labels::Names(names) => match &names[id as usize] {
            name if name.contains([',', '"', '\n', '\r']) => {
                _ = write!(text, "\"{}\"", name.replace('"', "\"\""))
            }
            name => text.extend(name.as_bytes()),
        },
    }
}
