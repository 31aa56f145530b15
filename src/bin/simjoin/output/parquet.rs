//! Rows as Parquet, a row group at a time.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::Column;

const ROWS_A_GROUP: usize = 1 << 21;

/// A column of the next row group. Only the list of its type is used.
#[derive(Default)]
struct Waiting {
    integers: Vec<i64>,
    floats: Vec<f64>,
    texts: Vec<ByteArray>,
}

pub struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Waiting>,
    rows: usize,
}

impl Writer {
    pub fn new(names: &[&str], columns: &[Column]) -> Result<Self> {
        let field = |(name, column): (&&str, &Column)| match column {
            Column::Integers(_) => format!("REQUIRED INT64 {name};"),
            Column::Floats(_) => format!("REQUIRED DOUBLE {name};"),
            Column::Texts(_) => format!("REQUIRED BYTE_ARRAY {name} (STRING);"),
        };
        let fields: String = names.iter().zip(columns).map(field).collect();
        let schema = parse_message_type(&format!("message simjoin {{ {fields} }}"))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, columns: columns.iter().map(|_| Waiting::default()).collect(), rows: 0 })
    }

    /// Returns the bytes that are ready.
    pub fn add(&mut self, columns: &[Column], rows: Range<usize>) -> Result<Vec<u8>> {
        for (waiting, column) in self.columns.iter_mut().zip(columns) {
            match column {
                Column::Integers(cell) => waiting.integers.extend(rows.clone().map(cell)),
                Column::Floats(cells) => waiting.floats.extend(&cells[rows.clone()]),
                Column::Texts(cell) => waiting.texts.extend(rows.clone().map(|at| cell(at).into())),
            }
        }
        self.rows += rows.len();
        if self.rows >= ROWS_A_GROUP {
            self.write_group()?;
        }
        Ok(std::mem::take(self.file.inner_mut()))
    }

    /// Returns the last bytes.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.file.into_inner()
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for Waiting { integers, floats, texts } in self.columns.iter_mut().map(std::mem::take) {
            let mut column = group.next_column()?.expect("the schema has each column");
            match (integers.is_empty(), floats.is_empty()) {
                (false, _) => column.typed::<Int64Type>().write_batch(&integers, None, None),
                (_, false) => column.typed::<DoubleType>().write_batch(&floats, None, None),
                _ => column.typed::<ByteArrayType>().write_batch(&texts, None, None),
            }?;
            column.close()?;
        }
        self.rows = 0;
        group.close().map(drop)
    }
}
