//! Vectors, from whichever format.

use std::borrow::Cow;

use rayon::prelude::*;
use simjoin::{AnyItems, Vectors};

use super::document::{Document, Wanted};
use super::missing::{Missing, REMEDY};
use super::rows::Rows;
use super::selection::Selection;
use super::source::{Format, Source};
use super::{Input, Problem, npy, table, vecs};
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

/// Evaluates an expression that does not depend on the type of the values.
macro_rules! with_values {
    ($numbers:expr, $values:ident => $expression:expr) => {
        match $numbers {
            Numbers::F16($values) => $expression,
            Numbers::I8($values) => $expression,
            Numbers::U8($values) => $expression,
            Numbers::F32($values) => $expression,
            Numbers::F64($values) => $expression,
            Numbers::I32($values) => $expression,
            Numbers::U32($values) => $expression,
            Numbers::I64($values) => $expression,
            Numbers::U64($values) => $expression,
        }
    };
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

    pub fn len(&self) -> usize {
        with_values!(self, values => values.len())
    }

    /// A 64-bit integer is rounded.
    pub fn get(&self, at: usize) -> f64 {
        match self {
            Self::F16(bits) => half::f16::from_bits(bits[at]).into(),
            Self::I8(values) => values[at].into(),
            Self::U8(values) => values[at].into(),
            Self::F32(values) => values[at].into(),
            Self::F64(values) => values[at],
            Self::I32(values) => values[at].into(),
            Self::U32(values) => values[at].into(),
            Self::I64(values) => values[at] as f64,
            Self::U64(values) => values[at] as f64,
        }
    }

    pub fn to_floats(&self) -> Vec<f64> {
        (0..self.len()).map(|at| self.get(at)).collect()
    }

    /// What `number` becomes when a program stores it in this type of float.
    fn rounded(&self, number: f64) -> f64 {
        match self {
            Self::F16(_) => half::f16::from_f64(number).into(),
            Self::F32(_) => (number as f32).into(),
            _ => number,
        }
    }
}

/// Moves the `kept` rows, whose numbers rise, to the front, and drops the others.
fn keep_rows<T: Copy>(values: &mut Vec<T>, kept: &[u32], width: usize) {
    for (place, &row) in kept.iter().enumerate() {
        let start = row as usize * width;
        values.copy_within(start..start + width, place * width);
    }
    values.truncate(kept.len() * width);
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
        contents.settle_missing(selection.missing).map_err(|cause| source.failure(cause))?;
        source.sign(&mut contents.rows);
        Ok(contents)
    }

    fn decode(source: &mut Source, selection: Selection) -> Result<Self, Problem> {
        if source.format.is_array() {
            selection.refuse("an array of numbers")?;
        }
        match source.format {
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
            _ => match Document::open(source, selection, Wanted::Numbers)? {
                Document::Typed(table) => table.vectors(selection.missing),
                Document::Delimited { text, selection } => table::read_numbers(&text, selection),
                Document::Lines { text, .. } => table::read_numbers(&text, selection),
            },
        }
    }

    /// Leaves out or refuses each row that holds a number which `--missing` lists. Under
    /// `--skip-missing` it also leaves out each with a NaN, which the readers put for a missing value.
    fn settle_missing(&mut self, missing: Missing) -> Result<(), Problem> {
        let markers: Vec<f64> =
            missing.numbers().into_iter().map(|marker| self.numbers.rounded(marker)).collect();
        let Some(width @ 1..) = self.dimensions else { return Ok(()) };
        if markers.is_empty() && !missing.skips_rows {
            return Ok(());
        }
        let is_missing =
            |value: &f64| markers.contains(value) || (missing.skips_rows && value.is_nan());
        let missing_in = |row: usize| {
            let coordinates = (row * width..(row + 1) * width).map(|at| self.numbers.get(at));
            coordinates.chain(self.radii.as_ref().map(|radii| radii[row])).find(is_missing)
        };
        let mut found: Vec<Option<f64>> =
            (0..self.numbers.len() / width).into_par_iter().map(missing_in).collect();
        if !missing.skips_rows {
            let first = found.iter().enumerate().find_map(|(row, value)| Some((row, (*value)?)));
            return first.map_or(Ok(()), |(row, value)| {
                let place = self.rows.place(row);
                Err(format!("{place} holds {value}, which --missing lists; {REMEDY}").into())
            });
        }
        self.rows.leave_out(&mut found, Option::is_some)?;
        let Some(kept) = &self.rows.of_items else { return Ok(()) };
        with_values!(&mut self.numbers, values => keep_rows(values.to_mut(), kept, width));
        self.radii.iter_mut().for_each(|radii| keep_rows(radii, kept, 1));
        // Where every row is missing, none has shown how long a vector is.
        self.dimensions = self.dimensions.filter(|_| !kept.is_empty());
        Ok(())
    }

    /// An empty table has the other side's dimensions, or else `usual_dimensions`.
    pub fn into_input(self, usual_dimensions: usize) -> Input {
        let (numbers, dimensions): (&Numbers, _) =
            (Box::leak(Box::new(self.numbers)), self.dimensions);
        let items = move |other: Option<&AnyItems>| {
            let others = if let Some(AnyItems::Vectors(other)) = other {
                Some(other.dimensions())
            } else {
                None
            };
            Ok(numbers.vectors(dimensions.or(others).unwrap_or(usual_dimensions))?.into())
        };
        Input { items: Box::new(items), is_shapeless: dimensions.is_none(), rows: self.rows }
    }
}
