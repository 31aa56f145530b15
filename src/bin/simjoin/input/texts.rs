//! Strings and sets: from lines, from a table's columns, or from typed columns of texts or lists.

use std::borrow::Cow;

use rayon::prelude::*;
use simjoin::{AnyItems, Sets, SparseVectors, Strings};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::document::{Document, Wanted};
use super::kept::Kept;
use super::lines::{LineMap, lines};
use super::missing::{self, Missing};
use super::rows::Rows;
use super::selection::Selection;
use super::source::Source;
use super::{Input, Problem, doubts, table};
use crate::arguments::{Delimiter, TextForm};
use crate::failure::Outcome;

type Text = Cow<'static, str>;

pub fn strings(mut source: Source, selection: Selection, form: TextForm) -> Outcome<Input> {
    let mut read = || {
        let document = Document::open(&mut source, selection, Wanted::Texts)?;
        if let Document::Lines { text, .. } = &document {
            source.warnings.extend(doubts::table_as_lines(text, &source.extension, &[]));
        }
        characters(document, selection.missing, form)
    };
    let (texts, mut rows) = read().map_err(|cause| source.failure(cause))?;
    source.sign(&mut rows);
    let texts: &[Text] = texts.leak();
    Ok(Input {
        items: Box::new(move |_| Ok(Strings::new(texts)?.in_form(form.of_words())?.into())),
        is_shapeless: false,
        rows,
    })
}

/// `indexed` is the other side, if that came from an index file.
pub fn sets(
    mut source: Source,
    selection: Selection,
    (form, indexed): (TextForm, Option<AnyItems<'static>>),
) -> Outcome<Input> {
    let indexed = if let Some(AnyItems::Sets(sets)) = indexed { Some(sets) } else { None };
    let (sets, mut rows) =
        read_sets(&mut source, selection, form, indexed).map_err(|cause| source.failure(cause))?;
    source.sign(&mut rows);
    Input::of(sets, rows)
}

/// As [`sets`], with TF-IDF weights. A join gives the queries those of the right side.
pub fn tfidf(
    mut source: Source,
    selection: Selection,
    (form, indexed): (TextForm, Option<AnyItems<'static>>),
) -> Outcome<Input> {
    let indexed = match indexed {
        Some(AnyItems::SparseVectors(vectors)) => vectors.tokenizer().cloned(),
        _ => None,
    };
    let (sets, mut rows) =
        read_sets(&mut source, selection, form, indexed).map_err(|cause| source.failure(cause))?;
    source.sign(&mut rows);
    Input::of(sets.and_then(|sets| SparseVectors::tfidf(&sets)), rows)
}

/// The inner result is the library's, whose errors `Rows` can place in the file.
fn read_sets(
    source: &mut Source,
    selection: Selection,
    form: TextForm,
    indexed: Option<Sets<'static>>,
) -> Result<(simjoin::Result<Sets<'static>>, Rows), Problem> {
    let document = Document::open(source, selection, Wanted::Texts)?;
    let doubt_about_lines = match &document {
        Document::Typed(table) if table.has_lists() => {
            if form.qgrams.is_some() {
                return Err("a column holds lists of tokens, and --qgrams cuts texts".into());
            }
            if form.strip_punctuation {
                return Err(
                    "a column holds lists of tokens, and --strip-punctuation is for texts".into()
                );
            }
            let in_forms = |tokens: Vec<String>| {
                tokens.into_iter().map(|token| in_form(token.into(), form)).collect()
            };
            let mut lists: Vec<Vec<Text>> =
                table.cells(selection.missing)?.into_par_iter().map(in_forms).collect();
            let mut rows = table.rows()?;
            rows.leave_out(&mut lists, Vec::is_empty)?;
            let tokens = lists.iter().map(|list| list.iter().map(AsRef::as_ref).collect());
            rows.warnings.extend(doubts::indicator_matrix(tokens));
            return Ok((Sets::from_strings(&lists), rows));
        }
        // Tabs part a set's tokens, so they are no sign of a table.
        Document::Lines { text, .. } => {
            doubts::table_as_lines(text, &source.extension, &[Delimiter::Tab])
        }
        _ => None,
    };
    if let Some(q) = form.qgrams {
        let (texts, mut rows) = characters(document, selection.missing, form)?;
        rows.warnings.extend(doubt_about_lines);
        return Ok((Sets::qgrams_in_form(&texts, q as usize, form.of_words()), rows));
    }
    let (texts, mut rows) = items(document, selection.missing, form)?;
    let cells = texts.iter().map(|text| {
        text.split([' ', '\t', ',', ';', '[', ']']).filter(|cell| !cell.is_empty()).collect()
    });
    let doubt = doubts::indicator_matrix(cells)
        .or(doubt_about_lines)
        .or_else(|| doubts::lists_as_words(texts.iter().map(AsRef::as_ref)));
    rows.warnings.extend(doubt);
    let like_the_index = indexed.and_then(|indexed| indexed.tokenize(&texts).ok());
    Ok((like_the_index.map_or_else(|| Sets::words_in_form(&texts, form.of_words()), Ok), rows))
}

/// As `items`, for a measure under which every character counts.
fn characters(
    document: Document,
    missing: Missing,
    form: TextForm,
) -> Result<(Vec<Text>, Rows), Problem> {
    let is_typed = matches!(document, Document::Typed(_));
    let (texts, mut rows) = items(document, missing, form)?;
    rows.warnings.extend(doubts::unseen_character(&texts, &rows));
    if is_typed {
        rows.warnings.extend(doubts::padding(&texts, &rows));
    }
    Ok((texts, rows))
}

/// The texts to compare. A row with nothing in it keeps its number, and is no item.
fn items(
    document: Document,
    missing: Missing,
    form: TextForm,
) -> Result<(Vec<Text>, Rows), Problem> {
    let (mut texts, mut rows) = of_rows(document, missing)?;
    rows.leave_out(&mut texts, |text| form.of_words().apply(text).is_empty())?;
    texts
        .par_iter_mut()
        .with_min_len(1024)
        .for_each(|text| *text = in_form(std::mem::take(text), form));
    Ok((texts, rows))
}

/// A text for each row, which is empty where it is missing.
pub(super) fn of_rows(document: Document, missing: Missing) -> Result<(Vec<Text>, Rows), Problem> {
    match document {
        Document::Typed(table) if table.has_lists() => {
            Err("a column holds lists, and texts are wanted".into())
        }
        Document::Typed(table) => {
            let text = |cells: Vec<String>| joined(cells.iter().map(String::as_str)).into();
            Ok((table.cells(missing)?.into_par_iter().map(text).collect(), table.rows()?))
        }
        Document::Delimited { text, selection } => {
            table::read_texts(text.leak(), Selection { missing, ..selection })
        }
        Document::Lines { text, keeps_text } => {
            let text: &str = text.leak();
            let filled = |line| if missing.lists(line) { "" } else { line };
            let mut texts: Vec<Text> = Vec::new();
            for line in lines(text) {
                texts.try_reserve(1).map_err(|_| "the host cannot allocate room for its lines")?;
                texts.push(Cow::from(filled(line)));
            }
            let mut rows = Rows { lines: LineMap::plain(), ..Rows::default() };
            if keeps_text {
                rows.kept.push(Kept::of_texts("text", lines(text)));
            }
            if missing.markers.is_empty()
                && let Some(row) = texts.iter().position(|it| missing::is_usual_on_a_line(it))
            {
                rows.warnings.push(missing::doubt(row + 1, &texts[row]));
            }
            Ok((texts, rows))
        }
    }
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
