//! Strings and sets: from lines, from a table's columns, or from Parquet.

use std::borrow::Cow;

use rayon::prelude::*;
use simjoin::{Sets, Strings};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::lines::{LineMap, lines};
use super::rows::Rows;
use super::selection::Selection;
use super::source::{Format, Source};
use super::{Input, Problem, parquet, table};
use crate::arguments::TextForm;
use crate::failure::Outcome;

type Text = Cow<'static, str>;

enum Texts {
    Whole(Vec<Text>),
    /// From a column of lists.
    Tokens(Vec<Vec<Text>>),
}

pub fn whole(
    source: &mut Source,
    selection: Selection,
    form: TextForm,
) -> Outcome<(Vec<Text>, Rows)> {
    match read(source, selection, form).map_err(|cause| source.failure(cause))? {
        (Texts::Whole(texts), rows) => Ok((texts, rows)),
        _ => Err(source.failure("a column holds lists, and texts are wanted")),
    }
}

pub fn strings(
    mut source: Source,
    selection: Selection,
    form: TextForm,
) -> Outcome<Input<Strings<'static>>> {
    let (texts, rows) = whole(&mut source, selection, form)?;
    let texts: &[Text] = texts.leak();
    Ok(Input { items: Box::new(move |_| Strings::new(texts)), is_shapeless: false, rows })
}

/// `indexed` is the other side, if that came from an index file.
pub fn sets(
    mut source: Source,
    selection: Selection,
    (form, indexed): (TextForm, Option<Sets<'static>>),
) -> Outcome<Input<Sets<'static>>> {
    let (texts, rows) =
        read(&mut source, selection, form).map_err(|cause| source.failure(cause))?;
    let own_way = |texts: &[Text]| match form.qgrams {
        Some(q) => Sets::qgrams(texts, q as usize),
        None => Sets::words(texts),
    };
    let sets = match (&texts, indexed) {
        (Texts::Tokens(_), _) if form.qgrams.is_some() => {
            return Err(source.failure("a column holds lists of tokens, and --qgrams cuts texts"));
        }
        (Texts::Tokens(lists), _) => Sets::from_strings(lists),
        (Texts::Whole(texts), Some(indexed)) if form.qgrams.is_none() => {
            indexed.tokenize(texts).or_else(|_| own_way(texts))
        }
        (Texts::Whole(texts), _) => own_way(texts),
    };
    let sets = sets.map_err(|error| rows.refusal(&error))?;
    Ok(Input { items: Box::new(move |_| Ok(sets.clone())), is_shapeless: false, rows })
}

/// A row with nothing in it keeps its number, and is no item.
fn read(
    source: &mut Source,
    selection: Selection,
    form: TextForm,
) -> Result<(Texts, Rows), Problem> {
    let (mut texts, mut rows): (Vec<Text>, Rows) = if source.format == Format::Parquet {
        let table = parquet::Table::read(source.bytes()?, selection)?;
        let (cells, mut rows) = (table.cells().into_par_iter(), table.rows());
        rows.file = source.name.clone();
        if table.has_lists() {
            let tokens = |cells: Vec<String>| {
                cells.into_iter().map(|cell| in_form(cell.into(), form)).collect()
            };
            let mut lists: Vec<Vec<Text>> = cells.map(tokens).collect();
            rows.leave_out(&mut lists, Vec::is_empty)?;
            return Ok((Texts::Tokens(lists), rows));
        }
        (cells.map(|cells| joined(cells.iter().map(String::as_str)).into()).collect(), rows)
    } else if selection.picks() || selection.header.is_some() || selection.delimiter.is_some() {
        table::read_texts(source.text()?.leak(), selection)?
    } else {
        (
            lines(source.text()?.leak()).map(Cow::from).collect(),
            Rows { lines: LineMap::plain(), ..Rows::default() },
        )
    };
    rows.file = source.name.clone();
    rows.leave_out(&mut texts, |text| text.is_empty())?;
    texts
        .par_iter_mut()
        .with_min_len(1024)
        .for_each(|text| *text = in_form(std::mem::take(text), form));
    Ok((Texts::Whole(texts), rows))
}

/// Those that are not empty, with a space between them.
pub fn joined<'c>(cells: impl Iterator<Item = &'c str>) -> String {
    cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" ")
}

fn in_form(mut text: Text, form: TextForm) -> Text {
    if form.ignore_case && text.is_ascii() {
        if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
            text.to_mut().make_ascii_lowercase();
        }
    } else if form.ignore_case {
        // Folding agrees on equivalent texts only if they are decomposed.
        let decomposed = if form.no_normalize { text } else { text.nfd().collect() };
        text = caseless::default_case_fold_str(&decomposed).into();
    }
    if form.no_normalize || text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        return text;
    }
    text.nfc().collect()
}
