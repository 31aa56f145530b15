//! Rows as Parquet. Each column of each row group is encoded by a task of its own, and one thread
//! appends them in order.

use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, TypePtr};
use rayon::prelude::*;

use super::background::Background;
use super::{Column, Destination, pieces};
use crate::failure::{Failure, Outcome};

const ROWS_A_GROUP: usize = 1 << 19;
/// The row groups that may be in the making, which bounds the memory that they take.
const MOST_WAITING_GROUPS: usize = 16;
/// The encoder hands on 8 KiB at a time. This gathers those for fewer system calls, within the cache.
const BUFFER_BYTES: usize = 256 << 10;

const TYPED: &str = "a table with typed columns has a writer of its own";

/// Some cells of one column.
enum Piece {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Texts { text: Bytes, cells: Vec<Range<usize>> },
}

impl Piece {
    fn of(column: &Column, rows: Range<usize>) -> Self {
        match column {
            Column::Integers(cell) => Self::Integers(rows.map(cell).collect()),
            Column::Typed(_) => unreachable!("{TYPED}"),
            Column::Floats(cells) => Self::Floats(cells[rows].to_vec()),
            Column::Texts(cell) => {
                let mut text = String::new();
                let push = |cell: &str| {
                    text.push_str(cell);
                    text.len() - cell.len()..text.len()
                };
                let cells = rows.map(cell).map(push).collect();
                Self::Texts { text: text.into(), cells }
            }
        }
    }
}

/// One column of one row group, encoded.
struct Chunk {
    bytes: Bytes,
    summary: ColumnCloseResult,
}

/// The chunks of a row group, each of which arrives when its task ends.
type Group = Vec<Receiver<Result<Chunk>>>;

pub struct Writer {
    schema: SchemaDescriptor,
    /// The pieces of each column of the next row group, and their rows.
    waiting: Vec<Vec<Piece>>,
    rows: usize,
    background: Background<Group>,
}

impl Writer {
    pub fn new(
        names: &[String],
        columns: &[Column],
        mut destination: Destination,
    ) -> Outcome<Self> {
        let field = |(name, column): (&String, &Column)| match column {
            Column::Integers(_) => format!("REQUIRED INT64 {name};"),
            Column::Typed(_) => unreachable!("{TYPED}"),
            Column::Floats(_) => format!("REQUIRED DOUBLE {name};"),
            Column::Texts(_) => format!("REQUIRED BYTE_ARRAY {name} (STRING);"),
        };
        let fields: String = names.iter().zip(columns).map(field).collect();
        let root = parse_message_type(&format!("message simjoin {{ {fields} }}"))
            .map(Arc::new)
            .map_err(|cause| failure(&destination, cause))?;
        let schema = SchemaDescriptor::new(root.clone());
        let most_waiting = rayon::current_num_threads().min(MOST_WAITING_GROUPS);
        let background = Background::start(most_waiting, move |groups| {
            match write_file(root, groups, destination.writer()) {
                Ok(()) => Ok(destination),
                Err(cause) => Err(failure(&destination, cause)),
            }
        })?;
        let waiting = columns.iter().map(|_| Vec::new()).collect();
        Ok(Self { schema, waiting, rows: 0, background })
    }

    pub fn write(&mut self, columns: &[Column], len: usize) -> Outcome {
        let mut done = 0;
        while done < len {
            let rows = done..len.min(done + ROWS_A_GROUP - self.rows);
            self.waiting.par_iter_mut().zip(columns).for_each(|(waiting, column)| {
                waiting.par_extend(pieces(rows.clone()).map(|rows| Piece::of(column, rows)));
            });
            (done, self.rows) = (rows.end, self.rows + rows.len());
            if self.rows == ROWS_A_GROUP {
                self.start_group()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Outcome {
        if self.rows > 0 {
            self.start_group()?;
        }
        self.background.send(Group::new())?;
        self.background.finish()?.finish()
    }

    fn start_group(&mut self) -> Outcome {
        let start = |(pieces, column): (&mut Vec<Piece>, &ColumnDescPtr)| {
            let (pieces, column) = (std::mem::take(pieces), column.clone());
            let (sender, receiver) = mpsc::channel();
            rayon::spawn_fifo(move || _ = sender.send(encode(column, pieces)));
            receiver
        };
        let group = self.waiting.iter_mut().zip(self.schema.columns()).map(start).collect();
        self.rows = 0;
        self.background.send(group)
    }
}

/// Integers within a range of 2³¹, as row numbers are, take their differences in a few bits each.
/// A dictionary pays only for texts, since a group has too many different numbers.
fn properties(pieces: &[Piece]) -> WriterProperties {
    let builder = WriterProperties::builder().set_dictionary_enabled(false);
    let is_narrow = |piece: &Piece| match (piece, &pieces[0]) {
        (Piece::Integers(cells), Piece::Integers(first)) => {
            cells.iter().fold(0, |all, cell| all | cell.abs_diff(first[0])) < 1 << 30
        }
        _ => false,
    };
    match pieces[0] {
        _ if pieces.iter().all(is_narrow) => builder.set_encoding(Encoding::DELTA_BINARY_PACKED),
        Piece::Texts { .. } => builder.set_dictionary_enabled(true),
        _ => builder,
    }
    .set_compression(Compression::SNAPPY)
    .build()
}

fn encode(column: ColumnDescPtr, pieces: Vec<Piece>) -> Result<Chunk> {
    // Untouched room costs nothing, and growing would copy.
    let mut sink = TrackedWrite::new(Vec::with_capacity(9 * ROWS_A_GROUP));
    let pages = Box::new(SerializedPageWriter::new(&mut sink));
    let mut writer = get_column_writer(column, Arc::new(properties(&pieces)), pages);
    for piece in pieces {
        match (&mut writer, piece) {
            (ColumnWriter::Int64ColumnWriter(writer), Piece::Integers(cells)) => {
                writer.write_batch(&cells, None, None)
            }
            (ColumnWriter::DoubleColumnWriter(writer), Piece::Floats(cells)) => {
                writer.write_batch(&cells, None, None)
            }
            (ColumnWriter::ByteArrayColumnWriter(writer), Piece::Texts { text, cells }) => {
                let cells: Vec<_> = cells.into_iter().map(|cell| text.slice(cell).into()).collect();
                writer.write_batch(&cells, None, None)
            }
            _ => unreachable!("the schema has the columns' types"),
        }?;
    }
    let summary = writer.close()?;
    Ok(Chunk { bytes: sink.into_inner()?.into(), summary })
}

/// A group with no columns ends the result. Without one the join has failed, and no footer is
/// written, so that no reader of a pipe takes a part for the whole.
fn write_file(schema: TypePtr, groups: Receiver<Group>, out: impl Write + Send) -> Result<()> {
    let Ok(first) = groups.recv() else { return Ok(()) };
    let out = BufWriter::with_capacity(BUFFER_BYTES, out);
    let mut file = SerializedFileWriter::new(out, schema, Arc::default())?;
    for chunks in [first].into_iter().chain(groups) {
        if chunks.is_empty() {
            return file.close().map(drop);
        }
        let mut group = file.next_row_group()?;
        for chunk in chunks {
            let Chunk { bytes, summary } = chunk.recv().expect("a task sends its outcome")?;
            group.append_column(&bytes, summary)?;
        }
        group.close()?;
    }
    Ok(())
}

/// The system's own error tells a closed pipe from a full disk.
pub fn failure(destination: &Destination, cause: ParquetError) -> Failure {
    destination.failure(match cause {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |it| *it),
        cause => cause.into(),
    })
}
