//! Rows as a .npy array: of int64 with a column for each, or of records if some are floats.

use std::ops::Range;

use super::Column;
use crate::failure::{Failure, Outcome};

/// Leaves room for any number of rows, which is known only at the end.
const HEADER_BYTES: usize = 192;

pub struct Header {
    descr: String,
    /// What follows the rows in the shape.
    width: String,
    pub rows: u64,
}

impl Header {
    pub fn new(names: &[String], columns: &[Column]) -> Outcome<Self> {
        let field = |(name, column): (&String, &Column)| {
            match column {
            Column::Integers(_) => Ok(format!("('{name}', '<i8')")),
            Column::Floats(_) => Ok(format!("('{name}', '<f8')")),
            Column::Typed(_) => Err(Failure::Usage("a .npy array holds no kept or empty cells; leave out --keep and --unmatched, or write CSV or Parquet".into())),
            Column::Texts(_) => Err(Failure::Usage(
                "a .npy array holds no ids of text; leave out --id-column, or write CSV or Parquet"
                    .into(),
            )),
        }
        };
        let fields = names.iter().zip(columns).map(field).collect::<Outcome<Vec<_>>>()?.join(", ");
        Ok(match columns.iter().all(|column| matches!(column, Column::Integers(_))) {
            true => Self { descr: "'<i8'".into(), width: format!(" {}", columns.len()), rows: 0 },
            false => Self { descr: format!("[{fields}]"), width: String::new(), rows: 0 },
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (Self { descr, width, rows }, len) = (self, HEADER_BYTES - 10);
        let text =
            format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({rows},{width}), }}");
        [
            b"\x93NUMPY\x01\x00",
            &(len as u16).to_le_bytes()[..],
            format!("{text:0$}\n", len - 1).as_bytes(),
        ]
        .concat()
    }
}

pub fn format(columns: &[Column], rows: Range<usize>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(8 * columns.len() * rows.len());
    for at in rows {
        for column in columns {
            bytes.extend(match column {
                Column::Integers(cell) => cell(at).to_le_bytes(),
                Column::Floats(cells) => cells[at].to_le_bytes(),
                Column::Texts(_) | Column::Typed(_) => unreachable!("the header refused it"),
            });
        }
    }
    bytes
}
