//! The container of an index file: a header, a body of numbers and arrays, and their checksums.
//! `docs/index-files.md` specifies it.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Read, Write};

use bytemuck::Pod;
use crc32fast::Hasher;

use super::column;
use super::error::{Error, ErrorKind, Result};

const _: () = assert!(cfg!(target_endian = "little"), "arrays are stored as they lie in memory");

pub const MAGIC: [u8; 8] = *b"\x89SJX\r\n\x1a\n";
/// The newest format. A file has the oldest version that can hold it, so that more releases open it.
const VERSION: u32 = 3;
const HEADER_BYTES: usize = 24;
const CHUNK_BYTES: usize = 1 << 20;

pub fn damaged(cause: impl Display) -> Error {
    Error::new(ErrorKind::InvalidFile, format!("the index file is damaged: {cause}"))
}

fn truncated() -> Error {
    Error::new(ErrorKind::InvalidFile, "the index file is truncated")
}

/// A body, which borrows the large arrays.
pub struct Writer<'w> {
    pieces: Vec<Cow<'w, [u8]>>,
    version: u32,
}

impl Default for Writer<'_> {
    fn default() -> Self {
        Self { pieces: Vec::new(), version: 1 }
    }
}

impl<'w> Writer<'w> {
    /// The body holds something that formats before `version` cannot.
    pub fn require_version(&mut self, version: u32) {
        self.version = self.version.max(version);
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn number(&mut self, number: u64) {
        self.pieces.push(number.to_le_bytes().to_vec().into());
    }

    pub fn float(&mut self, float: f64) {
        self.number(float.to_bits());
    }

    pub fn array<T: Pod>(&mut self, array: &'w [T]) {
        self.number(array.len() as u64);
        self.pieces.push(bytemuck::cast_slice(array).into());
    }

    pub fn copy<T: Pod>(&mut self, array: &[T]) {
        self.number(array.len() as u64);
        self.pieces.push(bytemuck::cast_slice(array).to_vec().into());
    }

    /// As [`array`](Self::array), for one that was made for the file.
    pub fn collect<T: Pod>(&mut self, array: impl ExactSizeIterator<Item = T>) -> Result<()> {
        let mut bytes = Vec::new();
        column::reserve(&mut bytes, array.len() * size_of::<T>())?;
        self.number(array.len() as u64);
        array.for_each(|element| bytes.extend_from_slice(bytemuck::bytes_of(&element)));
        self.pieces.push(bytes.into());
        Ok(())
    }

    pub fn texts<'t>(
        &mut self,
        texts: impl ExactSizeIterator<Item = &'t str> + Clone,
    ) -> Result<()> {
        let (mut all, mut end) = (Vec::new(), 0);
        self.collect(texts.clone().map(|text| {
            end += text.len();
            end as u64
        }))?;
        column::reserve(&mut all, end)?;
        texts.for_each(|text| all.extend_from_slice(text.as_bytes()));
        self.number(end as u64);
        self.pieces.push(all.into());
        Ok(())
    }

    pub fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        let len: u64 = self.pieces.iter().map(|piece| piece.len() as u64).sum();
        let header = [&MAGIC[..], &self.version.to_le_bytes(), &len.to_le_bytes()].concat();
        let (mut out, mut checksum) = (io::BufWriter::new(out), Hasher::new());
        out.write_all(&header)?;
        out.write_all(&crc32fast::hash(&header).to_le_bytes())?;
        for chunk in self.pieces.iter().flat_map(|piece| piece.chunks(CHUNK_BYTES)) {
            checksum.update(chunk);
            out.write_all(chunk)?;
        }
        out.write_all(&checksum.finalize().to_le_bytes())?;
        out.flush()
    }
}

pub struct Reader<'r> {
    source: &'r mut dyn Read,
    version: u32,
    /// Of the body.
    remaining: u64,
    /// Whether the source is known to hold that much.
    is_measured: bool,
    checksum: Hasher,
}

