//! Vectors from typed columns. A list gives as many coordinates as it is long.

use arrow_schema::DataType;

use super::Table;
use super::column::{Cell, Column};
use super::value::Value;
use crate::input::Problem;
use crate::input::missing::{Missing, REMEDY};
use crate::input::table::{plain_number, vector_parts};
use crate::input::vectors::{Contents, Numbers};

impl Table {
    /// The coordinates get the narrowest type of float that holds every column's values exactly.
    pub fn vectors(&self, missing: Missing) -> Result<Contents, Problem> {
        use DataType::*;
        let all_are = |types: &[DataType]| {
            self.columns.iter().flat_map(Column::types).all(|it| types.contains(it))
        };
        let columns = &self.columns[..];
        let numbers = if all_are(&[Float16]) {
            let bits = |number| half::f16::from_f64(number).to_bits();
            Numbers::F16(self.interleave(columns, missing, bits)?.into())
        } else if all_are(&[Float16, Float32, Boolean, Int8, UInt8, Int16, UInt16]) {
            Numbers::F32(self.interleave(columns, missing, |number| number as f32)?.into())
        } else {
            Numbers::F64(self.interleave(columns, missing, |number| number)?.into())
        };
        let radii = match &self.radius {
            Some(column) if width_of(column, missing) > 1 => {
                return Err(
                    format!("the column `{}` holds lists, and no radii", column.name).into()
                );
            }
            Some(column) => Some(self.interleave(std::slice::from_ref(column), missing, |it| it)?),
            None => None,
        };
        let dimensions = numbers.len().checked_div(self.len());
        Ok(Contents {
            numbers,
            dimensions,
            column_names: self.column_names().cloned().collect(),
            radii,
            rows: self.rows()?,
        })
    }

    /// The columns' numbers, row after row, with NaN for those that are missing and may be skipped.
    fn interleave<T: bytemuck::Zeroable + Send>(
        &self,
        columns: &[Column],
        missing: Missing,
        convert: impl Fn(f64) -> T + Sync,
    ) -> Result<Vec<T>, Problem> {
        let widths: Vec<usize> = columns.iter().map(|column| width_of(column, missing)).collect();
        let dimensions: usize = widths.iter().sum();
        let mut all = bytemuck::allocation::try_zeroed_vec(self.len().saturating_mul(dimensions))
            .map_err(|()| "it does not fit in memory")?;
        let mut first_axis = 0;
        for (column, width) in columns.iter().zip(widths) {
            // A column of text that nobody picked is more likely a label than a coordinate.
            let reader = CellReader { missing, reads_text: self.are_picked };
            column.fill(&mut all, dimensions, |row, cell, vector| {
                let places = &mut vector[first_axis..first_axis + width];
                let written =
                    with_parts(cell, |parts, len| reader.write(parts, len, places, &convert));
                written.map_err(|holds| self.fault(column, row, holds))
            })?;
            first_axis += width;
        }
        Ok(all)
    }
}

/// The coordinates that each row has in the column, as its first cell that is not missing shows.
fn width_of(column: &Column, missing: Missing) -> usize {
    let width = |cell| {
        with_parts(cell, |parts, len| match parts.next() {
            Some(Value::Text(text)) if len == 1 && missing.is_no_number(text) => None,
            Some(Value::Null) if len == 1 => None,
            first => first.map(|_| len),
        })
    };
    column.cells().find_map(width).unwrap_or(1)
}

/// Calls `take` with the cell's values and their number. A text such as "[1, 2]" counts as a list.
#[inline]
fn with_parts<'c, R>(
    mut cell: Cell<'c>,
    take: impl FnOnce(&mut dyn Iterator<Item = Value<'c>>, usize) -> R,
) -> R {
    let len = cell.len();
    if len != 1 {
        return take(&mut cell, len);
    }
    let only = cell.next().unwrap_or(Value::Null);
    match if let Value::Text(text) = only { vector_parts(text.trim()) } else { None } {
        Some(parts) => take(&mut parts.iter().copied().map(Value::Text), parts.len()),
        None => take(&mut std::iter::once(only), 1),
    }
}

struct CellReader<'m> {
    missing: Missing<'m>,
    reads_text: bool,
}

impl CellReader<'_> {
    /// Writes the `len` values of a cell to their `places`. The error says what the cell holds.
    #[inline]
    fn write<T>(
        &self,
        values: &mut dyn Iterator<Item = Value>,
        len: usize,
        places: &mut [T],
        convert: impl Fn(f64) -> T,
    ) -> Result<(), String> {
        if len == places.len() {
            for (place, value) in places.iter_mut().zip(values) {
                *place = convert(self.number(value)?);
            }
            return Ok(());
        }
        // A whole vector may be missing.
        let only = if len > 1 { None } else { Some(values.next().unwrap_or(Value::Null)) };
        if !only.map(|only| self.number(only)).transpose()?.is_some_and(f64::is_nan) {
            return Err(format!("{len} values, and the first holds {}", places.len()));
        }
        places.fill_with(|| convert(f64::NAN));
        Ok(())
    }

    #[inline]
    fn number(&self, value: Value) -> Result<f64, String> {
        match value {
            Value::F32(number) => Ok(number.into()),
            Value::F64(number) => Ok(number),
            Value::Integer { value, .. } if value.abs() <= 1 << 53 => Ok(value as i64 as f64),
            Value::Integer { value, .. } => {
                Err(format!("{value}, an integer beyond 2^53, which f64 cannot"))
            }
            // From its exact digits, a decimal is rounded only once.
            Value::Decimal(digits) => plain_number(&digits),
            Value::Text(text) if self.missing.is_no_number(text.trim()) => self.number(Value::Null),
            Value::Text(text) if self.reads_text => plain_number(text.trim()),
            Value::Text(_) => Err("text; --columns picks the columns of numbers".into()),
            Value::Null if self.missing.skips_rows => Ok(f64::NAN),
            Value::Null => Err(format!("no value; {REMEDY}")),
            Value::Bytes(_) => Err("bytes, which only a --metric on bits, such as hamming, compares; --columns picks the columns of numbers".into()),
            Value::Moment(_) => Err("a date or a time; --columns picks the columns of numbers".into()),
            Value::Other(kind) => Err(format!("neither numbers nor text, but {kind}")),
        }
    }
}
