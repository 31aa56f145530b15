//! A column of single values or of lists, in the chunks that its file has.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait};
use arrow_array::{BooleanArray, LargeListArray, new_empty_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field};
use arrow_select::concat::concat;
use arrow_select::nullif::nullif;
use rayon::prelude::*;

use super::value::{Value, Values};
use crate::input::Problem;
use crate::input::kept::Kept;

/// Which of a chunk's values belong to each row.
pub enum Spans {
    Single,
    /// Lists that are all so long.
    Fixed(usize),
    /// Where each list starts, and then where the last ends.
    Offsets(Vec<usize>),
}

pub struct Chunk {
    values: Values,
    spans: Spans,
    rows: usize,
    /// The rows that are null as a whole.
    nulls: Option<NullBuffer>,
    /// The array that the values were read from: of the rows themselves, or else of their lists' items.
    array: ArrayRef,
    is_of_rows: bool,
}

impl Chunk {
    pub fn new(values: &ArrayRef, spans: Spans, rows: usize) -> Self {
        let (array, is_of_rows) = (values.clone(), matches!(spans, Spans::Single));
        Self { values: Values::new(values), spans, rows, nulls: None, array, is_of_rows }
    }

    /// The rows in `outer_nulls` are null because a struct that holds the array is.
    pub fn of_array(array: &ArrayRef, outer_nulls: Option<&NullBuffer>) -> Self {
        fn list<O: OffsetSizeTrait>(array: &ArrayRef) -> (&ArrayRef, Spans) {
            let list = array.as_list::<O>();
            (list.values(), Spans::Offsets(list.offsets().iter().map(|it| it.as_usize()).collect()))
        }
        let (values, spans) = match array.data_type() {
            DataType::List(_) => list::<i32>(array),
            DataType::LargeList(_) => list::<i64>(array),
            DataType::FixedSizeList(_, len) => {
                (array.as_fixed_size_list().values(), Spans::Fixed(*len as usize))
            }
            _ => (array, Spans::Single),
        };
        let nulls = NullBuffer::union(array.nulls(), outer_nulls);
        Self {
            nulls,
            array: array.clone(),
            is_of_rows: true,
            ..Self::new(values, spans, array.len())
        }
    }

    pub fn has_lists(&self) -> bool {
        !matches!(self.spans, Spans::Single)
    }

    /// That of the values, or of a list's items.
    pub fn value_type(&self) -> &DataType {
        self.values.data_type()
    }

    fn to_array(&self) -> Result<ArrayRef, ArrowError> {
        if !self.is_of_rows {
            let offsets =
                OffsetBuffer::from_lengths((0..self.rows).map(|row| self.cell(row).len()));
            let item = Arc::new(Field::new_list_field(self.array.data_type().clone(), true));
            return Ok(Arc::new(LargeListArray::try_new(item, offsets, self.array.clone(), None)?));
        }
        match &self.nulls {
            None => Ok(self.array.clone()),
            Some(nulls) => nullif(&self.array, &BooleanArray::new(!nulls.inner(), None)),
        }
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        let span = match &self.spans {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => 0..0,
            Spans::Single if self.values.data_type().is_null() => 0..0,
            Spans::Single => row..row + 1,
            Spans::Fixed(len) => row * len..(row + 1) * len,
            Spans::Offsets(offsets) => offsets[row]..offsets[row + 1],
        };
        Cell { values: &self.values, span }
    }
}

/// The values of one row in one column. A null has none, as an empty list has.
#[derive(Clone)]
pub struct Cell<'c> {
    values: &'c Values,
    span: Range<usize>,
}

impl<'c> Iterator for Cell<'c> {
    type Item = Value<'c>;

    #[inline]
    fn next(&mut self) -> Option<Value<'c>> {
        self.span.next().map(|at| self.values.get(at))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.span.size_hint()
    }
}

impl ExactSizeIterator for Cell<'_> {}

pub struct Column {
    pub name: String,
    pub chunks: Vec<Chunk>,
}

impl Column {
    pub fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.rows).sum()
    }

    pub fn has_lists(&self) -> bool {
        self.chunks.iter().any(Chunk::has_lists)
    }

    pub fn to_kept(&self) -> Result<Kept, Problem> {
        let whole = || {
            let arrays: Vec<_> =
                self.chunks.iter().map(Chunk::to_array).collect::<Result<_, _>>()?;
            match arrays.is_empty() {
                true => Ok(new_empty_array(&DataType::Utf8)),
                false => concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref))),
            }
        };
        let cells = whole()
            .map_err(|cause| format!("the column `{}` cannot be kept: {cause}", self.name))?;
        Ok(Kept { name: self.name.clone(), cells })
    }

    /// Those of the values, or of a list's items. The parts of a folder may differ in them.
    pub fn types(&self) -> impl Iterator<Item = &DataType> {
        self.chunks.iter().map(|chunk| chunk.values.data_type()).filter(|it| !it.is_null())
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.chunks.iter().flat_map(|chunk| (0..chunk.rows).map(|row| chunk.cell(row)))
    }

    /// Calls `write` on all cores with each row's number, its cell, and its `width` places in `table`.
    /// The error is that of the first row that has one.
    pub fn fill<T: Send>(
        &self,
        mut table: &mut [T],
        width: usize,
        write: impl Fn(usize, Cell, &mut [T]) -> Result<(), Problem> + Sync,
    ) -> Result<(), Problem> {
        let (mut shares, mut first_row) = (Vec::new(), 0);
        for chunk in &self.chunks {
            let share = table.split_off_mut(..chunk.rows * width).expect("each row has its places");
            shares.push((chunk, first_row, share));
            first_row += chunk.rows;
        }
        let fault = shares.into_par_iter().find_map_first(|(chunk, first_row, share)| {
            let rows = share.par_chunks_mut(width).with_min_len(1024).enumerate();
            rows.find_map_first(|(row, places)| {
                write(first_row + row, chunk.cell(row), places).err()
            })
        });
        fault.map_or(Ok(()), Err)
    }
}
