//! Delimited tables, as spreadsheets and scripts save them.

mod body;
mod cell;
#[cfg(test)]
mod fuzz;
mod heading;
mod numbers;
mod records;

use super::kept::Kept;
use super::missing::Missing;
use crate::keys;
use std::borrow::Cow;

use body::{Body, EmptyRows, Fault, Reading};
use cell::{CellReader, Shape};
use heading::Heading;
pub use heading::{SAMPLED_ROWS, regular_delimiter};
use numbers::Evidence;
pub use numbers::{plain_number, vector_parts};
use rayon::prelude::*;
use records::Cells;

use super::rows::{Names, Rows};
use super::selection::{Places, Selection};
use super::vectors::{Contents, Numbers};
use super::{Problem, missing};
use crate::arguments::{Decimal, Delimiter};

const PIECE_BYTES: usize = 1 << 20;
/// The decimal mark mostly shows within so much.
const GLANCE_BYTES: usize = 1 << 14;

pub fn read_numbers(text: &str, selection: Selection) -> Result<Contents, Problem> {
    read_numbers_in_pieces(text, selection, PIECE_BYTES)
}

fn read_numbers_in_pieces(
    text: &str,
    selection: Selection,
    piece_bytes: usize,
) -> Result<Contents, Problem> {
    let Some(heading) = Heading::find(text, selection)? else {
        return Ok(Contents::of(Numbers::F64(Vec::new().into()), None));
    };
    let places = selection.places(&heading.names, heading.width, &[])?;
    let empty_rows = if selection.missing.skips_rows { EmptyRows::All } else { EmptyRows::None };
    let verbatim = &[&places.keys[..], &places.kept].concat();
    let reading = Reading { text, heading: &heading, piece_bytes, empty_rows, verbatim };
    let shapes = cell::shapes(&reading, &places.values, selection.missing);
    let dimensions = shapes.iter().map(|shape| shape.len()).sum();
    let scalars = places.values.iter().zip(&shapes).filter(|(_, shape)| **shape == Shape::Number);
    let scalars: Vec<usize> = scalars.map(|(&column, _)| column).chain(places.radius).collect();
    let mark = selection.decimal.map_or_else(|| decimal_mark(&reading, &scalars), Ok)?;
    let reader = CellReader { mark, missing: selection.missing };

    let mut body = reading.gather(text.len(), |piece: &mut GatheredNumbers, _, cells| {
        let read = |column: usize, shape, to: &mut Vec<f64>| {
            reader.push(&cells[column], shape, to).map_err(|holds| Fault::Cell { column, holds })
        };
        for (&column, &shape) in places.values.iter().zip(&shapes) {
            read(column, shape, &mut piece.values)?;
        }
        if let Some(column) = places.radius {
            read(column, Shape::Number, &mut piece.radii)?;
        }
        piece.ids.extend(places.id.map(|column| cells[column].to_string()));
        Ok(())
    })?;
    let mut all =
        GatheredNumbers { values: vec![0.0; body.rows * dimensions], ..Default::default() };
    let (mut rest, mut copies) = (&mut all.values[..], Vec::new());
    for (_, piece) in body.pieces.drain(..) {
        copies.extend(rest.split_off_mut(..piece.values.len()).zip(Some(piece.values)));
        all.radii.extend(piece.radii);
        all.ids.extend(piece.ids);
    }
    copies.into_par_iter().for_each(|(room, piece)| room.copy_from_slice(&piece));
    let mut rows = rows_of(body, &heading, &places, selection.missing, all.ids);
    rows.warnings.extend(heading.warning.clone());
    Ok(Contents {
        column_names: places
            .values
            .iter()
            .filter_map(|&at| heading.names.get(at).cloned())
            .collect(),
        radii: places.radius.map(|_| all.radii),
        rows,
        ..Contents::of(Numbers::F64(all.values.into()), Some(dimensions))
    })
}

#[derive(Default)]
struct GatheredNumbers {
    values: Vec<f64>,
    radii: Vec<f64>,
    ids: Vec<String>,
}

#[derive(Default)]
struct GatheredTexts<'t> {
    texts: Cells<'t>,
    ids: Vec<String>,
    /// The first cell that looks like a missing value, and its row.
    usual_marker: Option<(usize, String)>,
}

