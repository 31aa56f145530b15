//! Vectors, from whichever format.

use std::borrow::Cow;

use simjoin::Vectors;

use super::rows::Rows;
use super::selection::Selection;
use super::source::{Format, Source};
use super::{Input, Problem, npy, parquet, table, vecs};
use crate::failure::Outcome;

/// Borrowed ones lie in a mapped file.
pub type Values<T> = Cow<'static, [T]>;

/// Values keep their type, for the library to check and, if it must, to convert.
pub enum Numbers {
    /// The bits of each value.
    F16(Values<u16>),
    I8(Values<i8>),
    U8(Values<u8>),
    F32(Values<f32>),
    F64(Values<f64>),
    I32(Values<i32>),
    U32(Values<u32>),
    I64(Values<i64>),
    U64(Values<u64>),
}

impl Numbers {
    pub fn vectors(&self, dimensions: usize) -> simjoin::Result<Vectors<'_>> {
        match self {
            Self::F16(bits) => Vectors::from_f16_bits(bits, dimensions),
            Self::I8(values) => Vectors::new(values, dimensions),
            Self::U8(values) => Vectors::new(values, dimensions),
            Self::F32(values) => Vectors::new(values, dimensions),
            Self::F64(values) => Vectors::new(values, dimensions),
            Self::I32(values) => Vectors::new(values, dimensions),
            Self::U32(values) => Vectors::new(values, dimensions),
            Self::I64(values) => Vectors::new(values, dimensions),
            Self::U64(values) => Vectors::new(values, dimensions),
        }
    }

    pub fn into_floats(self) -> Vec<f64> {
        match self {
            Self::F16(bits) => {
                bits.iter().copied().map(|it| half::f16::from_bits(it).into()).collect()
            }
            Self::I8(values) => values.iter().copied().map(f64::from).collect(),
            Self::U8(values) => values.iter().copied().map(f64::from).collect(),
            Self::F32(values) => values.iter().copied().map(f64::from).collect(),
            Self::F64(values) => values.into_owned(),
            Self::I32(values) => values.iter().copied().map(f64::from).collect(),
            Self::U32(values) => values.iter().copied().map(f64::from).collect(),
            Self::I64(values) => values.iter().copied().map(|it| it as f64).collect(),
            Self::U64(values) => values.iter().copied().map(|it| it as f64).collect(),
        }
    }
}

pub struct Contents {
    pub numbers: Numbers,
    /// An empty table does not say.
    pub dimensions: Option<usize>,
    pub column_names: Vec<String>,
    pub radii: Option<Vec<f64>>,
    pub rows: Rows,
}

impl Contents {
    pub fn of(numbers: Numbers, dimensions: Option<usize>) -> Self {
        Self { numbers, dimensions, column_names: Vec::new(), radii: None, rows: Rows::default() }
    }

    pub fn read(source: &mut Source, selection: Selection) -> Outcome<Self> {
        let mut contents =
            Self::decode(source, selection).map_err(|cause| source.failure(cause))?;
        contents.rows.file = source.name.clone();
        Ok(contents)
    }

    fn decode(source: &mut Source, selection: Selection) -> Result<Self, Problem> {
        if !matches!(source.format, Format::Text | Format::Parquet) {
            selection.refuse("an array of numbers")?;
        }
        match source.format {
            Format::Text => table::read_numbers(&source.text()?, selection),
            Format::Parquet => parquet::Table::read(source.bytes()?, selection)?.vectors(),
            Format::Npy => {
                let mapped = source.mapped();
                npy::read(&mut source.stream, source.size, mapped)
            }
            Format::Fvecs => {
                let (values, dimensions) = vecs::read(&source.bytes()?, f32::from_le_bytes)?;
                Ok(Self::of(Numbers::F32(values.into()), dimensions))
            }
            Format::Bvecs => {
                let (values, dimensions) = vecs::read(&source.bytes()?, u8::from_le_bytes)?;
                Ok(Self::of(Numbers::U8(values.into()), dimensions))
            }
            Format::Index => Err("it is an index, and numbers are wanted here".into()),
        }
    }

    /// An empty table has the other side's dimensions, or else `usual_dimensions`.
    pub fn into_input(self, usual_dimensions: usize) -> Input<Vectors<'static>> {
        let (numbers, dimensions): (&Numbers, _) =
            (Box::leak(Box::new(self.numbers)), self.dimensions);
        let items = move |other: Option<&Vectors>| {
            numbers
                .vectors(dimensions.or(other.map(Vectors::dimensions)).unwrap_or(usual_dimensions))
        };
        Input { items: Box::new(items), is_shapeless: dimensions.is_none(), rows: self.rows }
    }
}
