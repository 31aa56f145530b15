//! Rows as Parquet, where some columns keep an input's types or have nulls.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, LargeStringArray, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;

use super::background::Background;
use super::parquet::failure;
use super::{Column, Destination};
use crate::failure::Outcome;

const MOST_WAITING_BATCHES: usize = 2;
/// A row group is held in memory until it is whole.
const MOST_GROUP_BYTES: usize = 128 << 20;

/// It sends the columns of each batch, and then none.
pub struct Writer(Background<Vec<ArrayRef>>);

fn arrays(columns: &[Column], len: usize) -> Vec<ArrayRef> {
    let array = |column: &Column| -> ArrayRef {
        match column {
            Column::Integers(cell) => Arc::new(Int64Array::from_iter_values((0..len).map(cell))),
            Column::Floats(cells) => Arc::new(Float64Array::from(cells[..len].to_vec())),
            Column::Texts(cell) => Arc::new(LargeStringArray::from_iter_values((0..len).map(cell))),
            Column::Typed(cells) => cells.array.slice(0, len),
        }
    };
    columns.iter().map(array).collect()
}

impl Writer {
    pub fn new(
        names: &[String],
        columns: &[Column],
        mut destination: Destination,
    ) -> Outcome<Self> {
        let field =
            |(name, array): (&String, ArrayRef)| Field::new(name, array.data_type().clone(), true);
        let schema =
            Arc::new(Schema::new(Vec::from_iter(names.iter().zip(arrays(columns, 0)).map(field))));
        let background =
            Background::start(MOST_WAITING_BATCHES, move |batches| {
                match write_file(schema, batches.into_iter(), destination.writer()) {
                    Ok(()) => Ok(destination),
                    Err(cause) => Err(failure(&destination, cause)),
                }
            })?;
        Ok(Self(background))
    }

    pub fn write(&mut self, columns: &[Column], len: usize) -> Outcome {
        self.0.send(arrays(columns, len))
    }

    pub fn finish(mut self) -> Outcome {
        self.0.send(Vec::new())?;
        self.0.finish()?.finish()
    }
}

/// If the batches end without an empty one, the join has failed, and no footer is written.
fn write_file(
    schema: SchemaRef,
    batches: impl Iterator<Item = Vec<ArrayRef>>,
    out: impl std::io::Write + Send,
) -> Result<()> {
    let mut batches = batches.peekable();
    if batches.peek().is_none() {
        return Ok(());
    }
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // Parquet's own types are then all that a reader sees, as they are all that was read.
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut file = ArrowWriter::try_new_with_options(out, schema.clone(), options)?;
    for columns in batches {
        if columns.is_empty() {
            return file.close().map(drop);
        }
        file.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
        if file.in_progress_size() > MOST_GROUP_BYTES {
            file.flush()?;
        }
    }
    Ok(())
}
