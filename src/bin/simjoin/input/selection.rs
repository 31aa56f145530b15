//! Which columns of a table to read, and how the flags say that they are written.

use encoding_rs::Encoding;
use unicode_normalization::UnicodeNormalization;

use super::Problem;
use super::missing::Missing;
use super::rows::Rows;
use crate::arguments::{Decimal, Delimiter, Header, Tables};

#[derive(Clone, Copy, Default)]
pub struct Selection<'s> {
    /// None stands for all the others.
    pub columns: &'s [String],
    pub id_column: Option<&'s str>,
    pub radius_column: Option<&'s str>,
    pub key_columns: &'s [String],
    /// A side need not have each of these.
    pub kept_columns: &'s [String],
    /// Whether they were asked of this very file, and do not just follow from the other.
    pub is_own: bool,
    pub header: Option<Header>,
    pub delimiter: Option<Delimiter>,
    pub decimal: Option<Decimal>,
    pub encoding: Option<&'static Encoding>,
    pub missing: Missing<'s>,
}

/// The numbers of the selected columns.
pub struct Places {
    pub values: Vec<usize>,
    pub id: Option<usize>,
    pub radius: Option<usize>,
    pub keys: Vec<usize>,
    pub kept: Vec<usize>,
    /// Says that a column was left out on no better evidence than its name.
    pub warning: Option<String>,
}

impl<'s> Selection<'s> {
    /// For the left side and the right.
    pub fn of_sides(tables: &'s Tables, radius_column: Option<&'s str>) -> [Self; 2] {
        let left = Self {
            columns: &tables.columns,
            id_column: tables.id_column.as_deref(),
            radius_column,
            key_columns: &tables.by,
            kept_columns: &tables.keep,
            is_own: true,
            header: tables.header,
            delimiter: tables.delimiter,
            decimal: tables.decimal,
            encoding: tables.encoding,
            missing: Missing { markers: &tables.missing, skips_rows: tables.skip_missing },
        };
        let (columns, id_column) = (&tables.right_columns[..], tables.right_id_column.as_deref());
        let right = Self {
            columns: if columns.is_empty() { left.columns } else { columns },
            id_column: id_column.or(left.id_column),
            radius_column: None,
            key_columns: if tables.right_by.is_empty() {
                left.key_columns
            } else {
                &tables.right_by
            },
            is_own: !columns.is_empty() || id_column.is_some(),
            ..left
        };
        [left, right]
    }

    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        let listed = self.columns.iter().chain(self.key_columns).map(String::as_str);
        listed.chain(self.id_column).chain(self.radius_column)
    }

    pub fn keeps_all(&self) -> bool {
        self.kept_columns == ["all"]
    }

    /// The name of the first kept column that none of the `sides` has.
    pub fn unknown_kept(&self, sides: [&Rows; 2]) -> Option<&'s str> {
        let known = Vec::from_iter(sides.iter().flat_map(|rows| &rows.kept).map(|kept| &kept.name));
        let is_unknown = |name: &&str| match self.keeps_all() {
            true => known.is_empty(),
            false => called(&known, name).is_empty(),
        };
        let names = self.kept_columns.iter().map(String::as_str);
        names.filter(|_| sides.iter().all(|rows| rows.len > 0)).find(is_unknown)
    }

    pub fn picks(&self) -> bool {
        self.names().next().is_some()
    }

    /// Whether a flag says that a text file is a table, and not just lines.
    pub fn speaks_of_a_table(&self) -> bool {
        let keeps_some = !self.kept_columns.is_empty() && !self.keeps_all();
        self.picks() || keeps_some || self.header.is_some() || self.delimiter.is_some()
    }

    /// For a format that has no columns. An index may have keys of its own.
    pub fn refuse(&self, what: &str) -> Result<(), Problem> {
        if self.is_own && (Self { key_columns: &[], ..*self }).picks() {
            return Err(format!("{what} has no named columns to pick").into());
        }
        Ok(())
    }

    /// Among columns with these `names`; with none, they go by their numbers from 1. The columns
    /// that the file lists as a data frame's `index` are no data, unless they are picked.
    pub fn places(
        &self,
        names: &[String],
        width: usize,
        index: &[String],
    ) -> Result<Places, Problem> {
        let place = |name: &str| -> Result<usize, Problem> {
            match called(names, name)[..] {
                [at] => Ok(at),
                [] if names.is_empty() => {
                    let number = name.parse::<usize>().ok().filter(|it| (1..=width).contains(it));
                    let problem = || {
                        format!(
                            "with no header, a column goes by its number from 1 to {width}, not by `{name}`"
                        )
                    };
                    Ok(number.ok_or_else(problem)? - 1)
                }
                [] => {
                    Err(format!("no column is called `{name}`; there are {}", listing(names))
                        .into())
                }
                _ => Err(format!("several columns are called `{name}`").into()),
            }
        };
        let [id, radius] =
            [self.id_column, self.radius_column].map(|name| name.map(place).transpose());
        let (id, radius) = (id?, radius?);
        let keys: Vec<usize> =
            self.key_columns.iter().map(|name| place(name)).collect::<Result<_, _>>()?;
        let kept = match self.keeps_all() {
            true => (0..width).collect(),
            false if names.is_empty() => {
                self.kept_columns.iter().filter_map(|name| place(name).ok()).collect()
            }
            false => self.kept_columns.iter().flat_map(|name| called(names, name)).collect(),
        };
        let mut values: Vec<usize> = match self.columns {
            [] => (0..width)
                .filter(|at| ![id, radius].contains(&Some(*at)) && !keys.contains(at))
                .collect(),
            picked => picked.iter().map(|name| place(name)).collect::<Result<_, _>>()?,
        };
        let mut warning = None;
        if self.columns.is_empty() && !names.is_empty() {
            let is_index =
                |name: &String| index.contains(name) || name.starts_with("__index_level_");
            values.retain(|&at| !is_index(&names[at]));
            // pandas and R write their row labels first, under no name. pandas reads that as `Unnamed: 0`.
            if values.first() == Some(&0) && ["", "Unnamed: 0"].contains(&names[0].as_str()) {
                values.remove(0);
                warning = Some("the first column has no name, so it is left out as a data frame's index; --columns picks the ones to compare".into());
            }
            if values.iter().any(|&at| names[at].is_empty()) {
                return Err("a column has no name; pick the ones to compare with --columns".into());
            }
        }
        if values.is_empty() {
            return Err("there is no column left to compare".into());
        }
        Ok(Places { values, id, radius, keys, kept, warning })
    }
}

/// The places of `wanted` among `names`; failing that, of names that differ only in case or form.
pub fn called(names: &[impl AsRef<str>], wanted: &str) -> Vec<usize> {
    let places = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&at| is_it(names[at].as_ref())).collect()
    };
    let loose = |name: &str| name.trim().nfc().collect::<String>().to_lowercase();
    let (exact, wanted) = (places(&|name| name == wanted.trim()), loose(wanted));
    if exact.is_empty() { places(&|name| loose(name) == wanted) } else { exact }
}

pub fn listing(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(12).map(|name| super::excerpt(name)).collect();
    shown.join(", ") + if names.len() > shown.len() { " and more" } else { "" }
}
