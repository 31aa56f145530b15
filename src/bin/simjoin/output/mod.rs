//! Writes a result as a table, in the format that the file's name asks for.

mod csv;
mod destination;
mod npy;
mod parquet;

use std::path::Path;

pub use destination::Destination;
use rayon::prelude::*;

use crate::failure::{Failure, Outcome};
use crate::input::{Names, Rows};

const ROWS_A_PIECE: usize = 1 << 14;

type Cells<'c, T> = Box<dyn Fn(usize) -> T + Sync + 'c>;

pub enum Column<'c> {
    Integers(Cells<'c, i64>),
    Floats(&'c [f64]),
    Texts(Cells<'c, &'c str>),
}

impl<'c> Column<'c> {
    /// What `rows` calls each row that `row_at` gives.
    pub fn naming(rows: &'c Rows, row_at: impl Fn(usize) -> u32 + Sync + 'c) -> Self {
        match &rows.names {
            None => Self::Integers(Box::new(move |at| row_at(at).into())),
            Some(Names::Integers(names)) => {
                Self::Integers(Box::new(move |at| names[row_at(at) as usize]))
            }
            Some(Names::Texts(names)) => {
                Self::Texts(Box::new(move |at| &names[row_at(at) as usize]))
            }
        }
    }
}

enum Format {
    Csv { is_gzip: bool },
    Npy(npy::Header),
    Parquet(Box<parquet::Writer>),
}

pub struct TableWriter {
    destination: Destination,
    format: Format,
    /// It waits for the first rows, so that an early error prints nothing.
    header: Vec<u8>,
}

impl TableWriter {
    /// Only the types of `columns` count here.
    pub fn new(path: Option<&Path>, names: &[&str], columns: &[Column]) -> Outcome<Self> {
        let format = format_of(path)?;
        let destination = Destination::open(path)?;
        let (format, header) = match format.as_str() {
            "npy" => {
                let header = npy::Header::new(names, columns)?;
                let bytes = header.bytes();
                (Format::Npy(header), bytes)
            }
            "parquet" => {
                let writer = parquet::Writer::new(names, columns)
                    .map_err(|cause| destination.failure(cause.into()))?;
                (Format::Parquet(Box::new(writer)), Vec::new())
            }
            other => {
                let is_gzip = other == "gz";
                (
                    Format::Csv { is_gzip },
                    csv::packed(format!("{}\n", names.join(",")).into(), is_gzip),
                )
            }
        };
        Ok(Self { destination, format, header })
    }

    pub fn write(&mut self, columns: &[Column], len: usize) -> Outcome {
        self.destination.write(&std::mem::take(&mut self.header))?;
        let round = 4 * rayon::current_num_threads() * ROWS_A_PIECE;
        for rows in (0..len).step_by(round).map(|first| first..len.min(first + round)) {
            let pieces = rows
                .clone()
                .into_par_iter()
                .step_by(ROWS_A_PIECE)
                .map(|first| first..rows.end.min(first + ROWS_A_PIECE));
            let pieces: Vec<Vec<u8>> = match &mut self.format {
                &mut Format::Csv { is_gzip } => {
                    pieces.map(|rows| csv::packed(csv::format(columns, rows), is_gzip)).collect()
                }
                Format::Npy(header) => {
                    header.rows += rows.len() as u64;
                    pieces.map(|rows| npy::format(columns, rows)).collect()
                }
                Format::Parquet(writer) => {
                    vec![
                        writer
                            .add(columns, rows)
                            .map_err(|cause| self.destination.failure(cause.into()))?,
                    ]
                }
            };
            pieces.iter().try_for_each(|piece| self.destination.write(piece))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Outcome {
        self.destination.write(&self.header)?;
        match self.format {
            Format::Csv { .. } => {}
            Format::Npy(header) => self.destination.rewrite_start(&header.bytes())?,
            Format::Parquet(writer) => {
                let rest =
                    writer.finish().map_err(|cause| self.destination.failure(cause.into()))?;
                self.destination.write(&rest)?;
            }
        }
        self.destination.finish()
    }

    /// One integer; in a binary format, as a table of one cell.
    pub fn finish_with(mut self, number: u64) -> Outcome {
        match self.format {
            Format::Csv { is_gzip } => {
                self.header = csv::packed(format!("{number}\n").into(), is_gzip)
            }
            _ => self.write(&[Column::Integers(Box::new(|_| number as i64))], 1)?,
        }
        self.finish()
    }
}

/// The name's extension, unless it promises a packing that the file would not have.
fn format_of(path: Option<&Path>) -> Outcome<String> {
    let [inner, last] = [path.and_then(Path::file_stem).map(Path::new), path].map(|path| {
        path.and_then(Path::extension).unwrap_or_default().to_string_lossy().to_lowercase()
    });
    match (inner.as_str(), last.as_str()) {
        ("npy" | "parquet", "gz") | (_, "zst" | "bz2" | "xz" | "zip" | "npz") => {
            Err(Failure::Usage("--out packs only CSV, and only as .gz".into()))
        }
        _ => Ok(last),
    }
}
