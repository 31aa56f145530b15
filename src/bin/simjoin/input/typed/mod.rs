//! Tables whose columns have types: Parquet, Arrow IPC, JSON and .npz.
//!
//! Each reader gives Arrow arrays, and one path leads from those to vectors, bits, texts and ids. So a
//! number stays the number that its file holds.

mod bits;
pub mod column;
pub mod folder;
mod frame;
pub mod ipc;
pub mod json;
pub mod npz;
pub mod parquet;
pub mod value;
mod vectors;

use rayon::prelude::*;

use crate::keys;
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
    keys: Vec<Column>,
    kept: Vec<Column>,
    /// What stands for a missing key.
    missing_markers: Vec<String>,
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
        let all: Vec<usize> = (places.values.iter().chain(&places.id).chain(&places.radius))
            .chain(places.keys.iter().chain(&places.kept))
            .copied()
            .collect();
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
        let kept = columns.split_off(columns.len() - places.kept.len());
        let keys = columns.split_off(columns.len() - places.keys.len());
        let radius = places.radius.and_then(|_| columns.pop());
        let id = places.id.and_then(|_| columns.pop());
        let (are_picked, warnings) =
            (!selection.columns.is_empty(), Vec::from_iter(places.warning));
        let missing_markers = selection.missing.markers.to_vec();
        Ok(Self {
            columns,
            id,
            radius,
            keys,
            kept,
            missing_markers,
            are_picked,
            warnings,
            lines: LineMap::default(),
        })
    }

    /// Adds the rows of a `later` part.
    fn append(&mut self, later: Self) -> Result<(), Problem> {
        let kept_names = |table: &Self| Vec::from_iter(table.kept.iter().map(|it| it.name.clone()));
        if !self.column_names().eq(later.column_names()) || kept_names(self) != kept_names(&later) {
            return Err(
                "its columns differ from the first part's; name those to compare with --columns"
                    .into(),
            );
        }
        let own = self
            .columns
            .iter_mut()
            .chain(&mut self.id)
            .chain(&mut self.radius)
            .chain(&mut self.keys)
            .chain(&mut self.kept);
        let more = later
            .columns
            .into_iter()
            .chain(later.id)
            .chain(later.radius)
            .chain(later.keys)
            .chain(later.kept);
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
            keys: (!self.keys.is_empty()).then(|| self.keys()).transpose()?,
            kept: self.kept.iter().map(Column::to_kept).collect::<Result<_, _>>()?,
            lines: self.lines.clone(),
            warnings: self.warnings.clone(),
            ..Rows::default()
        })
    }

    fn keys(&self) -> Result<Vec<String>, Problem> {
        let missing = Missing { markers: &self.missing_markers, skips_rows: false };
        let mut parts: Vec<Vec<Option<String>>> = vec![Vec::new(); self.len()];
        for column in &self.keys {
            if column.has_lists() {
                return Err(format!(
                    "the column `{}` holds lists, and a key is one value",
                    column.name
                )
                .into());
            }
            column.fill(&mut parts, 1, |row, mut cell, parts| {
                let value = cell.next().filter(|value| !value.is_missing());
                let text = value
                    .map(|value| if value.is_binary() { value.digits() } else { value.text() });
                let text = text.transpose().map_err(|holds| self.fault(column, row, holds))?;
                parts[0].push(text.filter(|text| !missing.lists(text)));
                Ok(())
            })?;
        }
        Ok(parts.into_par_iter().map(|parts| keys::of_cells(parts.into_iter())).collect())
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
