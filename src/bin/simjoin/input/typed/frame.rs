//! Finds the selected columns under an Arrow schema, which Parquet and Arrow IPC both give.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Fields, Schema};

use super::Table;
use super::column::{Chunk, Spans};
use crate::input::Problem;
use crate::input::selection::Selection;

/// Where a column's values come from.
enum Origin {
    /// A field of the schema, and then a member of each struct on the way to the column.
    Field { field: usize, members: Vec<usize> },
    /// pandas stores an index of evenly spaced integers only in its metadata.
    Range { start: i64, step: i64 },
}

struct Available {
    name: String,
    origin: Origin,
}

/// `pandas` is the file's metadata under that key. `read` gets the places of some fields, which rise,
/// and gives the arrays of each.
pub fn select(
    schema: &Schema,
    pandas: Option<&str>,
    selection: Selection,
    read: impl FnOnce(&[usize]) -> Result<Vec<Vec<ArrayRef>>, Problem>,
) -> Result<Table, Problem> {
    let mut available = Vec::new();
    add_fields(schema.fields(), "", &[], &mut available);
    let index = add_index(pandas.unwrap_or_default(), &mut available);
    let names: Vec<String> = available.iter().map(|column| column.name.clone()).collect();
    Table::select(&names, &index, selection, |places| {
        let origins = || places.iter().map(|&at| &available[at].origin);
        let field_of = |origin: &Origin| match origin {
            Origin::Field { field, .. } => *field,
            // Any field tells how many rows there are.
            Origin::Range { .. } => 0,
        };
        let mut fields: Vec<usize> = origins().map(field_of).collect();
        fields.sort_unstable();
        fields.dedup();
        let arrays = read(&fields)?;
        let chunks = |origin: &Origin| {
            let arrays = &arrays[fields.partition_point(|&field| field < field_of(origin))];
            match *origin {
                Origin::Field { ref members, .. } => {
                    arrays.iter().map(|array| member(array, members)).collect()
                }
                Origin::Range { start, step } => {
                    let rows: usize = arrays.iter().map(|array| array.len()).sum();
                    let labels = Int64Array::from_iter_values(
                        (0..rows as i64).map(|row| start.wrapping_add(row.wrapping_mul(step))),
                    );
                    vec![Chunk::new(&(Arc::new(labels) as ArrayRef), Spans::Single, rows)]
                }
            }
        };
        Ok(origins().map(chunks).collect())
    })
}

/// The members of a struct are columns too, with names such as `point.x`.
fn add_fields(fields: &Fields, prefix: &str, outer_path: &[usize], to: &mut Vec<Available>) {
    for (at, field) in fields.iter().enumerate() {
        let (name, path) = (format!("{prefix}{}", field.name()), [outer_path, &[at]].concat());
        if let DataType::Struct(members) = field.data_type() {
            add_fields(members, &format!("{name}."), &path, to);
        } else {
            let origin = Origin::Field { field: path[0], members: path[1..].to_vec() };
            to.push(Available { name, origin });
        }
    }
}

/// Returns the names of the columns that make up pandas' index, and adds one that is not stored.
fn add_index(pandas: &str, to: &mut Vec<Available>) -> Vec<String> {
    let metadata: serde_json::Value = serde_json::from_str(pandas).unwrap_or_default();
    let mut names = Vec::new();
    for level in metadata["index_columns"].as_array().into_iter().flatten() {
        if let Some(name) = level.as_str() {
            names.push(name.into());
        } else if let (Some(name), Some(start), Some(step)) =
            (level["name"].as_str(), level["start"].as_i64(), level["step"].as_i64())
            && to.iter().all(|column| column.name != name)
        {
            names.push(name.into());
            to.push(Available { name: name.into(), origin: Origin::Range { start, step } });
        }
    }
    names
}

fn member(mut array: &ArrayRef, members: &[usize]) -> Chunk {
    let mut nulls = None;
    for &member in members {
        nulls = NullBuffer::union(nulls.as_ref(), array.nulls());
        array = array.as_struct().column(member);
    }
    Chunk::of_array(array, nulls.as_ref())
}