fn rows_of<T>(
    body: Body<T>,
    heading: &Heading,
    places: &Places,
    missing: Missing,
    ids: Vec<String>,
) -> Rows {
    // Empty rows at the end change no row's number, and ids do not depend on the numbers.
    let skipped = body.skipped.filter(|it| it.rows_before < body.rows && places.id.is_none());
    let renumbered = skipped.map(|skipped| {
        format!(
            "line {} is empty, and the numbers of the rows after it do not count it; --skip-missing counts it as a row of missing values",
            skipped.line
        )
    });
    let (key_count, width) = (places.keys.len(), places.keys.len() + places.kept.len());
    let verbatim = || body.verbatim.chunks(width.max(1));
    let key = |row: &[String]| {
        keys::of_cells(row[..key_count].iter().map(|it| (!missing.lists(it.trim())).then_some(it)))
    };
    let kept = |(at, &column): (usize, &usize)| {
        let name = heading.names.get(column).cloned().unwrap_or_else(|| (column + 1).to_string());
        Kept::of_texts(&name, verbatim().map(|row| row[key_count + at].as_str()))
    };
    Rows {
        len: body.rows,
        keys: (key_count > 0).then(|| verbatim().map(key).collect()),
        kept: places.kept.iter().enumerate().map(kept).collect(),
        names: places.id.map(|_| Names::Texts(ids)),
        lines: body.lines,
        warnings: places.warning.clone().into_iter().chain(renumbered).collect(),
        ..Rows::default()
    }
}

fn decimal_mark(reading: &Reading, columns: &[usize]) -> Result<Decimal, Problem> {
    let (text, Heading { delimiter, body, .. }) = (reading.text, reading.heading);
    let could_be_comma = match delimiter {
        Delimiter::Comma => text.contains('"'),
        Delimiter::Semicolon => true,
        _ => text.contains(','),
    };
    if !could_be_comma || columns.is_empty() {
        return Ok(Decimal::Point);
    }
    let evidence_up_to = |end: usize| {
        let Body { pieces, lines, .. } = Reading { verbatim: &[], ..*reading }.gather(
            end,
            |evidence: &mut Evidence, row, cells| {
                columns.iter().for_each(|&column| evidence.note(row, &cells[column]));
                Ok(())
            },
        )?;
        let all =
            pieces.into_iter().fold(Evidence::default(), |all, (row, more)| all.and(more, row));
        Result::<_, Problem>::Ok((all, lines))
    };
    if let Some(mark) = evidence_up_to(body.at + GLANCE_BYTES)?.0.sure {
        return Ok(mark);
    }
    let (evidence, lines) = evidence_up_to(text.len())?;
    evidence.verdict(*delimiter).map_err(|(row, cell)| {
        let line = lines.line_of(row).unwrap_or_default();
        format!("line {line} has {cell}, which is ambiguous: its mark could part decimals or thousands; say --decimal point or --decimal comma").into()
    })
}

/// For each row, its selected cells with a space between them.
pub fn read_texts<'t>(
    text: &'t str,
    selection: Selection,
) -> Result<(Vec<Cow<'t, str>>, Rows), Problem> {
    let Some(heading) = Heading::find(text, selection)? else { return Ok(Default::default()) };
    let places = selection.places(&heading.names, heading.width, &[])?;
    let missing = selection.missing;
    let empty_rows = if missing.skips_rows { EmptyRows::All } else { EmptyRows::Quoted };
    let verbatim = &[&places.keys[..], &places.kept].concat();
    let reading =
        Reading { text, heading: &heading, piece_bytes: PIECE_BYTES, empty_rows, verbatim };
    let mut body = reading.gather(text.len(), |piece: &mut GatheredTexts, row, cells| {
        piece.ids.extend(places.id.map(|column| cells[column].to_string()));
        for &column in &places.values {
            if missing.lists(&cells[column]) {
                cells[column] = Cow::default();
            } else if missing.markers.is_empty() && missing::is_usual_in_a_table(&cells[column]) {
                piece.usual_marker.get_or_insert_with(|| (row, cells[column].to_string()));
            }
        }
        piece.texts.push(match &places.values[..] {
            &[only] => std::mem::take(&mut cells[only]),
            all => super::texts::joined(all.iter().map(|&column| &*cells[column])).into(),
        });
        Ok(())
    })?;
    let mut all = GatheredTexts::default();
    for (first_row, piece) in body.pieces.drain(..) {
        all.texts.extend(piece.texts);
        all.ids.extend(piece.ids);
        all.usual_marker =
            all.usual_marker.or(piece.usual_marker.map(|(row, cell)| (first_row + row, cell)));
    }
    let mut rows = rows_of(body, &heading, &places, selection.missing, all.ids);
    if let Some((row, cell)) = all.usual_marker {
        rows.warnings.push(missing::doubt(rows.lines.line_of(row).unwrap_or_default(), &cell));
    }
    rows.warnings.extend(heading.warning.clone());
    Ok((all.texts, rows))
}
