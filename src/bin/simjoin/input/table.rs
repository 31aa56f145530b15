//! Comma-separated tables, read as f64.

use std::io::Read;

use csv::StringRecord;

use super::{Contents, Numbers, Problem, Selection};
use crate::arguments::Header;

/// Where the wanted cells are in each row.
struct Places {
    width: usize,
    coordinates: Vec<usize>,
    id: Option<usize>,
}

pub fn read(mut file: impl Read, selection: Selection) -> Result<Contents, Problem> {
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    let text = str::from_utf8(&text)
        .map_err(|bad| format!("line {} is not UTF-8 text", line_at(&text, bad.valid_up_to())))?;
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut values, mut labels, mut row) = (Vec::new(), Vec::new(), 0);
    let (mut record, mut known_places) = (StringRecord::new(), None);
    while reader.read_record(&mut record)? {
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let line =
            || line_at(text.as_bytes(), record.position().map_or(0, |at| at.byte() as usize));
        let is_first = known_places.is_none();
        let places = match &known_places {
            Some(places) => places,
            None => known_places.insert(Places::find(&record, selection)?),
        };
        if is_first && is_header(&record, selection) {
            continue;
        }
        if record.len() != places.width {
            let (line, cells, width) = (line(), record.len(), places.width);
            return Err(format!("the table is ragged: row {row} (line {line}) has {cells} cells, and the first has {width}").into());
        }
        values.try_reserve(places.coordinates.len())?;
        for &column in &places.coordinates {
            values.push(number(record[column].trim()).map_err(|problem| {
                let hint = if row == 0 {
                    "; --columns picks columns, and --header yes skips a header"
                } else {
                    ""
                };
                format!("row {row} (line {}, column {}) holds {problem}{hint}", line(), column + 1)
            })?);
        }
        labels.extend(places.id.map(|column| record[column].trim().to_owned()));
        row += 1;
    }
    let dimensions = known_places.map(|places| places.coordinates.len());
    Ok(Contents {
        numbers: Numbers::F64(values),
        dimensions,
        labels: selection.id_column.map(|_| labels),
    })
}

/// The line of the first byte from `offset` on that is no line ending, counted from 1.
fn line_at(text: &[u8], offset: usize) -> usize {
    let start = offset + text[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let ends_line =
        |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    1 + (0..start).filter(ends_line).count()
}

/// A first row that holds any digit-led cell is data, so that a damaged one is an error and not lost.
fn is_header(first: &StringRecord, selection: Selection) -> bool {
    let looks_numeric = |cell: &str| {
        cell.parse::<f64>().is_ok()
            || cell.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit())
    };
    let picks_by_name = !selection.columns.is_empty() || selection.id_column.is_some();
    selection
        .header
        .map_or(picks_by_name || !first.iter().map(str::trim).any(looks_numeric), |header| {
            header == Header::Yes
        })
}

impl Places {
    fn find(first: &StringRecord, selection: Selection) -> Result<Self, Problem> {
        let names: Vec<&str> = if is_header(first, selection) {
            first.iter().map(str::trim).collect()
        } else {
            Vec::new()
        };
        let place = |name: &str| -> Result<usize, Problem> {
            match (0..names.len()).filter(|&at| names[at] == name.trim()).collect::<Vec<_>>()[..] {
                [at] => Ok(at),
                [] if names.is_empty() => {
                    Err("columns are picked by name, so the table needs a header".into())
                }
                [] => Err(format!(
                    "no column is called `{name}`; the first row has {}",
                    names.join(", ")
                )
                .into()),
                _ => Err(format!("several columns are called `{name}`").into()),
            }
        };
        let id = selection.id_column.map(place).transpose()?;
        let coordinates = match selection.columns {
            // Such a column is most often a data frame's row numbers.
            [] if names.contains(&"") => {
                return Err("a column has no name; pick the coordinates with --columns".into());
            }
            [] => (0..first.len()).filter(|&at| Some(at) != id).collect(),
            picked => picked.iter().map(|name| place(name)).collect::<Result<_, _>>()?,
        };
        Ok(Self { width: first.len(), coordinates, id })
    }
}

fn number(cell: &str) -> Result<f64, String> {
    let value: f64 = cell.parse().map_err(|_| match cell {
        "" => "no value".to_owned(),
        _ if cell.contains([';', '\t']) => {
            format!("{cell:?}, but cells must be separated by commas")
        }
        _ => format!("{cell:?}, which is not a number"),
    })?;
    let digits = cell.trim_start_matches(['+', '-']);
    let is_integer = || digits.bytes().all(|byte| byte.is_ascii_digit());
    if value.abs() >= (1u64 << 53) as f64 && is_integer() && digits.parse() != Ok(1u64 << 53) {
        return Err(format!("{cell}, and f64 cannot hold integers beyond 2^53"));
    }
    let is_zero = || {
        !digits.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e')).any(|byte| byte > b'0')
    };
    if value == 0.0 && !is_zero() {
        return Err(format!("{cell}, which is too small for f64"));
    }
    Ok(value)
}
