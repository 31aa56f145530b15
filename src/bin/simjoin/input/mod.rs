//! Reads input files; and here those of vectors, whichever format they have.

mod bits;
pub mod lines;
mod npy;
mod table;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use simjoin::Vectors;

use crate::arguments::{Header, Tables};
use crate::failure::{Failure, Outcome};
use crate::output::Labels;
pub use bits::BitInput;

/// Why a file cannot be read. The caller adds its name.
type Problem = Box<dyn std::error::Error>;

/// Values keep their type, for the library to check and, if it must, to convert.
enum Numbers {
    /// The bits of each value.
    F16(Vec<u16>),
    I8(Vec<i8>),
    U8(Vec<u8>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    I32(Vec<i32>),
    U32(Vec<u32>),
    I64(Vec<i64>),
    U64(Vec<u64>),
}

struct Contents {
    numbers: Numbers,
    /// An empty table does not say.
    dimensions: Option<usize>,
    labels: Option<Vec<String>>,
}

/// Which parts of a table to read.
#[derive(Clone, Copy)]
struct Selection<'s> {
    columns: &'s [String],
    id_column: Option<&'s str>,
    header: Option<Header>,
}

pub struct Input {
    path: PathBuf,
    contents: Contents,
}

impl Input {
    /// The left input, and the right one if there is one.
    pub fn read_both(
        left: &Path,
        right: Option<&Path>,
        tables: &Tables,
    ) -> Outcome<(Self, Option<Self>)> {
        let shared = Selection {
            columns: &tables.columns,
            id_column: tables.id_column.as_deref(),
            header: tables.header,
        };
        let own = Selection {
            columns: &tables.right_columns,
            id_column: tables.right_id_column.as_deref(),
            ..shared
        };
        let mut left = Self::read(left, shared, shared)?;
        let for_right = Selection {
            columns: if own.columns.is_empty() { shared.columns } else { own.columns },
            id_column: own.id_column.or(shared.id_column),
            ..shared
        };
        let mut right = right.map(|path| Self::read(path, for_right, own)).transpose()?;
        if let Some(right) = &mut right {
            let (left, right) = (&mut left.contents.dimensions, &mut right.contents.dimensions);
            (*left, *right) = (left.or(*right), right.or(*left));
        }
        Ok((left, right))
    }

    /// `own` is the part of `selection` that was asked of this very file.
    fn read(path: &Path, selection: Selection, own: Selection) -> Outcome<Self> {
        let read = || -> Result<Contents, Problem> {
            let (reader, is_npy) = open(path)?;
            if !is_npy {
                return table::read(reader, selection);
            }
            if !own.columns.is_empty() || own.id_column.is_some() {
                return Err("a .npy array has no named columns to pick".into());
            }
            npy::read(reader)
        };
        Ok(Self {
            path: path.to_owned(),
            contents: read().map_err(|cause| Failure::in_file(path, cause))?,
        })
    }

    pub fn vectors(&self) -> Outcome<Vectors<'_>> {
        let dimensions = self.contents.dimensions.unwrap_or(1);
        let vectors = match &self.contents.numbers {
            Numbers::F16(bits) => Vectors::from_f16_bits(bits, dimensions),
            Numbers::I8(values) => Vectors::new(values, dimensions),
            Numbers::U8(values) => Vectors::new(values, dimensions),
            Numbers::F32(values) => Vectors::new(values, dimensions),
            Numbers::F64(values) => Vectors::new(values, dimensions),
            Numbers::I32(values) => Vectors::new(values, dimensions),
            Numbers::U32(values) => Vectors::new(values, dimensions),
            Numbers::I64(values) => Vectors::new(values, dimensions),
            Numbers::U64(values) => Vectors::new(values, dimensions),
        };
        vectors.map_err(|cause| Failure::in_file(&self.path, cause))
    }

    pub fn labels(&self) -> Labels<'_> {
        self.contents.labels.as_deref().map_or(Labels::Rows, Labels::Names)
    }
}

/// The file, and whether it is a .npy array.
fn open(path: &Path) -> std::io::Result<(BufReader<File>, bool)> {
    let mut reader = BufReader::with_capacity(1 << 20, File::open(path)?);
    let is_npy = reader.fill_buf()?.starts_with(b"\x93NUMPY")
        || path.extension().is_some_and(|it| it == "npy");
    Ok((reader, is_npy))
}
