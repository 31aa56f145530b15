//! Pairs as a sheet for people to read: with the inputs' own cells, and with the rows that have no match.

use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, Float64Builder, UInt32Builder};
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, LargeStringArray, UInt32Array};
use arrow_select::take::take;
use simjoin::Pairs;

use crate::arguments::Delivery;
use crate::failure::{Failure, Outcome};
use crate::input::kept::TypedCells;
use crate::input::{Names, Rows};
use crate::output::{Column, TableWriter};

/// The rows whose cells are gathered at a time.
const ROWS_AT_ONCE: usize = 1 << 16;

/// Adds the names of the kept columns of `rows`. One that is taken gets the `suffix`.
pub fn add_kept_names(names: &mut Vec<String>, rows: &Rows, suffix: &str) {
    for kept in &rows.kept {
        let mut name = kept.name.clone();
        while names.contains(&name) {
            name += suffix;
        }
        names.push(name);
    }
}

/// How the rows of a sheet follow from a join's pairs.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The name of the column of distances or similarities, if there is one.
    pub values: Option<&'static str>,
    pub with_unmatched: bool,
    /// Whether a pair is a match of its right row too, as in a self-join that has each pair once.
    pub is_mutual: bool,
}

pub struct Sheet<'s> {
    waiting: Waiting<'s>,
    writer: TableWriter,
    layout: Layout,
    /// For each left row, whether it has a match or has been written without one.
    is_settled: Vec<bool>,
}

/// The rows that are still to be written, and where their cells come from.
struct Waiting<'s> {
    sides: [&'s Rows; 2],
    ids: [Option<ArrayRef>; 2],
    rows: [UInt32Builder; 2],
    values: Option<Float64Builder>,
}

impl Waiting<'_> {
    fn take_columns(&mut self) -> Outcome<Vec<Column<'static>>> {
        let rows = self.rows.each_mut().map(UInt32Builder::finish);
        let gather = |cells: &ArrayRef, rows: &UInt32Array| {
            take(cells, rows, None)
                .map_err(|cause| Failure::Error(format!("cannot gather the kept cells: {cause}")))
        };
        let mut columns = Vec::new();
        for (ids, rows) in self.ids.iter().zip(&rows) {
            columns.push(match ids {
                Some(ids) => gather(ids, rows)?,
                None => Arc::new(rows.unary::<_, Int64Type>(i64::from)),
            });
        }
        for (side, rows) in self.sides.iter().zip(&rows) {
            for kept in &side.kept {
                columns.push(gather(&kept.cells, rows)?);
            }
        }
        columns.extend(self.values.as_mut().map(ArrayBuilder::finish));
        Ok(columns.into_iter().map(TypedCells::new).map(Column::Typed).collect())
    }
}

fn ids_of(rows: &Rows) -> Option<ArrayRef> {
    Some(match rows.names.as_ref()? {
        Names::Texts(texts) => Arc::new(LargeStringArray::from_iter_values(texts)),
        Names::Integers(integers) => Arc::new(Int64Array::from(integers.clone())),
    })
}

impl<'s> Sheet<'s> {
    pub fn new(delivery: &Delivery, sides: [&'s Rows; 2], layout: Layout) -> Outcome<Self> {
        // The last column's name is taken first, so that no kept one gets it.
        let mut names: Vec<String> =
            layout.values.into_iter().chain(["left", "right"]).map(Into::into).collect();
        add_kept_names(&mut names, sides[0], "_left");
        add_kept_names(&mut names, sides[1], "_right");
        names.rotate_left(layout.values.iter().len());
        let values = layout.values.map(|_| Float64Builder::new());
        let mut waiting =
            Waiting { sides, ids: sides.map(ids_of), rows: Default::default(), values };
        let writer = TableWriter::new(delivery, &names, &waiting.take_columns()?)?;
        Ok(Self { waiting, writer, layout, is_settled: vec![!layout.with_unmatched; sides[0].len] })
    }

    /// Writes some of the pairs of a stream. The rows without a match then come last.
    pub fn write_some(&mut self, pairs: &Pairs) -> Outcome {
        self.note_matches(pairs);
        (0..pairs.len()).try_for_each(|at| self.push_pair(pairs, at))
    }

    /// Writes all pairs, which are in the order of their left ids, with the rows without a match among them.
    pub fn write_all(&mut self, pairs: &Pairs) -> Outcome {
        self.note_matches(pairs);
        let mut passed = 0;
        for (at, &id) in pairs.left().iter().enumerate() {
            let row = self.waiting.sides[0].of_item(id);
            (std::mem::replace(&mut passed, row)..row)
                .try_for_each(|row| self.push_if_unmatched(row))?;
            self.push_pair(pairs, at)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Outcome {
        (0..self.is_settled.len() as u32).try_for_each(|row| self.push_if_unmatched(row))?;
        self.flush()?;
        self.writer.finish()
    }

    fn note_matches(&mut self, pairs: &Pairs) {
        let others = if self.layout.is_mutual { pairs.right() } else { &[] };
        for &id in pairs.left().iter().chain(others) {
            self.is_settled[self.waiting.sides[0].of_item(id) as usize] = true;
        }
    }

    fn push_pair(&mut self, pairs: &Pairs, at: usize) -> Outcome {
        let [left, right] = self.waiting.sides;
        let (left, right) = (left.of_item(pairs.left()[at]), right.of_item(pairs.right()[at]));
        self.push(left, Some(right), pairs.distances().map(|values| values[at]))
    }

    fn push_if_unmatched(&mut self, row: u32) -> Outcome {
        match std::mem::replace(&mut self.is_settled[row as usize], true) {
            true => Ok(()),
            false => self.push(row, None, None),
        }
    }

    fn push(&mut self, left: u32, right: Option<u32>, value: Option<f64>) -> Outcome {
        let Waiting { rows, values, .. } = &mut self.waiting;
        rows[0].append_value(left);
        rows[1].append_option(right);
        values.iter_mut().for_each(|values| values.append_option(value));
        if rows[0].len() < ROWS_AT_ONCE { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Outcome {
        let len = self.waiting.rows[0].len();
        self.writer.write(&self.waiting.take_columns()?, len)
    }
}
