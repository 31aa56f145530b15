//! Tables whose columns have types: Parquet, Arrow IPC, JSON and .npz.
//!
//! Each reader gives Arrow arrays, and one path leads from those to vectors, bits, texts and ids. So a
//! number stays the number that its file holds.

mod bits;
mod column;
pub mod folder;
mod frame;
pub mod ipc;
pub mod json;
pub mod npz;
pub mod parquet;
mod value;
mod vectors;

use column::{Chunk, Column};
use value::Value;

use super::Problem;
use super::lines::LineMap;
use super::missing::Missing;
use super::rows::{Names, Rows};
use super::selection::Selection;

/// The selected columns of a file.
#[derive(Default)]
pub struct Table {
    columns: Vec<Column>,
    id: Option<Column>,
    radius: Option<Column>,
    /// Whether `--columns` named the columns.
    are_picked: bool,
    lines: LineMap,
    warnings: Vec<String>,
}

impl Table {
    /// Selects among columns with these `names`, of which those in `index` label a data frame's rows.
    /// `read` gets the places of the selected ones, and gives the chunks of each.
    fn select(
        names: &[String],
        index: &[String],
        selection: Selection,
        read: impl FnOnce(&[usize]) -> Result<Vec<Vec<Chunk>>, Problem>,
    ) -> Result<Self, Problem> {
        let places = selection.places(names, names.len(), index)?;
        let all: Vec<usize> =
            places.values.iter().copied().chain(places.id).chain(places.radius).collect();
        let named = |(&at, chunks): (&usize, _)| Column { name: names[at].clone(), chunks };
        let mut columns: Vec<Column> = all.iter().zip(read(&all)?).map(named).collect();
        if let Some(other) = columns.iter().find(|column| column.rows() != columns[0].rows()) {
            return Err(format!(
                "the column `{}` has {} rows, and `{}` has {}",
                other.name,
                other.rows(),
                columns[0].name,
                columns[0].rows()
            )
            .into());
        }
        let radius = places.radius.and_then(|_| columns.pop());
        let id = places.id.and_then(|_| columns.pop());
        let (are_picked, warnings) =
            (!selection.columns.is_empty(), Vec::from_iter(places.warning));
        Ok(Self { columns, id, radius, are_picked, warnings, lines: LineMap::default() })
    }

    /// Adds the rows of a `later` part.
    fn append(&mut self, later: Self) -> Result<(), Problem> {
        if !self.column_names().eq(later.column_names()) {
            return Err(
                "its columns differ from the first part's; name those to compare with --columns"
                    .into(),
            );
        }
        let own = self.columns.iter_mut().chain(&mut self.id).chain(&mut self.radius);
        let more = later.columns.into_iter().chain(later.id).chain(later.radius);
        own.zip(more).for_each(|(column, more)| column.chunks.extend(more.chunks));
        Ok(())
    }

    fn column_names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|column| &column.name)
    }

    fn len(&self) -> usize {
        self.columns.first().map_or(0, Column::rows)
    }

    pub fn has_lists(&self) -> bool {
        self.columns.iter().any(Column::has_lists)
    }

    pub fn holds_text(&self) -> bool {
        self.columns.iter().flat_map(Column::types).any(|it| it.is_string())
    }

    /// The problem of a cell, which `holds` something else than it should.
    fn fault(&self, column: &Column, row: usize, holds: impl std::fmt::Display) -> Problem {
        let line = self.lines.line_of(row).map(|line| format!(" (line {line})"));
        format!(
            "row {row}{} of the column `{}` holds {holds}",
            line.unwrap_or_default(),
            column.name
        )
        .into()
    }

    pub fn rows(&self) -> Result<Rows, Problem> {
        Ok(Rows {
            len: self.len(),
            names: self.id.as_ref().map(|id| self.ids(id)).transpose()?,
            lines: self.lines.clone(),
            warnings: self.warnings.clone(),
            ..Rows::default()
        })
    }

    fn ids(&self, id: &Column) -> Result<Names, Problem> {
        let integer = |value| match value {
            Value::Integer { value, .. } => i64::try_from(value).ok(),
            _ => None,
        };
        if !id.has_lists() && id.types().all(|it| it.is_integer()) {
            let integers = id.cells().map(|mut cell| cell.next().and_then(integer)).collect();
            if let Some(integers) = integers {
                return Ok(Names::Integers(integers));
            }
        }
        // All ids of a column get one form, so that no two of them look alike.
        let is_binary = id.cells().flatten().any(|value| value.is_binary());
        let text = |(row, cell): (usize, column::Cell)| {
            let texts = cell.map(|value| if is_binary { value.digits() } else { value.text() });
            let texts: Result<Vec<String>, _> = texts.collect();
            texts.map(|texts| texts.join(" ")).map_err(|holds| self.fault(id, row, holds))
        };
        id.cells().enumerate().map(text).collect::<Result<_, _>>().map(Names::Texts)
    }

    /// For each row, its values as texts, without those that are missing.
    pub fn cells(&self, missing: Missing) -> Result<Vec<Vec<String>>, Problem> {
        let mut rows = vec![Vec::new(); self.len()];
        for column in &self.columns {
            column.fill(&mut rows, 1, |row, cell, texts| {
                for value in cell.filter(|value| !value.is_missing()) {
                    let text = value.text().map_err(|holds| self.fault(column, row, holds))?;
                    texts[0].extend((!missing.lists(&text)).then_some(text));
                }
                Ok(())
            })?;
        }
        Ok(rows)
    }
}
