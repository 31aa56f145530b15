//! Rows as text: CSV, TSV or JSON Lines.

use std::io::Write;
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Column;
use super::choice::Packing;
use crate::failure::{Failure, Outcome};

/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Csv,
    Tsv,
    JsonLines,
}

pub struct Formatter {
    pub dialect: Dialect,
    packing: Packing,
    /// As the dialect writes them.
    names: Vec<Vec<u8>>,
}

/// Refuses a column whose cells have no text.
pub fn check_types(names: &[String], columns: &[Column]) -> Outcome {
    for (name, column) in names.iter().zip(columns) {
        if let Column::Typed(cells) = column
            && let Some(kind) = cells.unprintable_type()
        {
            let problem = format!("the column `{name}` holds {kind}, which only Parquet can keep");
            return Err(Failure::Error(problem));
        }
    }
    Ok(())
}

impl Formatter {
    pub fn new(dialect: Dialect, packing: Packing, names: &[String]) -> Self {
        let written = |name: &String| {
            let mut text = Vec::new();
            match dialect {
                Dialect::Csv => push_text(&mut text, name, b','),
                Dialect::Tsv => push_text(&mut text, name, b'\t'),
                Dialect::JsonLines => _ = serde_json::to_writer(&mut text, name),
            }
            text
        };
        Self { dialect, packing, names: names.iter().map(written).collect() }
    }

    pub fn header(&self) -> Vec<u8> {
        let line = |delimiter: u8| [self.names.join(&delimiter), vec![b'\n']].concat();
        self.packed(match self.dialect {
            Dialect::Csv => line(b','),
            Dialect::Tsv => line(b'\t'),
            Dialect::JsonLines => Vec::new(),
        })
    }

    pub fn rows(&self, columns: &[Column], rows: Range<usize>) -> Vec<u8> {
        let mut text = Vec::with_capacity(16 * rows.len());
        for at in rows {
            match self.dialect {
                Dialect::Csv => push_cells(&mut text, columns, at, b','),
                Dialect::Tsv => push_cells(&mut text, columns, at, b'\t'),
                Dialect::JsonLines => self.push_object(&mut text, columns, at),
            }
        }
        self.packed(text)
    }

    fn push_object(&self, text: &mut Vec<u8>, columns: &[Column], at: usize) {
        let mut separator = b'{';
        for (name, column) in self.names.iter().zip(columns) {
            text.extend([&[separator], &name[..], b":"].into_iter().flatten());
            _ = match column {
                Column::Integers(cell) => serde_json::to_writer(&mut *text, &cell(at)),
                Column::Floats(cells) => serde_json::to_writer(&mut *text, &cells[at]),
                Column::Texts(cell) => serde_json::to_writer(&mut *text, cell(at)),
                Column::Typed(cells) => serde_json::to_writer(&mut *text, &cells.json(at)),
            };
            separator = b',';
        }
        text.extend(b"}\n");
    }

    /// The members of a gzip file can be packed apart, and so in parallel.
    pub fn packed(&self, text: Vec<u8>) -> Vec<u8> {
        if self.packing == Packing::Plain {
            return text;
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let packed = encoder.write_all(&text).and_then(|()| encoder.finish());
        packed.expect("writing to memory cannot fail")
    }
}

#[inline]
fn push_cells(text: &mut Vec<u8>, columns: &[Column], at: usize, delimiter: u8) {
    for (number, column) in (1..).zip(columns) {
        match column {
            Column::Integers(cell) => text.extend(itoa::Buffer::new().format(cell(at)).as_bytes()),
            // The debug form has the fewest digits that read back to the same f64.
            Column::Floats(cells) => _ = write!(text, "{:?}", cells[at]),
            Column::Texts(cell) => push_text(text, cell(at), delimiter),
            Column::Typed(cells) => match cells.text(at) {
                number if cells.holds_numbers() && number.parse().is_ok_and(f64::is_finite) => {
                    text.extend(number.as_bytes());
                }
                other => push_text(text, &other, delimiter),
            },
        }
        text.push(if number < columns.len() { delimiter } else { b'\n' });
    }
}

/// An apostrophe goes before what a spreadsheet would run as a formula.
fn push_text(text: &mut Vec<u8>, cell: &str, delimiter: u8) {
    let starts_formula = |text: &str| text.trim_start().starts_with(FORMULA_STARTS);
    let is_negative = || {
        cell.starts_with('-')
            && cell[1..].bytes().all(|it| it.is_ascii_digit() || it == b'.')
            && cell.parse::<f64>().is_ok()
    };
    let is_formula = cell.starts_with(['\t', '\r']) || (starts_formula(cell) && !is_negative());
    let guard = if is_formula { "'" } else { "" };
    // A spreadsheet may part the cells at another delimiter, and what follows it could be a formula.
    // TSV is quoted only where that would happen, since tools such as `cut` know no quotes.
    let has_other_delimiter = match delimiter {
        b'\t' => cell.split([',', ';']).skip(1).any(starts_formula),
        _ => cell.contains([',', ';']),
    };
    if has_other_delimiter || cell.contains(['\t', '"', '\n', '\r']) {
        _ = write!(text, "\"{guard}{}\"", cell.replace('"', "\"\""));
    } else {
        text.extend([guard, cell].into_iter().flat_map(str::bytes));
    }
}
