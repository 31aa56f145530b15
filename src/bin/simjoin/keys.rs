//! The keys that `--by` reads.

use simjoin::{Join, Keys};
use unicode_normalization::UnicodeNormalization;

use crate::failure::{Failure, Outcome};
use crate::input::Rows;
use crate::report;

/// One key from the cells of its columns. It is empty, which is missing, if any of them is.
pub fn of_cells<S: AsRef<str>>(cells: impl Iterator<Item = Option<S>>) -> String {
    let part = |cell: Option<S>| {
        let part: String = cell?.as_ref().trim().nfc().collect();
        Some(part).filter(|part| !part.is_empty())
    };
    // No text holds the unit separator.
    cells.map(part).collect::<Option<Vec<_>>>().unwrap_or_default().join("\u{1f}")
}

/// The keys of the items on each side.
pub struct SideKeys {
    /// `None` in a self-join.
    left: Option<Keys>,
    right: Keys,
}

impl SideKeys {
    pub fn new(left: Option<&Rows>, right: &Rows) -> Outcome<Self> {
        let keys = Self { left: left.map(of_items).transpose()?, right: of_items(right)? };
        left.inspect(|left| warn_of_lost_zeros(left, right));
        Ok(keys)
    }

    pub fn divide<'j>(&self, join: Join<'j>) -> Join<'j> {
        match &self.left {
            Some(left) => join.by_sides(left, &self.right),
            None => join.by(&self.right),
        }
    }
}

fn of_items(rows: &Rows) -> Outcome<Keys> {
    let Some(keys) = rows.keys.as_deref().or((rows.len == 0).then_some(&[])) else {
        let problem = "it has no column for --by; an index has keys only if it was saved with --by";
        return Err(Failure::in_file(&rows.file, problem));
    };
    let items = rows.of_items.as_ref().map_or(rows.len, Vec::len) as u32;
    let key =
        |id: u32| Some(keys[rows.of_item(id) as usize].as_str()).filter(|key| !key.is_empty());
    Ok(Keys::new(&Vec::from_iter((0..items).map(key)))?)
}

/// A spreadsheet, or a column of integers, drops the leading zeros of a postcode.
fn warn_of_lost_zeros(left: &Rows, right: &Rows) {
    fn keys_of(rows: &Rows) -> impl Iterator<Item = &str> {
        rows.keys.iter().flatten().map(String::as_str)
    }
    for (own, other) in [(left, right), (right, left)] {
        let mut padded = keys_of(own).filter(|key| key.starts_with('0')).peekable();
        if padded.peek().is_none() {
            continue;
        }
        let theirs: foldhash::HashSet<&str> =
            keys_of(other).filter(|key| !key.is_empty()).collect();
        if let Some(key) =
            padded.find(|key| !theirs.contains(key) && theirs.contains(key.trim_start_matches('0')))
        {
            let warning = format!(
                "keys are compared as texts, so {key:?} does not meet the other side's {:?}; give both sides their leading zeros",
                key.trim_start_matches('0')
            );
            return report::warn(&own.file, warning);
        }
    }
}
