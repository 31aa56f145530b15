//! Rows as comma-separated text.

use std::io::Write;
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Column;

pub fn format(columns: &[Column], rows: Range<usize>) -> Vec<u8> {
    let mut text = Vec::with_capacity(16 * rows.len());
    for at in rows {
        for (number, column) in (1..).zip(columns) {
            match column {
                Column::Integers(cell) => {
                    text.extend(itoa::Buffer::new().format(cell(at)).as_bytes())
                }
                // The shortest digits that read back to the same f64.
                Column::Floats(cells) => _ = write!(text, "{:?}", cells[at]),
                Column::Texts(cell) => push_text(&mut text, cell(at)),
            }
            text.push(if number < columns.len() { b',' } else { b'\n' });
        }
    }
    text
}

/// An apostrophe goes before what a spreadsheet would run as a formula.
fn push_text(text: &mut Vec<u8>, cell: &str) {
    let is_negative = || {
        cell.starts_with('-')
            && cell[1..].bytes().all(|it| it.is_ascii_digit() || it == b'.')
            && cell.parse::<f64>().is_ok()
    };
    let is_formula = cell.starts_with(['\t', '\r'])
        || (cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_negative());
    let guard = if is_formula { "'" } else { "" };
    // Where a semicolon or a tab parts the cells, what follows one could be a formula too.
    if cell.contains([',', ';', '\t', '"', '\n', '\r']) {
        _ = write!(text, "\"{guard}{}\"", cell.replace('"', "\"\""));
    } else {
        text.extend([guard, cell].into_iter().flat_map(str::bytes));
    }
}

/// The members of a gzip file can be packed apart, and so in parallel.
pub fn packed(text: Vec<u8>, is_gzip: bool) -> Vec<u8> {
    if !is_gzip {
        return text;
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&text).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}
