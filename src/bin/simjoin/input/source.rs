//! Opens a file or standard input, unpacks gzip, and tells the format.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use super::Problem;
use super::lines::line_at;
use crate::failure::{Failure, Outcome};

/// Enough for any format's signature, and for the shape in a .npy header.
const PEEKED_BYTES: u64 = 4096;
/// A smaller file is read, because a copy gets huge pages, which speed up scattered reads.
const LEAST_MAPPED_BYTES: u64 = 256 << 20;
const SHARE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Parquet,
    Fvecs,
    Bvecs,
    Index,
    Text,
}

type Stream = Box<dyn BufRead + Send>;

pub struct Source {
    pub name: PathBuf,
    pub format: Format,
    /// In bytes, if it is a plain file.
    pub size: Option<u64>,
    pub stream: Stream,
}

impl Source {
    pub fn open(path: &Path) -> Outcome<Self> {
        let name = if is_standard_input(path) { "standard input".into() } else { path.to_owned() };
        Self::sniff(path, name.clone()).map_err(|cause| Failure::in_file(&name, cause))
    }

    fn sniff(path: &Path, name: PathBuf) -> io::Result<Self> {
        let (stream, mut size): (Stream, _) = if is_standard_input(path) {
            (Box::new(BufReader::new(io::stdin())), None)
        } else {
            let file = File::open(path)?;
            let size = Some(file.metadata()?).filter(|it| it.is_file()).map(|it| it.len());
            (Box::new(BufReader::new(file)), size)
        };
        let (mut start, mut stream) = peek(stream)?;
        // An .fvecs file may start with any two bytes, but not with a compression method after them.
        if start.starts_with(b"\x1f\x8b\x08") {
            (start, stream) = peek(Box::new(BufReader::new(MultiGzDecoder::new(stream))))?;
            size = None;
        }
        let lower = path.to_string_lossy().to_lowercase();
        let format = match lower.trim_end_matches(".gz").rsplit_once('.').map(|(_, last)| last) {
            _ if start.starts_with(b"\x93NUMPY") => Format::Npy,
            _ if start.starts_with(b"\x89SJX") => Format::Index,
            _ if start.starts_with(b"PAR1") && start.get(4).is_some_and(|&byte| byte == 0x15) => {
                Format::Parquet
            }
            Some("npy") => Format::Npy,
            Some("sjx") => Format::Index,
            Some("parquet") => Format::Parquet,
            Some("fvecs") => Format::Fvecs,
            Some("bvecs") => Format::Bvecs,
            _ => Format::Text,
        };
        Ok(Self { name, format, size, stream })
    }

    pub fn failure(&self, cause: impl Display) -> Failure {
        Failure::in_file(&self.name, cause)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>, Problem> {
        if let Some(size) = self.size.filter(|&size| size > SHARE_BYTES as u64) {
            return read_on_all_cores(&self.name, size.try_into()?);
        }
        let mut bytes = Vec::new();
        self.stream.read_to_end(&mut bytes).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => "the gzip file is truncated".into(),
            _ => Problem::from(cause),
        })?;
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

    pub fn text(&mut self) -> Result<String, Problem> {
        match self.format {
            Format::Text => decode(self.bytes()?),
            _ => Err("it holds numbers, and this command reads text".into()),
        }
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

/// The first bytes, and a stream that still starts with them.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(PEEKED_BYTES).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// UTF-8, unless a byte-order mark says UTF-16.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, Problem> {
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(
            "it is a zip archive, or a workbook; unpack it, or save the sheet as CSV".into()
        );
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = if encoding == UTF_8 {
        bytes.drain(..mark);
        String::from_utf8(bytes).map_err(|error| {
            let (bytes, at) = (error.as_bytes(), error.utf8_error().valid_up_to());
            let (line, byte) = (line_at(bytes, at), bytes[at]);
            format!("line {line} is not UTF-8: it has the byte {byte:#04x}; save the file as UTF-8")
        })?
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
        text.ok_or("it starts as UTF-16, but is truncated or damaged")?.into_owned()
    };
    match text.find('\0') {
        Some(at) => Err(format!(
            "line {} has a zero byte: the file is binary, or UTF-16 with no byte-order mark; save it as UTF-8",
            line_at(text.as_bytes(), at)
        )
        .into()),
        None => Ok(text),
    }
}
