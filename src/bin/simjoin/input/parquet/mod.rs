//! Parquet files, as vectors, texts or lists of tokens.

mod column;

use std::panic::{self, AssertUnwindSafe};

use bytes::Bytes;
use column::{Column, Values};
use parquet::file::reader::{FileReader, SerializedFileReader};
use rayon::prelude::*;

use super::Problem;
use super::rows::{Names, Rows};
use super::selection::Selection;
use super::vectors::{Contents, Numbers};

pub struct Table {
    columns: Vec<Column>,
    id: Option<Column>,
    radius: Option<Column>,
}

impl Table {
    pub fn read(bytes: Vec<u8>, selection: Selection) -> Result<Self, Problem> {
        // The decoder asserts some of what a damaged file can break.
        let hook = panic::take_hook();
        panic::set_hook(Box::new(|_| ()));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| Self::decode(bytes, selection)));
        panic::set_hook(hook);
        outcome.unwrap_or_else(|_| Err("the Parquet file is damaged".into()))
    }

    fn decode(bytes: Vec<u8>, selection: Selection) -> Result<Self, Problem> {
        let file = SerializedFileReader::new(Bytes::from(bytes))
            .map_err(|cause| format!("the Parquet file is truncated or damaged: {cause}"))?;
        let about = file.metadata().file_metadata();
        let name = |leaf: &parquet::schema::types::ColumnDescPtr| match leaf.max_rep_level() {
            0 => leaf.path().string(),
            _ => leaf.path().parts()[0].clone(),
        };
        let names: Vec<String> = about.schema_descr().columns().iter().map(name).collect();
        let mut places = selection.places(&names, names.len())?;
        places.values.retain(|&at| {
            !selection.columns.is_empty() || !names[at].starts_with("__index_level_")
        });
        let read = |leaf: usize| {
            let column = Column::read(&file, leaf)?;
            if column.rows() as i64 != about.num_rows() {
                return Err(format!(
                    "the column `{}` has {} of the {} rows that the file promises",
                    column.name,
                    column.rows(),
                    about.num_rows()
                )
                .into());
            }
            Result::<_, Problem>::Ok(column)
        };
        let columns: Vec<Column> =
            places.values.into_par_iter().map(read).collect::<Result<_, _>>()?;
        if columns.is_empty() {
            return Err("there is no column left to compare".into());
        }
        Ok(Self {
            columns,
            id: places.id.map(read).transpose()?,
            radius: places.radius.map(read).transpose()?,
        })
    }

    pub fn rows(&self) -> Rows {
        let names = |id: &Column| {
            let integers = match &id.values {
                Values::Integers(all) if !id.is_list && all.len() == id.rows() => {
                    all.iter().map(|&it| i64::try_from(it).ok()).collect()
                }
                _ => None,
            };
            let text = |row| id.span(row).map(|at| id.text(at)).collect::<Vec<_>>().join(" ");
            integers
                .map_or_else(|| Names::Texts((0..id.rows()).map(text).collect()), Names::Integers)
        };
        Rows { names: self.id.as_ref().map(names), ..Rows::default() }
    }

    pub fn has_lists(&self) -> bool {
        self.columns.iter().any(|column| column.is_list)
    }

    /// For each row, all of its values as text.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let of_row =
            |row| self.columns.iter().flat_map(|it| it.span(row).map(|at| it.text(at))).collect();
        (0..self.columns[0].rows()).into_par_iter().map(of_row).collect()
    }

    /// A list gives as many coordinates as it is long.
    pub fn vectors(&self) -> Result<Contents, Problem> {
        let radii = self
            .radius
            .as_ref()
            .map(|it| interleave(std::slice::from_ref(it), |value| value))
            .transpose()?;
        let (numbers, len) =
            if self.columns.iter().all(|column| matches!(column.values, Values::F32(_))) {
                let values = interleave(&self.columns, |value| value as f32)?;
                let len = values.len();
                (Numbers::F32(values.into()), len)
            } else {
                let values = interleave(&self.columns, |value| value)?;
                let len = values.len();
                (Numbers::F64(values.into()), len)
            };
        Ok(Contents {
            column_names: self.columns.iter().map(|column| column.name.clone()).collect(),
            radii,
            rows: self.rows(),
            ..Contents::of(numbers, len.checked_div(self.columns[0].rows()))
        })
    }
}

/// The columns' numbers, row after row.
fn interleave<T>(columns: &[Column], convert: fn(f64) -> T) -> Result<Vec<T>, Problem> {
    let mut all = Vec::new();
    all.try_reserve_exact(columns.iter().map(|column| column.starts[column.rows()]).sum())?;
    for row in 0..columns[0].rows() {
        for column in columns {
            let (span, width) = (column.span(row), column.span(0).len());
            match &column.values {
                _ if span.is_empty() => return Err(column.fault(row, "no value")),
                _ if span.len() != width => {
                    return Err(column.fault(
                        row,
                        format!("{} values, and the first holds {width}", span.len()),
                    ));
                }
                Values::F32(values) => {
                    all.extend(values[span].iter().map(|&it| convert(it.into())))
                }
                Values::F64(values) => all.extend(values[span].iter().map(|&it| convert(it))),
                Values::Integers(values)
                    if values[span.clone()].iter().all(|it| it.abs() <= 1 << 53) =>
                {
                    all.extend(values[span].iter().map(|&it| convert(it as i64 as f64)));
                }
                Values::Integers(_) => {
                    return Err(column.fault(row, "an integer beyond 2^53, which f64 cannot"));
                }
                Values::Texts(_) => {
                    return Err(column.fault(row, "text; --columns picks the columns of numbers"));
                }
            }
        }
    }
    Ok(all)
}
