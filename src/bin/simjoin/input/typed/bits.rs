//! Bit strings from typed columns of integers, booleans or bytes, or of lists of those.

use super::Table;
use super::value::Value;
use crate::input::bits::{INTEGERS_WANTED, Packed, doubt_about_signs};
use crate::input::missing::{Missing, REMEDY};
use crate::input::{Problem, Rows};

impl Table {
    /// An integer gives all the bits of its type. A row that is missing as a whole matches nothing, as an
    /// empty line does. One that is missing in part does so only under `--skip-missing`.
    pub fn bits(&self, missing: Missing) -> Result<(Packed, Rows), Problem> {
        let markers: Vec<i128> =
            missing.markers.iter().filter_map(|marker| marker.trim().parse().ok()).collect();
        let mut cells: Vec<_> = self.columns.iter().map(|column| column.cells()).collect();
        let mut widths = vec![None; cells.len()];
        let (mut bytes, mut are_missing) = (Vec::new(), Vec::with_capacity(self.len()));
        for row in 0..self.len() {
            let (row_start, mut gap) = (bytes.len(), None);
            for ((column, cells), width) in self.columns.iter().zip(&mut cells).zip(&mut widths) {
                let cell_start = bytes.len();
                let mut is_whole = true;
                for value in cells.next().into_iter().flatten() {
                    match value {
                        Value::Null => is_whole = false,
                        Value::Integer { value, .. } if markers.contains(&value) => {
                            is_whole = false
                        }
                        Value::Integer { value, bytes: len } => bytes
                            .extend(&value.to_be_bytes()[size_of::<i128>() - usize::from(len)..]),
                        Value::Bytes(more) => bytes.extend(more),
                        _ => {
                            let holds = format!("neither integers nor bytes: {INTEGERS_WANTED}");
                            return Err(self.fault(column, row, holds));
                        }
                    }
                }
                let len = bytes.len() - cell_start;
                if !is_whole || len == 0 {
                    gap = gap.or(Some(column));
                } else if let Some(first) = width.replace(len)
                    && len != first
                {
                    let holds = format!("{} bits, and the first holds {}", 8 * len, 8 * first);
                    return Err(self.fault(column, row, holds));
                }
            }
            match gap {
                Some(column) if bytes.len() > row_start && !missing.skips_rows => {
                    return Err(self.fault(column, row, format!("no value; {REMEDY}")));
                }
                Some(_) => bytes.truncate(row_start),
                None => {}
            }
            are_missing.push(gap.is_some());
        }
        let mut rows = self.rows()?;
        rows.leave_out(&mut are_missing, |&is_missing| is_missing)?;
        rows.warnings.extend(self.doubt_about_bits(&bytes));
        let row_bytes = bytes.len().checked_div(are_missing.len());
        Ok((Packed { bytes, row_bytes }, rows))
    }

    fn doubt_about_bits(&self, bytes: &[u8]) -> Option<String> {
        let values = || self.columns.iter().flat_map(|column| column.cells().flatten());
        // Some writers store text as plain bytes.
        if !bytes.is_empty()
            && bytes.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'x')
            && values().any(|value| matches!(value, Value::Bytes(_)))
        {
            return Some("the bytes are compared as they are, but all are hexadecimal digits; if they spell the bits, store the column as strings".into());
        }
        doubt_about_signs(values().map(|value| match value {
            Value::Integer { value, .. } => value as f64,
            _ => f64::NAN,
        }))
    }
}