impl<'r> Reader<'r> {
    /// Reads the header. `size` is that of the whole source, if it has one.
    pub fn new(source: &'r mut dyn Read, size: Option<u64>) -> Result<Self> {
        let mut header = Vec::new();
        (&mut *source).take(HEADER_BYTES as u64).read_to_end(&mut header).map_err(unreadable)?;
        if !header.iter().zip(MAGIC).all(|(&byte, magic)| byte == magic) {
            return Err(Error::new(ErrorKind::InvalidFile, "this is not a simjoin index file"));
        }
        if header.len() < HEADER_BYTES {
            return Err(truncated());
        }
        let word = |at: usize| bytemuck::pod_read_unaligned::<u32>(&header[at..at + 4]);
        if word(20) != crc32fast::hash(&header[..20]) || word(8) == 0 {
            return Err(damaged("its header's checksum is wrong"));
        }
        if word(8) > VERSION {
            let message = format!(
                "the index file has format version {}, which is newer than this release's {VERSION}; upgrade simjoin",
                word(8)
            );
            return Err(Error::new(ErrorKind::InvalidFile, message));
        }
        let remaining: u64 = bytemuck::pod_read_unaligned(&header[12..20]);
        let promised = remaining.saturating_add(HEADER_BYTES as u64 + 4);
        match size {
            Some(size) if size < promised => Err(truncated()),
            Some(size) if size > promised => Err(damaged("it goes on after its end")),
            _ => {
                let (version, is_measured) = (word(8), size.is_some());
                Ok(Self { source, version, remaining, is_measured, checksum: Hasher::new() })
            }
        }
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        let rest = self.remaining.checked_sub(bytes.len() as u64);
        self.remaining = rest.ok_or_else(|| damaged("its parts are longer than the whole"))?;
        self.source.read_exact(bytes).map_err(unreadable)?;
        self.checksum.update(bytes);
        Ok(())
    }

    pub fn number(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    /// A number that has to fit `T`.
    pub fn small<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number()?.try_into().map_err(|_| damaged("a number is out of range"))
    }

    pub fn float(&mut self) -> Result<f64> {
        self.number().map(f64::from_bits)
    }

    /// Takes memory only for data that exists.
    pub fn array<T: Pod>(&mut self) -> Result<Vec<T>> {
        let (len, mut array) = (self.small::<usize>()?, Vec::new());
        if len as u64 > self.remaining / size_of::<T>() as u64 {
            return Err(damaged("an array is longer than the file"));
        }
        while array.len() < len {
            let (start, end) = (array.len(), len.min(array.len() + CHUNK_BYTES / size_of::<T>()));
            let room = if self.is_measured { len } else { len.min(end.next_power_of_two()) };
            column::reserve(&mut array, room)?;
            array.resize(end, T::zeroed());
            self.fill(bytemuck::cast_slice_mut(&mut array[start..]))?;
        }
        Ok(array)
    }

    /// The texts end to end; and where each starts, and then where the last ends.
    pub fn texts(&mut self) -> Result<(String, Vec<usize>)> {
        let ends = self.array::<u64>()?.into_iter().map(|end| end.try_into().unwrap_or(usize::MAX));
        let starts: Vec<usize> = column::collect([0].into_iter().chain(ends))?;
        let text = String::from_utf8(self.array()?).map_err(|_| damaged("a text is not UTF-8"))?;
        if !starts.is_sorted() || !starts.iter().all(|&start| text.is_char_boundary(start)) {
            return Err(damaged("the ends of its texts are out of place"));
        }
        Ok((text, starts))
    }

    /// Reads to the end. A wrong checksum explains a failure of `outcome` better than that does.
    pub fn finish<T>(mut self, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Io) {
            return outcome;
        }
        let (is_whole, mut stored) = (self.remaining == 0, [0; 4]);
        while self.remaining > 0 {
            self.fill(&mut vec![0; self.remaining.min(CHUNK_BYTES as u64) as usize])?;
        }
        self.source.read_exact(&mut stored).map_err(unreadable)?;
        match outcome {
            _ if u32::from_le_bytes(stored) != self.checksum.finalize() => {
                Err(damaged("its checksum is wrong"))
            }
            Ok(_) if !is_whole => Err(damaged("its parts are shorter than the whole")),
            Err(error) if error.kind() == ErrorKind::InvalidInput => Err(damaged(error)),
            outcome => outcome,
        }
    }
}

fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => truncated(),
        _ => Error::new(ErrorKind::Io, format!("cannot read the index file: {cause}")),
    }
}
