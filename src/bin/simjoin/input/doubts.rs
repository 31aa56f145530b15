//! Warnings about texts and sets that were probably meant to be read in another way.
//!
//! Each of these inputs has a legitimate reading too, so none is refused or changed.

use rayon::prelude::*;

use super::Rows;
use super::table::{self, SAMPLED_ROWS};
use crate::arguments::Delimiter;

/// Whether whole lines are compared although they look like the rows of a table. The `ordinary`
/// delimiters are no sign of that. `extension` is that of the file's name.
pub fn table_as_lines(text: &str, extension: &str, ordinary: &[Delimiter]) -> Option<String> {
    if text.trim_start().starts_with('{') && super::typed::json::starts(text) {
        return Some(
            "it looks like JSON, but whole lines are compared; pick fields with --columns".into(),
        );
    }
    let is_table = ["csv", "tsv"].contains(&extension)
        || table::regular_delimiter(text).is_some_and(|it| !ordinary.contains(&it));
    (is_table && !text.is_empty()).then(|| {
        "it looks like a table, but whole lines are compared, any header among them; pick columns with --columns, or say --header no --delimiter none".into()
    })
}

/// Whether the rows are those of an indicator matrix, whose sets would all be {0, 1}.
pub fn indicator_matrix<'t>(rows: impl Iterator<Item = Vec<&'t str>>) -> Option<String> {
    let is_flag = |token: &&str| {
        ["true", "false"].iter().any(|word| token.eq_ignore_ascii_case(word))
            || token.parse().is_ok_and(|number: f64| number == 0.0 || number == 1.0)
    };
    let rows: Vec<Vec<&str>> = rows.take(SAMPLED_ROWS).collect();
    // The first of several lines may be a header.
    let body = rows.get(usize::from(rows.len() > 2)..)?;
    let width = body.first()?.len();
    let is_matrix = body.iter().all(|row| row.len() == width && row.iter().all(is_flag));
    (is_matrix && width > 1).then(|| {
        "the rows look like a 0/1 indicator matrix, but a set is the list of its tokens, so these sets hold only 0 and 1; list the numbers of the columns that are 1 in each row".into()
    })
}

/// Whether texts that are cut at white space look like lists with other separators.
pub fn lists_as_words<'t>(texts: impl Iterator<Item = &'t str>) -> Option<String> {
    let texts: Vec<&str> = texts.take(SAMPLED_ROWS).collect();
    let is_list = |text: &str| {
        let is_bracketed = text.starts_with(['[', '{']) && text.ends_with([']', '}']);
        is_bracketed || (text.contains([',', ';', '|']) && !text.contains(char::is_whitespace))
    };
    (2 * texts.iter().filter(|text| is_list(text)).count() > texts.len()).then(|| {
        "the texts look like lists, but only white space parts tokens, and commas and brackets belong to them; put spaces between the tokens, or use a column of lists in Parquet or JSON Lines".into()
    })
}

/// Whether a text has a character that looks like a space or like nothing, and yet counts as an edit.
pub fn unseen_character(texts: &[impl AsRef<str> + Sync], rows: &Rows) -> Option<String> {
    // These are the no-break spaces, the space of no width, and a byte-order mark amid joined files.
    const UNSEEN: [char; 4] = ['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}'];
    let (id, character) = texts.par_iter().enumerate().find_map_first(|(id, text)| {
        let text = Some(text.as_ref()).filter(|text| !text.is_ascii())?;
        Some((id, text.chars().find(|it| UNSEEN.contains(it))?))
    })?;
    Some(format!(
        "{} has U+{:04X}, which cannot be told from a space or from nothing, but is compared as a character of its own; replace it if it is not meant",
        rows.place(rows.of_item(id as u32) as usize),
        u32::from(character)
    ))
}

/// Whether a text of a typed column, which is not trimmed as a delimited table's cell is, has padding.
pub fn padding(texts: &[impl AsRef<str> + Sync], rows: &Rows) -> Option<String> {
    let is_padded = |text: &str| text.starts_with(' ') || text.ends_with(' ');
    let id = texts.par_iter().position_first(|text| is_padded(text.as_ref()))?;
    Some(format!(
        "{} has spaces around its text, which are compared as characters; trim the column if they are not meant",
        rows.place(rows.of_item(id as u32) as usize)
    ))
}
