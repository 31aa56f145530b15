//! Delimited tables, as spreadsheets and scripts save them.

mod body;
#[cfg(test)]
mod fuzz;
mod heading;
mod numbers;
mod records;

use std::borrow::Cow;

use body::{Body, Fault, Reading};
use heading::Heading;
use numbers::Evidence;
use rayon::prelude::*;
use records::Cells;

use super::Problem;
use super::rows::{Names, Rows};
use super::selection::{Places, Selection};
use super::vectors::{Contents, Numbers};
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
    let places = selection.places(&heading.names, heading.width)?;
    let columns: Vec<usize> = places.values.iter().copied().chain(places.radius).collect();
    let reading = Reading { text, heading: &heading, piece_bytes };
    let mark = selection.decimal.map_or_else(|| decimal_mark(&reading, &columns), Ok)?;

    type Gathered = (Vec<f64>, Vec<f64>, Vec<String>);
    let body = reading.gather(text.len(), |(values, radii, ids): &mut Gathered, _, cells| {
        let value = |column: usize| {
            numbers::value(&cells[column], mark).map_err(|holds| Fault::Cell { column, holds })
        };
        for &column in &places.values {
            values.push(value(column)?);
        }
        radii.extend(places.radius.map(value).transpose()?);
        ids.extend(places.id.map(|column| cells[column].to_string()));
        Ok(())
    })?;
    let (mut values, mut radii, mut ids) =
        (vec![0.0; body.rows * places.values.len()], Vec::new(), Vec::new());
    let (mut rest, mut copies) = (&mut values[..], Vec::new());
    for (_, more) in body.pieces {
        copies.extend(rest.split_off_mut(..more.0.len()).zip(Some(more.0)));
        radii.extend(more.1);
        ids.extend(more.2);
    }
    copies.into_par_iter().for_each(|(room, piece)| room.copy_from_slice(&piece));
    Ok(Contents {
        column_names: places
            .values
            .iter()
            .filter_map(|&at| heading.names.get(at).cloned())
            .collect(),
        radii: places.radius.map(|_| radii),
        rows: Rows {
            names: places.id.map(|_| Names::Texts(ids)),
            lines: body.lines,
            ..Rows::default()
        },
        ..Contents::of(Numbers::F64(values.into()), Some(places.values.len()))
    })
}

fn decimal_mark(reading: &Reading, columns: &[usize]) -> Result<Decimal, Problem> {
    let (text, Heading { delimiter, body, .. }) = (reading.text, reading.heading);
    let could_be_comma = match delimiter {
        Delimiter::Comma => text.contains('"'),
        Delimiter::Semicolon => true,
        _ => text.contains(','),
    };
    if !could_be_comma {
        return Ok(Decimal::Point);
    }
    let evidence_up_to = |end: usize| {
        let Body { pieces, lines, .. } =
            reading.gather(end, |evidence: &mut Evidence, row, cells| {
                columns.iter().for_each(|&column| evidence.note(row, &cells[column]));
                Ok(())
            })?;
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
    let Places { values, id, .. } = selection.places(&heading.names, heading.width)?;
    let reading = Reading { text, heading: &heading, piece_bytes: PIECE_BYTES };
    let body =
        reading.gather(text.len(), |(texts, ids): &mut (Cells, Vec<String>), _, cells| {
            ids.extend(id.map(|column| cells[column].to_string()));
            texts.push(match values[..] {
                [only] => std::mem::take(&mut cells[only]),
                _ => super::texts::joined(values.iter().map(|&column| &*cells[column])).into(),
            });
            Ok(())
        })?;
    let (texts, ids): (Vec<_>, Vec<_>) =
        body.pieces.into_iter().map(|(_, gathered)| gathered).unzip();
    let names = id.map(|_| Names::Texts(ids.into_iter().flatten().collect()));
    Ok((
        texts.into_iter().flatten().collect(),
        Rows { names, lines: body.lines, ..Rows::default() },
    ))
}
