//! Arrow IPC: a file, which is also Feather of version 2, or a stream.

use std::io::Cursor;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::{Table, frame};
use crate::input::selection::Selection;
use crate::input::{Problem, damaged};

pub fn read(bytes: &[u8], selection: Selection) -> Result<Table, Problem> {
    let schema = open(bytes, None)?.schema();
    let pandas = schema.metadata().get("pandas").map(String::as_str);
    frame::select(&schema, pandas, selection, |fields| {
        let mut of_fields = vec![Vec::new(); fields.len()];
        for batch in open(bytes, Some(fields.to_vec()))? {
            for (arrays, array) in of_fields.iter_mut().zip(batch.map_err(damaged)?.columns()) {
                arrays.push(array.clone());
            }
        }
        Ok(of_fields)
    })
}

/// Only the `fields` are decoded, if any are given.
fn open(
    bytes: &[u8],
    fields: Option<Vec<usize>>,
) -> Result<Box<dyn RecordBatchReader + '_>, Problem> {
    Ok(if bytes.starts_with(b"ARROW1") {
        Box::new(FileReader::try_new(Cursor::new(bytes), fields).map_err(damaged)?)
    } else {
        Box::new(StreamReader::try_new(bytes, fields).map_err(damaged)?)
    })
}
