//! Opens a file or standard input, unpacks it, and tells the format.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::packing::{Packing, Stream, Zipped};
use super::{Problem, Rows};
use crate::failure::{Failure, Outcome};

/// Enough for any format's signature, and for the shape in a .npy header.
const PEEKED_BYTES: u64 = 4096;
/// A smaller file is read, because a copy gets huge pages, which speed up scattered reads.
const LEAST_MAPPED_BYTES: u64 = 256 << 20;
const SHARE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Npz,
    Fvecs,
    Bvecs,
    Parquet,
    /// The parts of a Parquet table.
    Folder,
    /// Arrow IPC, as a file or a stream.
    Arrow,
    Workbook,
    Index,
    /// Lines, a delimited table or JSON.
    Text,
}

impl Format {
    /// A signature at the `start` decides. A name tells the formats that have none, and the format that
    /// a damaged file was meant to have.
    fn of(start: &[u8], extension: &str) -> Result<Self, Problem> {
        Ok(match extension {
            _ if start.starts_with(b"\x93NUMPY") => Self::Npy,
            _ if start.starts_with(b"\x89SJX") => Self::Index,
            _ if start.starts_with(b"PAR1\x15") => Self::Parquet,
            _ if start.starts_with(b"ARROW1\0\0") => Self::Arrow,
            "fvecs" => Self::Fvecs,
            "bvecs" => Self::Bvecs,
            _ if start.starts_with(b"\xff\xff\xff\xff") => Self::Arrow,
            _ if start.starts_with(b"\xd0\xcf\x11\xe0") => {
                return Err("it is an .xls workbook, or one with a password; save it as plain .xlsx or as CSV".into());
            }
            _ if start.starts_with(b"FEA1\0") => {
                return Err("it is Feather of version 1; write it again as version 2".into());
            }
            _ if start.starts_with(b"\x89HDF") => {
                return Err("it is HDF5; save the array as .npy, or the table as Parquet".into());
            }
            "npy" => Self::Npy,
            "sjx" => Self::Index,
            "parquet" => Self::Parquet,
            "arrow" | "arrows" | "feather" => Self::Arrow,
            _ => Self::Text,
        })
    }

    /// Whether it holds one array of numbers, and no columns.
    pub fn is_array(self) -> bool {
        matches!(self, Self::Npy | Self::Fvecs | Self::Bvecs)
    }
}

pub struct Source {
    pub name: PathBuf,
    /// That of the name under any packing, in lower case.
    pub extension: String,
    pub format: Format,
    /// In bytes, if it is a plain file.
    pub size: Option<u64>,
    pub stream: Stream,
    /// About the file as a whole. They wait here until its rows have been read.
    pub warnings: Vec<String>,
}

impl Source {
    pub fn open(path: &Path) -> Outcome<Self> {
        let name = if is_standard_input(path) { "standard input".into() } else { path.to_owned() };
        Self::sniff(path, name.clone()).map_err(|cause| Failure::in_file(&name, cause))
    }

    fn sniff(path: &Path, name: PathBuf) -> Result<Self, Problem> {
        let extension = extension_of(path);
        let mut source = Self {
            name,
            extension,
            format: Format::Folder,
            size: None,
            stream: Box::new(io::empty()),
            warnings: Vec::new(),
        };
        if is_standard_input(path) {
            source.stream = Box::new(BufReader::new(io::stdin()));
        } else if path.is_dir() {
            return Ok(source);
        } else {
            let file = File::open(path)?;
            source.size = Some(file.metadata()?).filter(|it| it.is_file()).map(|it| it.len());
            source.stream = Box::new(BufReader::new(file));
        }
        let mut start = source.peek()?;
        if let Some(packing) = Packing::of(&start) {
            let packed = std::mem::replace(&mut source.stream, Box::new(io::empty()));
            (source.stream, source.size) = (packing.unpack(packed)?, None);
            start = source.peek()?;
        }
        if start.starts_with(b"PK\x03\x04") && !source.extension.ends_with("vecs") {
            let archive = source.bytes()?;
            let contents = Zipped::of(&archive)?;
            (source.stream, source.size) = (Box::new(Cursor::new(archive)), None);
            match contents {
                Zipped::Workbook => return Ok(Self { format: Format::Workbook, ..source }),
                Zipped::Arrays => return Ok(Self { format: Format::Npz, ..source }),
                Zipped::File { name, bytes } => {
                    source.extension = extension_of(Path::new(&name));
                    source.stream = Box::new(Cursor::new(bytes));
                    start = source.peek()?;
                }
            }
        }
        Ok(Self { format: Format::of(&start, &source.extension)?, ..source })
    }

    /// The first bytes. The stream still starts with them.
    fn peek(&mut self) -> Result<Vec<u8>, Problem> {
        let mut start = Vec::new();
        self.stream.by_ref().take(PEEKED_BYTES).read_to_end(&mut start).map_err(unreadable)?;
        let rest = std::mem::replace(&mut self.stream, Box::new(io::empty()));
        self.stream = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    /// Gives `rows` the name of this file, and the warnings about it.
    pub fn sign(&mut self, rows: &mut Rows) {
        rows.file = self.name.clone();
        rows.warnings.splice(..0, self.warnings.drain(..));
    }

    pub fn failure(&self, cause: impl Display) -> Failure {
        Failure::in_file(&self.name, cause)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>, Problem> {
        if let Some(size) = self.size.filter(|&size| size > SHARE_BYTES as u64) {
            return read_on_all_cores(&self.name, size.try_into()?);
        }
        let mut bytes = Vec::new();
        self.stream.read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// A large plain file where it lies, so that it takes no memory but the system's cache.
    pub fn mapped(&self) -> Option<&'static [u8]> {
        let file = self
            .size
            .filter(|&size| size >= LEAST_MAPPED_BYTES)
            .and_then(|_| File::open(&self.name).ok())?;
        // SAFETY: the manual says that an input must not change while a command runs. Any bytes are
        // valid numbers, and `--out` replaces a file by a rename, which leaves this one as it is.
        let mapping = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        Some(Box::leak(Box::new(mapping)))
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Fresh pages cost more than the copies that fill them.
fn read_on_all_cores(path: &Path, size: usize) -> Result<Vec<u8>, Problem> {
    let mut bytes =
        bytemuck::allocation::try_zeroed_vec(size).map_err(|()| "it does not fit in memory")?;
    bytes.par_chunks_mut(SHARE_BYTES).enumerate().try_for_each(|(number, share)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((number * SHARE_BYTES) as u64))?;
        file.read_exact(share)
    })?;
    Ok(bytes)
}

/// In lower case. That of a packing is passed over, so `a.csv.gz` has `csv`.
fn extension_of(path: &Path) -> String {
    let last = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match last.as_str() {
        "gz" | "xz" | "bz2" | "zst" => extension_of(&path.with_extension("")),
        _ => last,
    }
}

fn unreadable(cause: io::Error) -> Problem {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the packed file is truncated".into(),
        _ => cause.into(),
    }
}
