//! A file of UTF-8 with an item on each line. A blank line keeps its number, and holds no item.

use std::fmt::Display;
use std::path::Path;

use crate::failure::{Failure, Outcome};
use crate::output::Labels;

pub struct TextFile<'p> {
    path: &'p Path,
    text: String,
}

pub struct Lines<'l> {
    path: &'l Path,
    pub texts: Vec<&'l str>,
    /// From 0; `None` if no line before the last text is blank.
    pub numbers: Option<Vec<u32>>,
}

impl<'p> TextFile<'p> {
    pub fn read(path: &'p Path) -> Outcome<Self> {
        Self::decode(path, std::fs::read(path).map_err(|cause| Failure::in_file(path, cause))?)
    }

    pub fn decode(path: &'p Path, bytes: Vec<u8>) -> Outcome<Self> {
        let text = String::from_utf8(bytes).map_err(|error| {
            let (good, bad) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            let line = 1 + good.iter().filter(|&&byte| byte == b'\n').count();
            Failure::in_file(
                path,
                format!("line {line} is not UTF-8: it has the byte {:#04x}", bad[0]),
            )
        })?;
        Ok(Self { path, text })
    }

    pub fn lines(&self) -> Outcome<Lines<'_>> {
        let (mut texts, mut numbers) = (Vec::new(), None);
        let text = self.text.strip_prefix('\u{feff}').unwrap_or(&self.text);
        for (number, line) in text.lines().enumerate().filter(|(_, line)| !line.is_empty()) {
            let number = u32::try_from(number)
                .map_err(|_| Failure::in_file(self.path, "it has too many lines for 32-bit ids"))?;
            if number as usize != texts.len() {
                numbers.get_or_insert_with(|| Vec::from_iter(0..texts.len() as u32)).push(number);
            }
            texts.push(line);
        }
        Ok(Lines { path: self.path, texts, numbers })
    }
}

impl Lines<'_> {
    pub fn labels(&self) -> Labels<'_> {
        Labels::of_lines(self.numbers.as_deref())
    }

    /// The library's `error`, with the line in place of the row.
    pub fn refusal(&self, error: &simjoin::Error) -> Failure {
        match error.row() {
            Some(row) => {
                self.failure(row, error.to_string().trim_start_matches(&format!("row {row} ")))
            }
            None => Failure::in_file(self.path, error),
        }
    }

    /// Names the line of an item as an editor does, from 1.
    pub fn failure(&self, item: usize, problem: impl Display) -> Failure {
        let number = self.numbers.as_ref().map_or(item, |numbers| numbers[item] as usize);
        Failure::in_file(self.path, format!("line {} {problem}", number + 1))
    }
}
