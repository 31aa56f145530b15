//! Writes a result as a table, in the format that the flags ask for.

mod choice;
mod destination;
mod draft;
mod npy;
mod parquet;
mod text;

use choice::Choice;
pub use destination::Destination;
use rayon::prelude::*;
use text::Dialect;

use crate::arguments::{Delivery, OutFormat};
use crate::failure::Outcome;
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
    Text(text::Formatter),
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
    pub fn new(delivery: &Delivery, names: &[&str], columns: &[Column]) -> Outcome<Self> {
        let Choice { format, packing } = Choice::of(delivery)?;
        let mut destination = Destination::open(delivery.out.as_deref())?;
        let text = |dialect| {
            let names = names.iter().map(|&name| name.into()).collect();
            Format::Text(text::Formatter { dialect, packing, names })
        };
        let format = match format {
            OutFormat::Csv => text(Dialect::Csv),
            OutFormat::Tsv => text(Dialect::Tsv),
            OutFormat::Jsonl => text(Dialect::JsonLines),
            OutFormat::Npy => {
                // The header holds the number of rows, which is known only at the end.
                destination = destination.rewritable()?;
                Format::Npy(npy::Header::new(names, columns)?)
            }
            OutFormat::Parquet => {
                let writer = parquet::Writer::new(names, columns)
                    .map_err(|cause| destination.failure(cause.into()))?;
                Format::Parquet(Box::new(writer))
            }
        };
        let header = match &format {
            Format::Text(formatter) => formatter.header(),
            Format::Npy(header) => header.bytes(),
            Format::Parquet(_) => Vec::new(),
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
                Format::Text(formatter) => {
                    pieces.map(|rows| formatter.rows(columns, rows)).collect()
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
            Format::Text(_) => {}
            Format::Npy(header) => self.destination.rewrite_start(&header.bytes())?,
            Format::Parquet(writer) => {
                let rest =
                    writer.finish().map_err(|cause| self.destination.failure(cause.into()))?;
                self.destination.write(&rest)?;
            }
        }
        self.destination.finish()
    }

    /// One integer: bare in CSV and TSV, and else as a table of one cell.
    pub fn finish_with(mut self, number: u64) -> Outcome {
        match &self.format {
            Format::Text(formatter) if formatter.dialect != Dialect::JsonLines => {
                self.header = formatter.packed(format!("{number}\n").into())
            }
            _ => self.write(&[Column::Integers(Box::new(|_| number as i64))], 1)?,
        }
        self.finish()
    }
}
