//! Warnings about texts and sets that were probably meant to be read in another way.
//!
//! Each of these inputs has a legitimate reading too, so none is refused or changed.

use super::table;
use crate::arguments::Delimiter;

/// The rows that a doubt is judged by.
const SAMPLED_ROWS: usize = 200;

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
