//! Writes a result as a table, in the format that the flags ask for.

mod background;
mod choice;
mod destination;
mod draft;
mod npy;
mod parquet;
mod text;
mod typed_parquet;

use std::ops::Range;

use background::Background;
use choice::Choice;
pub use destination::Destination;
pub use draft::remove_draft;
use rayon::prelude::*;
use text::Dialect;

use crate::arguments::{Delivery, OutFormat};
use crate::failure::Outcome;
use crate::input::kept::TypedCells;
use crate::input::{Names, Rows};

const ROWS_A_PIECE: usize = 1 << 14;
/// These two bound the memory that encoded rows take while they wait for a slow reader.
const MOST_PIECES_A_ROUND: usize = 128;
const MOST_WAITING_ROUNDS: usize = 2;

type Cells<'c, T> = Box<dyn Fn(usize) -> T + Sync + 'c>;

pub enum Column<'c> {
    Integers(Cells<'c, i64>),
    Floats(&'c [f64]),
    Texts(Cells<'c, &'c str>),
    /// Cells of any type, which may be null.
    Typed(TypedCells),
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

/// Cuts `rows` into what one thread takes at a time.
fn pieces(rows: Range<usize>) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let end = rows.end;
    rows.into_par_iter()
        .step_by(ROWS_A_PIECE)
        .map(move |first| first..end.min(first + ROWS_A_PIECE))
}

/// A format in which one row follows another, so that any rows can be encoded apart.
enum RowFormat {
    Text(text::Formatter),
    Npy(npy::Header),
}

struct RowWriter {
    format: RowFormat,
    /// It waits for the first rows, so that an early error prints nothing.
    header: Option<Vec<u8>>,
    background: Background<Vec<Vec<u8>>>,
}

impl RowWriter {
    fn new(format: RowFormat, mut destination: Destination) -> Outcome<Self> {
        let header = Some(match &format {
            RowFormat::Text(formatter) => formatter.header(),
            RowFormat::Npy(header) => header.bytes(),
        });
        let background = Background::<Vec<Vec<u8>>>::start(MOST_WAITING_ROUNDS, move |rounds| {
            rounds.into_iter().flatten().try_for_each(|piece| destination.write(&piece))?;
            Ok(destination)
        })?;
        Ok(Self { format, header, background })
    }

    fn write_header(&mut self) -> Outcome {
        self.header.take().map_or(Ok(()), |header| self.background.send(vec![header]))
    }

    fn write(&mut self, columns: &[Column], len: usize) -> Outcome {
        self.write_header()?;
        let round = (4 * rayon::current_num_threads()).min(MOST_PIECES_A_ROUND) * ROWS_A_PIECE;
        for rows in (0..len).step_by(round).map(|first| first..len.min(first + round)) {
            let encoded = match &mut self.format {
                RowFormat::Text(formatter) => {
                    pieces(rows).map(|rows| formatter.rows(columns, rows)).collect()
                }
                RowFormat::Npy(header) => {
                    header.rows += rows.len() as u64;
                    pieces(rows).map(|rows| npy::format(columns, rows)).collect()
                }
            };
            self.background.send(encoded)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Outcome {
        self.write_header()?;
        let mut destination = self.background.finish()?;
        if let RowFormat::Npy(header) = self.format {
            destination.rewrite_start(&header.bytes())?;
        }
        destination.finish()
    }
}

enum Writer {
    Rows(RowWriter),
    Parquet(parquet::Writer),
    TypedParquet(typed_parquet::Writer),
}

pub struct TableWriter(Writer);

impl TableWriter {
    /// Only the types of `columns` count here.
    pub fn new(delivery: &Delivery, names: &[impl ToString], columns: &[Column]) -> Outcome<Self> {
        let Choice { format, packing } = Choice::of(delivery)?;
        let names = &Vec::from_iter(names.iter().map(ToString::to_string));
        if format != OutFormat::Parquet {
            text::check_types(names, columns)?;
        }
        let mut destination = Destination::open(delivery.out.as_deref())?;
        let text = |dialect| RowFormat::Text(text::Formatter::new(dialect, packing, names));
        let format = match format {
            OutFormat::Csv => text(Dialect::Csv),
            OutFormat::Tsv => text(Dialect::Tsv),
            OutFormat::Jsonl => text(Dialect::JsonLines),
            OutFormat::Npy => {
                // The header holds the number of rows, which is known only at the end.
                destination = destination.rewritable()?;
                RowFormat::Npy(npy::Header::new(names, columns)?)
            }
            OutFormat::Parquet
                if columns.iter().any(|column| matches!(column, Column::Typed(_))) =>
            {
                return Ok(Self(Writer::TypedParquet(typed_parquet::Writer::new(
                    names,
                    columns,
                    destination,
                )?)));
            }
            OutFormat::Parquet => {
                let writer = parquet::Writer::new(names, columns, destination)?;
                return Ok(Self(Writer::Parquet(writer)));
            }
        };
        Ok(Self(Writer::Rows(RowWriter::new(format, destination)?)))
    }

    /// Returns once it needs `columns` no more. A failure to write them may show only in a later call.
    pub fn write(&mut self, columns: &[Column], len: usize) -> Outcome {
        match &mut self.0 {
            Writer::Rows(writer) => writer.write(columns, len),
            Writer::Parquet(writer) => writer.write(columns, len),
            Writer::TypedParquet(writer) => writer.write(columns, len),
        }
    }

    pub fn finish(self) -> Outcome {
        match self.0 {
            Writer::Rows(writer) => writer.finish(),
            Writer::Parquet(writer) => writer.finish(),
            Writer::TypedParquet(writer) => writer.finish(),
        }
    }

    /// One integer: bare in CSV and TSV, and else as a table of one cell.
    pub fn finish_with(mut self, number: u64) -> Outcome {
        match &mut self.0 {
            Writer::Rows(RowWriter { format: RowFormat::Text(formatter), header, .. })
                if formatter.dialect != Dialect::JsonLines =>
            {
                *header = Some(formatter.packed(format!("{number}\n").into()));
            }
            _ => self.write(&[Column::Integers(Box::new(|_| number as i64))], 1)?,
        }
        self.finish()
    }
}
