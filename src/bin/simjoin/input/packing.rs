//! Compressed files and zip archives. Their first bytes tell them, whatever their names are.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use zip::ZipArchive;

use super::{Problem, damaged};

pub type Stream = Box<dyn BufRead + Send>;

#[derive(Clone, Copy)]
pub enum Packing {
    Gzip,
    Xz,
    Bzip2,
    Zstandard,
}

impl Packing {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            // An .fvecs file may start with any two bytes, but not with a compression method after them.
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // Text may start with these letters, but not with the mark of a block or of the end too.
            [b'B', b'Z', b'h', _, rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            // The second form is a skippable frame, which parallel compressors write first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Self::Zstandard)
            }
            _ => None,
        }
    }

    /// Each decoder goes on through members that were packed apart, as parallel compressors write them.
    pub fn unpack(self, packed: Stream) -> io::Result<Stream> {
        let unpacked: Box<dyn Read + Send> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(packed, true)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Zstandard => Box::new(zstd::Decoder::with_buffer(packed)?),
        };
        Ok(Box::new(BufReader::new(unpacked)))
    }
}

/// What a zip archive is.
pub enum Zipped {
    Workbook,
    /// NumPy's .npz.
    Arrays,
    /// One packed file, as pandas writes to a name that ends in `.zip`.
    File {
        name: String,
        bytes: Vec<u8>,
    },
}

impl Zipped {
    pub fn of(archive: &[u8]) -> Result<Self, Problem> {
        let mut archive = Archive::open(archive)?;
        let has = |name: &str| archive.names.iter().any(|it| it == name);
        match &archive.names.clone()[..] {
            _ if has("xl/workbook.xml") => Ok(Self::Workbook),
            _ if has("xl/workbook.bin") || has("content.xml") => {
                Err("it is an .xlsb or OpenDocument file; save it as .xlsx or as CSV".into())
            }
            names if names.iter().all(|name| name.ends_with(".npy")) => Ok(Self::Arrays),
            [name] => Ok(Self::File { name: name.clone(), bytes: archive.read(name)? }),
            _ => Err("it is a zip archive of several files; unpack the one to join".into()),
        }
    }
}

pub struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// Those of its files, without folders and what macOS adds.
    pub names: Vec<String>,
}

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Problem> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let names = zip.file_names().map(|name| name.map(String::from));
        let mut names: Vec<String> = names.collect::<Result<_, _>>().map_err(damaged)?;
        names.retain(|name| !name.ends_with('/') && !name.starts_with("__MACOSX/"));
        Ok(Self { zip, names })
    }

    /// Unpacks a file, and checks its checksum.
    pub fn read(&mut self, name: &str) -> Result<Vec<u8>, Problem> {
        let mut bytes = Vec::new();
        self.zip.by_name(name)?.read_to_end(&mut bytes).map_err(damaged)?;
        Ok(bytes)
    }
}
