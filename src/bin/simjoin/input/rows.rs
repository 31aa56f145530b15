//! What the items of an input are called: in the output, and in an error.

use std::fmt::Display;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::kept::Kept;
use super::lines::LineMap;
use super::{Problem, excerpt};
use crate::failure::Failure;
use crate::report;

/// The cells of an id column.
pub enum Names {
    Texts(Vec<String>),
    Integers(Vec<i64>),
}

#[derive(Default)]
pub struct Rows {
    pub file: PathBuf,
    pub len: usize,
    /// The row of each item, if some rows are blank and so hold none.
    pub of_items: Option<Vec<u32>>,
    pub names: Option<Names>,
    /// Under `--by`, the key of each row, which is empty where it is missing.
    pub keys: Option<Vec<String>>,
    pub kept: Vec<Kept>,
    pub lines: LineMap,
    /// They are printed once both sides are read, so that an input that is refused gives one line.
    pub warnings: Vec<String>,
}

impl Rows {
    #[inline]
    pub fn of_item(&self, id: u32) -> u32 {
        self.of_items.as_ref().map_or(id, |rows| rows[id as usize])
    }

    /// Drops the items that are blank. Their rows keep their numbers.
    pub fn leave_out<T>(
        &mut self,
        items: &mut Vec<T>,
        is_blank: impl Fn(&T) -> bool,
    ) -> Result<(), Problem> {
        self.len = items.len();
        u32::try_from(self.len).map_err(|_| "it has too many rows for 32-bit ids")?;
        if items.iter().any(&is_blank) {
            let filled = (0..).zip(items.iter()).filter(|(_, item)| !is_blank(item));
            self.of_items = Some(filled.map(|(row, _)| row).collect());
            items.retain(|item| !is_blank(item));
        }
        Ok(())
    }

    pub fn print_warnings(&self) {
        self.warnings.iter().for_each(|warning| report::warn(&self.file, warning));
    }

    /// Warns if a result that names rows by their ids could mean either of two rows.
    pub fn warn_if_ids_repeat(&self) {
        let repeated = match &self.names {
            None => None,
            Some(Names::Texts(ids)) => first_repeat(ids),
            Some(Names::Integers(ids)) => first_repeat(ids),
        };
        if let Some(Repeat { id, rows: [first, second] }) = repeated {
            let warning = format!(
                "ids repeat: {} and {} both have {:?}, so the result cannot tell them apart; give --id-column a unique column, or leave it out to get row numbers",
                self.place(first),
                self.place(second),
                excerpt(&id)
            );
            report::warn(&self.file, warning);
        }
    }

    /// The library's `error`, with the item's place in the file.
    pub fn refusal(&self, error: &simjoin::Error) -> Failure {
        match error.row() {
            Some(id) => {
                let message = error.to_string();
                self.failure(id as u32, message.trim_start_matches(&format!("row {id} ")))
            }
            None => Failure::in_file(&self.file, error),
        }
    }

    pub fn failure(&self, id: u32, problem: impl Display) -> Failure {
        let place = self.place(self.of_item(id) as usize);
        Failure::in_file(&self.file, format!("{place} {problem}"))
    }

    /// What a message calls a row.
    pub fn place(&self, row: usize) -> String {
        match self.lines.line_of(row) {
            Some(line) => format!("line {line}"),
            None => format!("row {row}"),
        }
    }

    /// What an index file keeps of them.
    pub fn to_json(&self) -> Value {
        let names = self.names.as_ref().map(|names| match names {
            Names::Texts(texts) => json!({ "texts": texts }),
            Names::Integers(integers) => json!({ "integers": integers }),
        });
        let mut notes = json!({ "len": self.len, "of_items": self.of_items, "names": names });
        self.keys.iter().for_each(|keys| notes["keys"] = json!(keys));
        notes
    }

    /// For an index of so many `items`. `None` if `json` does not fit them.
    pub fn from_json(file: &Path, json: &Value, items: usize) -> Option<Self> {
        let mut rows = Self { file: file.to_owned(), len: items, ..Self::default() };
        if json.is_null() {
            return Some(rows);
        }
        rows.len = u32::try_from(json["len"].as_u64()?).ok()? as usize;
        rows.of_items = serde_json::from_value(json["of_items"].clone()).ok()?;
        rows.keys = serde_json::from_value(json["keys"].clone()).ok()?;
        let keys_fit = rows.keys.as_ref().is_none_or(|keys| keys.len() == rows.len);
        let names = |kind: &str| json["names"].get(kind).cloned();
        rows.names = match (names("texts"), names("integers")) {
            (Some(texts), _) => Some(Names::Texts(serde_json::from_value(texts).ok()?)),
            (_, Some(integers)) => Some(Names::Integers(serde_json::from_value(integers).ok()?)),
            _ => None,
        };
        let names_fit = rows.names.as_ref().is_none_or(|names| match names {
            Names::Texts(texts) => texts.len() == rows.len,
            Names::Integers(integers) => integers.len() == rows.len,
        });
        let items_fit = rows.of_items.as_ref().map_or(rows.len == items, |of_items| {
            of_items.len() == items && of_items.iter().all(|&row| (row as usize) < rows.len)
        });
        (names_fit && keys_fit && items_fit).then_some(rows)
    }
}

struct Repeat {
    id: String,
    rows: [usize; 2],
}

fn first_repeat<T: Hash + Ord + Display>(ids: &[T]) -> Option<Repeat> {
    // Ids mostly rise, and then they need no table.
    if ids.is_sorted_by(|earlier, later| earlier < later) {
        return None;
    }
    let mut seen = foldhash::HashSet::default();
    let second = ids.iter().position(|id| !seen.insert(id))?;
    let first = ids.iter().position(|id| *id == ids[second])?;
    Some(Repeat { id: ids[second].to_string(), rows: [first, second] })
}
