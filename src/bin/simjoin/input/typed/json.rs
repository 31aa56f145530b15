//! JSON Lines, or one JSON array of rows. An object's keys are the columns, and any other row is one cell.
//!
//! Values stay as their source text until a column's type is known. So a column that nobody picked
//! costs little, and no integer is rounded on its way through a float.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray, NullArray, UInt64Array,
};
use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::value::RawValue;

use super::Table;
use super::column::{Chunk, Spans};
use crate::input::Problem;
use crate::input::lines::{LineMap, lines};
use crate::input::selection::Selection;
use crate::input::table::plain_number;

/// What the one column is called when the rows are no objects.
const ONLY_COLUMN: &str = "value";

/// Whether the text starts with a JSON object or array, after which its line ends.
pub fn starts(text: &str) -> bool {
    let text = text.trim_start();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    text.starts_with(['{', '['])
        && values.next().is_some_and(|value| value.is_ok())
        && lines(&text[values.byte_offset()..]).next().is_none_or(|rest| rest.trim().is_empty())
}

pub fn read(text: &str, mut selection: Selection) -> Result<Table, Problem> {
    let rows = rows_of(text)?;
    if rows.is_empty() {
        return Ok(Table::default());
    }
    let cells = |row| {
        let mut cells = Vec::new();
        add_cells(None, row, &mut cells).map(|()| cells)
    };
    let cells: Vec<_> = rows.par_iter().copied().map(cells).collect::<Result<_, _>>()?;
    let mut columns: IndexMap<String, Vec<Option<&str>>> = IndexMap::new();
    for (row, cells) in cells.into_iter().enumerate() {
        for (name, value) in cells {
            columns.entry(name).or_insert_with(|| vec![None; rows.len()])[row] = non_null(value);
        }
    }
    // An object that is null in one row is no column beside the members that it has in the others.
    let names: Vec<String> = columns.keys().cloned().collect();
    columns.retain(|name, values| {
        let has_members = || names.iter().any(|other| other.starts_with(&format!("{name}.")));
        values.iter().any(Option::is_some)
            || !(has_members() || name == ONLY_COLUMN)
            || names.len() == 1
    });
    let names: Vec<String> = columns.keys().cloned().collect();
    // As with .npy, the other side's names of columns do not apply to bare values.
    if names == [ONLY_COLUMN] && !selection.is_own {
        selection = Selection { columns: &[], id_column: None, ..selection };
    }
    let table = Table::select(&names, &[], selection, |places| {
        places.par_iter().map(|&at| Ok(vec![chunk_of(&columns[at])?])).collect()
    })?;
    Ok(Table { lines: line_map(text, &rows), ..table })
}

/// The source text of each row.
fn rows_of(text: &str) -> Result<Vec<&str>, Problem> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let values: Vec<&str> = values
        .map(|value| value.map(RawValue::get))
        .collect::<Result<_, _>>()
        .map_err(|cause| {
            // Python's `json` module writes these unless it is told not to.
            let line = lines(text).nth(cause.line().saturating_sub(1)).unwrap_or_default();
            let hint = match line.contains("NaN") || line.contains("Infinity") {
                true => "; JSON has no NaN or Infinity, so write null",
                false => "",
            };
            format!("it is not valid JSON: {cause}{hint}")
        })?;
    if let [only] = values[..]
        && let Some(items) = items_of(only)
        && items.iter().any(|item| item.starts_with(['{', '[']))
    {
        return Ok(items);
    }
    Ok(values)
}

fn line_map(text: &str, rows: &[&str]) -> LineMap {
    let (mut map, mut counted, mut line) = (LineMap::default(), 0, 1);
    for (row, source) in rows.iter().enumerate() {
        let start = source.as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        map.note(row, line);
    }
    map
}

/// The members of a nested object are columns too, with names such as `point.x`.
fn add_cells<'t>(
    name: Option<String>,
    value: &'t str,
    to: &mut Vec<(String, &'t str)>,
) -> Result<(), Problem> {
    /// Deeper objects stay whole, which bounds the recursion.
    const MOST_LEVELS: usize = 16;
    let level = name.as_ref().map_or(0, |name| name.matches('.').count());
    if !value.starts_with('{') || level > MOST_LEVELS {
        to.push((name.unwrap_or(ONLY_COLUMN.into()), value));
        return Ok(());
    }
    for (key, member) in serde_json::from_str::<IndexMap<String, &RawValue>>(value)? {
        let name = match &name {
            Some(outer) => format!("{outer}.{key}"),
            None => key,
        };
        add_cells(Some(name), member.get(), to)?;
    }
    Ok(())
}

fn non_null(value: &str) -> Option<&str> {
    (value != "null").then_some(value)
}

/// `None` unless the value is an array.
fn items_of(value: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> =
        value.starts_with('[').then(|| serde_json::from_str(value).ok()).flatten()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

fn chunk_of(cells: &[Option<&str>]) -> Result<Chunk, Problem> {
    if !cells.iter().flatten().any(|cell| cell.starts_with('[')) {
        return Ok(Chunk::new(&array_of(cells)?, Spans::Single, cells.len()));
    }
    let list = |cell: &Option<_>| cell.map(|cell| items_of(cell).unwrap_or_else(|| vec![cell]));
    let (mut items, mut offsets) = (Vec::new(), vec![0]);
    for list in cells.par_iter().map(list).collect::<Vec<_>>() {
        items.extend(list.into_iter().flatten().map(non_null));
        offsets.push(items.len());
    }
    Ok(Chunk::new(&array_of(&items)?, Spans::Offsets(offsets), cells.len()))
}

/// An array of the first type that holds all the values. Any value can be a text.
fn array_of(values: &[Option<&str>]) -> Result<ArrayRef, Problem> {
    fn all<T: Send>(
        values: &[Option<&str>],
        parse: impl Fn(&str) -> Option<T> + Sync,
    ) -> Option<Vec<Option<T>>> {
        values.par_iter().map(|value| value.map_or(Some(None), |it| parse(it).map(Some))).collect()
    }
    let text = |value: &str| match value.starts_with('"') {
        true => serde_json::from_str::<String>(value).ok(),
        false => Some(value.into()),
    };
    Ok(if values.iter().all(Option::is_none) {
        Arc::new(NullArray::new(values.len()))
    } else if let Some(integers) = all(values, |it| it.parse::<i64>().ok()) {
        Arc::new(Int64Array::from(integers))
    } else if let Some(integers) = all(values, |it| it.parse::<u64>().ok()) {
        Arc::new(UInt64Array::from(integers))
    } else if let Some(floats) = all(values, |it| plain_number(it).ok()) {
        Arc::new(Float64Array::from(floats))
    } else if let Some(flags) = all(values, |it| it.parse::<bool>().ok()) {
        Arc::new(BooleanArray::from(flags))
    } else {
        let texts = all(values, text).ok_or("a string holds half of a surrogate pair")?;
        Arc::new(LargeStringArray::from(texts))
    })
}
