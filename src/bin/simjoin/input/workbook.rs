//! A sheet of an .xlsx workbook, as delimited text.
//!
//! People put titles, blank rows and numbers typed as text in a sheet, as they do in CSV, so the one
//! reader of tables deals with both. A number is written in digits that read back to the same f64.

use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, Xlsx};

use super::selection::{Selection, called};
use super::table::SAMPLED_ROWS;
use super::{Problem, damaged};
use crate::arguments::{Decimal, Delimiter, Header};

pub const DELIMITER: Delimiter = Delimiter::Tab;

pub struct Sheet {
    /// A line for each row of the sheet, so that an error's line is the row that Excel shows.
    pub text: String,
    /// The mark of the fractions in the text, if it is known.
    pub decimal: Option<Decimal>,
}

/// Reads the first visible sheet that has the selected columns; or, to show which columns there are,
/// the first that is not empty.
pub fn read(
    bytes: &[u8],
    selection: Selection,
    warnings: &mut Vec<String>,
) -> Result<Sheet, Problem> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut filled = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet {
            let cells = workbook.worksheet_range(&sheet.name).map_err(damaged)?;
            filled.extend((!cells.is_empty()).then_some((sheet.name, cells)));
        }
    }
    if filled.iter().any(|(_, cells)| has_columns(cells, selection)) {
        filled.retain(|(_, cells)| has_columns(cells, selection));
    }
    let decimal = selection.decimal;
    let Some((name, cells)) = filled.first() else {
        return Ok(Sheet { text: String::new(), decimal });
    };
    if let Some((other, _)) = filled.get(1) {
        warnings.push(format!(
            "only the sheet `{name}` is read, and not `{other}`; to join another, move it to the front"
        ));
    }
    let has_fractions =
        cells.used_cells().any(|(.., cell)| matches!(cell, Data::Float(it) if it.fract() != 0.0));
    let decimal = decimal.or(has_fractions.then_some(Decimal::Point));
    let mut text = "\n".repeat(cells.start().map_or(0, |(row, _)| row as usize));
    for row in cells.rows() {
        text += &row.iter().map(|cell| written(cell, decimal)).collect::<Vec<_>>().join("\t");
        text.push('\n');
    }
    Ok(Sheet { text, decimal })
}

/// Whether a row near the top has every name that the flags pick.
fn has_columns(cells: &Range<Data>, selection: Selection) -> bool {
    let has_names = |row: &[Data]| {
        let row: Vec<String> = row.iter().map(Data::to_string).collect();
        selection.names().all(|name| !called(&row, name).is_empty())
    };
    selection.header == Some(Header::No) || cells.rows().take(SAMPLED_ROWS).any(has_names)
}

fn written(cell: &Data, decimal: Option<Decimal>) -> String {
    match cell {
        Data::String(text) => format!("\"{}\"", text.replace('"', "\"\"")),
        Data::Float(number) => {
            // In full digits, a large float would be refused as an integer that f64 cannot hold.
            let is_large = number.abs() > (1u64 << 53) as f64;
            let digits = if is_large { format!("{number:e}") } else { number.to_string() };
            if decimal == Some(Decimal::Comma) { digits.replace('.', ",") } else { digits }
        }
        Data::DateTime(moment) if moment.is_datetime() => iso_8601(moment),
        other => other.to_string(),
    }
}

fn iso_8601(moment: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, millisecond) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}"),
    }
}
