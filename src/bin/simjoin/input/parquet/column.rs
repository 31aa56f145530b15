//! Reads one column of a Parquet file, of plain values or of lists.

use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type,
};
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::input::Problem;

const ROWS_AT_ONCE: usize = 1 << 13;

pub enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    Integers(Vec<i128>),
    Texts(Vec<String>),
}

pub struct Column {
    pub name: String,
    pub values: Values,
    /// Where each row starts in the values, and then where the last ends. A null has none.
    pub starts: Vec<usize>,
    pub is_list: bool,
}

impl Column {
    pub fn read(file: &SerializedFileReader<Bytes>, leaf: usize) -> Result<Self, Problem> {
        let about = file.metadata().file_metadata().schema_descr().column(leaf);
        let (name, is_list) = (about.path().parts()[0].clone(), about.max_rep_level() > 0);
        let mut column = Self { name, values: Values::F32(Vec::new()), starts: vec![0], is_list };
        let kind = about.converted_type();
        let is_plain = matches!(about.logical_type_ref(), None | Some(LogicalType::Integer(_)))
            && (kind == ConvertedType::NONE || kind.to_string().contains("INT_"));
        let (is_unsigned, is_decimal) =
            (kind.to_string().starts_with("UINT"), kind == ConvertedType::DECIMAL);
        // By way of text, the value is rounded once.
        let decimal =
            |digits: i128| Ok(format!("{digits}e{}", -about.type_scale()).parse::<f64>()?);
        let at = (file, leaf);
        column.values = match about.physical_type() {
            Type::FLOAT => Values::F32(column.fill::<FloatType, _>(at, Ok)?),
            Type::DOUBLE => Values::F64(column.fill::<DoubleType, _>(at, Ok)?),
            Type::BOOLEAN => Values::Integers(column.fill::<BoolType, _>(at, |it| Ok(it.into()))?),
            Type::INT32 if is_plain => Values::Integers(column.fill::<Int32Type, _>(at, |it| {
                Ok(if is_unsigned { (it as u32).into() } else { it.into() })
            })?),
            Type::INT64 if is_plain => Values::Integers(column.fill::<Int64Type, _>(at, |it| {
                Ok(if is_unsigned { (it as u64).into() } else { it.into() })
            })?),
            Type::INT32 if is_decimal => {
                Values::F64(column.fill::<Int32Type, _>(at, |it| decimal(it.into()))?)
            }
            Type::INT64 if is_decimal => {
                Values::F64(column.fill::<Int64Type, _>(at, |it| decimal(it.into()))?)
            }
            Type::FIXED_LEN_BYTE_ARRAY if is_decimal && about.type_length() <= 16 => {
                Values::F64(column.fill::<FixedLenByteArrayType, _>(at, |it| {
                    let sign = -i128::from(it.data().first().is_some_and(|&top| top > 127));
                    decimal(it.data().iter().fold(sign, |all, &byte| all << 8 | i128::from(byte)))
                })?)
            }
            Type::FIXED_LEN_BYTE_ARRAY
                if about.logical_type_ref() == Some(&LogicalType::Float16) =>
            {
                Values::F32(column.fill::<FixedLenByteArrayType, _>(at, |it| {
                    Ok(half::f16::from_le_bytes(it.data().try_into()?).into())
                })?)
            }
            Type::BYTE_ARRAY if !is_decimal => {
                Values::Texts(column.fill::<ByteArrayType, _>(at, |it| {
                    Ok(str::from_utf8(it.data()).map_err(|_| "bytes that are not UTF-8")?.into())
                })?)
            }
            _ => {
                return Err(
                    format!("the column `{}` holds neither numbers nor text", column.name).into()
                );
            }
        };
        Ok(column)
    }

    /// Sets the starts, and returns the values.
    fn fill<D: DataType, T>(
        &mut self,
        (file, leaf): (&SerializedFileReader<Bytes>, usize),
        convert: impl Fn(D::T) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        let about = file.metadata().file_metadata().schema_descr().column(leaf);
        if about.max_rep_level() > 1 {
            return Err(format!("the column `{}` holds lists of lists", self.name).into());
        }
        let mut all = Vec::new();
        for group in 0..file.num_row_groups() {
            let mut reader =
                get_typed_column_reader::<D>(file.get_row_group(group)?.get_column_reader(leaf)?);
            loop {
                let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
                let (.., levels) = reader.read_records(
                    ROWS_AT_ONCE,
                    Some(&mut defined),
                    Some(&mut repeated),
                    &mut values,
                )?;
                if levels == 0 {
                    break;
                }
                all.try_reserve(values.len())?;
                self.starts.try_reserve(levels)?;
                let mut values = values.into_iter();
                for level in 0..levels {
                    if repeated.get(level).is_none_or(|&it| it == 0) || self.starts.len() == 1 {
                        self.starts.push(all.len());
                    }
                    let (row, depth) =
                        (self.starts.len() - 2, defined.get(level).copied().unwrap_or(0));
                    let value = if depth == about.max_def_level() {
                        Some(
                            values.next().ok_or("the file lacks a value".into()).and_then(&convert),
                        )
                    } else {
                        (self.is_list && depth >= about.repeated_ancestor_def_level())
                            .then(|| Err("a null in its list".into()))
                    };
                    all.extend(value.transpose().map_err(|cause| self.fault(row, cause))?);
                    self.starts[row + 1] = all.len();
                }
            }
        }
        Ok(all)
    }

    pub fn fault(&self, row: usize, holds: impl std::fmt::Display) -> Problem {
        format!("row {row} of the column `{}` holds {holds}", self.name).into()
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    pub fn text(&self, at: usize) -> String {
        match &self.values {
            Values::F32(values) => values[at].to_string(),
            Values::F64(values) => values[at].to_string(),
            Values::Integers(values) => values[at].to_string(),
            Values::Texts(values) => values[at].clone(),
        }
    }
}
