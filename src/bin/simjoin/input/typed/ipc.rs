//! Arrow IPC: a file, which is also Feather of version 2, or a stream.

use std::io::Cursor;

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::{Table, frame};
use crate::input::selection::Selection;
use crate::input::{Problem, damaged};

/// A file starts with this, and then holds a stream and a footer that lists the stream's batches.
const FILE_MARK: &[u8] = b"ARROW1\0\0";

pub fn read(bytes: &[u8], selection: Selection) -> Result<Table, Problem> {
    let is_file = bytes.starts_with(FILE_MARK);
    let schema = match is_file {
        true => FileReader::try_new(Cursor::new(bytes), None).map_err(damaged)?.schema(),
        false => StreamReader::try_new(bytes, None).map_err(damaged)?.schema(),
    };
    let pandas = schema.metadata().get("pandas").map(String::as_str);
    frame::select(&schema, pandas, selection, |fields| {
        let read_batches = if is_file { batches_of_file } else { batches_of_stream };
        let batches = read_batches(bytes, fields).map_err(damaged)?;
        let arrays = |at| batches.iter().map(|batch| batch.column(at).clone()).collect();
        Ok((0..fields.len()).map(arrays).collect())
    })
}

/// Only the `fields` are decoded.
fn batches_of_stream(bytes: &[u8], fields: &[usize]) -> Result<Vec<RecordBatch>, Problem> {
    Ok(StreamReader::try_new(bytes, Some(fields.to_vec()))?.collect::<Result<_, _>>()?)
}

fn batches_of_file(bytes: &[u8], fields: &[usize]) -> Result<Vec<RecordBatch>, Problem> {
    let reader = FileReader::try_new(Cursor::new(bytes), Some(fields.to_vec()))?;
    let listed = reader.num_batches();
    let batches: Vec<RecordBatch> = reader.collect::<Result<_, _>>()?;
    // The format has no checksums, and the decoder takes some kinds of damage for the table's end.
    let has_unlisted =
        || batches_of_stream(&bytes[FILE_MARK.len()..], fields).is_ok_and(|it| !it.is_empty());
    if batches.len() != listed || (listed == 0 && has_unlisted()) {
        return Err("its footer does not list the batches that it holds".into());
    }
    Ok(batches)
}
