//! A Parquet file. The decoder checks each page that has a checksum.

use arrow_array::ArrayRef;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;

use super::{Table, frame};
use crate::input::selection::Selection;
use crate::input::{Problem, damaged};

/// Few enough for the texts of one array to stay within its 32-bit offsets.
const ROWS_AT_ONCE: usize = 1 << 13;

pub fn read(bytes: Vec<u8>, selection: Selection) -> Result<Table, Problem> {
    let file = Bytes::from(bytes);
    // Parquet's own types say all that matters here, and a stored Arrow schema may name types that
    // only its writer knows.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::load(&file, options).map_err(damaged)?;
    let about = metadata.metadata().file_metadata();
    // The decoder trusts the file's count of rows, and reads none if that is 0.
    let in_groups: i64 = metadata.metadata().row_groups().iter().map(|it| it.num_rows()).sum();
    if in_groups != about.num_rows() {
        return Err(damaged(format!(
            "its groups have {in_groups} rows, and it promises {}",
            about.num_rows()
        )));
    }
    let pandas = about.key_value_metadata().into_iter().flatten().find(|it| it.key == "pandas");
    let pandas = pandas.and_then(|entry| entry.value.as_deref());
    frame::select(metadata.schema(), pandas, selection, |fields| {
        fields.par_iter().map(|&field| read_field(&file, &metadata, field)).collect()
    })
}

fn read_field(
    file: &Bytes,
    metadata: &ArrowReaderMetadata,
    field: usize,
) -> Result<Vec<ArrayRef>, Problem> {
    let read_group = |group: usize| -> Result<Vec<ArrayRef>, Problem> {
        let batches =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone())
                .with_projection(ProjectionMask::roots(metadata.parquet_schema(), [field]))
                .with_row_groups(vec![group])
                .with_batch_size(ROWS_AT_ONCE)
                .build()
                .map_err(damaged)?;
        batches.map(|batch| Ok(batch.map_err(damaged)?.column(0).clone())).collect()
    };
    let groups = (0..metadata.metadata().num_row_groups()).into_par_iter().map(read_group);
    let arrays = groups.collect::<Result<Vec<_>, _>>()?.concat();
    let rows: usize = arrays.iter().map(|array| array.len()).sum();
    let promised = metadata.metadata().file_metadata().num_rows();
    if rows as i64 != promised {
        let name = metadata.schema().field(field).name();
        return Err(damaged(format!("the column `{name}` has {rows} of its {promised} rows")));
    }
    Ok(arrays)
}
