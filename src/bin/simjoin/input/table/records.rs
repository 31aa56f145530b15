//! Cuts a delimited text into rows of cells. Quotes work as in RFC 4180; a cell that goes on after
//! its closing quote was never quoted, and stays as it is.
//!
//! The `csv` crate is nearly as fast, but it takes a quote that is never closed for one long cell, and
//! knows neither runs of spaces as a delimiter nor padding before a quote.

use std::borrow::Cow;

use crate::arguments::Delimiter;
use crate::input::lines::{ending_at, line_at};

pub type Cells<'t> = Vec<Cow<'t, str>>;

#[derive(Debug)]
pub struct UnclosedQuote;

pub struct Records<'t> {
    text: &'t str,
    /// A line ending where there is none.
    delimiter: u8,
    /// Where the next row starts, and the line endings before it.
    pub at: usize,
    pub endings: usize,
}

impl<'t> Records<'t> {
    pub fn new(text: &'t str, delimiter: Delimiter, at: usize) -> Self {
        let delimiter = match delimiter {
            Delimiter::Tab => b'\t',
            Delimiter::Semicolon => b';',
            Delimiter::Comma => b',',
            Delimiter::Bar => b'|',
            Delimiter::Space => b' ',
            Delimiter::None => b'\n',
        };
        Self { text, delimiter, at, endings: 0 }
    }

    /// Reads the row that starts here. Its cells are trimmed.
    pub fn read(&mut self, cells: &mut Cells<'t>) -> Result<(), UnclosedQuote> {
        let bytes = self.text.as_bytes();
        cells.clear();
        loop {
            let start = self.after_padding(self.at);
            let quoted = match bytes.get(start) {
                Some(b'"') => self.quoted(start)?,
                _ => None,
            };
            cells.push(quoted.unwrap_or_else(|| self.bare(start)));
            if !self.next_cell() {
                return Ok(());
            }
        }
    }

    /// As [`read`](Self::read), for a row that it has read before, with each cell as the file has it.
    pub fn read_verbatim(&mut self, cells: &mut Cells<'t>) {
        let bytes = self.text.as_bytes();
        cells.clear();
        loop {
            let (before, start) = (self.at, self.after_padding(self.at));
            let is_quoted =
                bytes.get(start) == Some(&b'"') && matches!(self.quoted(start), Ok(Some(_)));
            cells.push(if is_quoted {
                let quoted = self.text[start..self.at].trim_end();
                quoted[1..quoted.len() - 1].replace("\"\"", "\"").into()
            } else {
                self.bare(start);
                self.text[if self.delimiter == b' ' { start } else { before }..self.at].into()
            });
            if !self.next_cell() {
                return;
            }
        }
    }

    /// Moves past the delimiter or the line ending after a cell. Returns whether the row goes on.
    #[inline]
    fn next_cell(&mut self) -> bool {
        if self.delimiter == b' ' {
            self.at = self.after_padding(self.at);
        }
        let ending = ending_at(self.text.as_bytes(), self.at);
        if ending > 0 || self.at == self.text.len() {
            (self.at, self.endings) = (self.at + ending, self.endings + 1);
            return false;
        }
        self.at += usize::from(self.delimiter != b' ');
        true
    }

    #[inline]
    fn after_padding(&self, at: usize) -> usize {
        let is_padding = |&&byte: &&u8| byte == b' ' || (byte == b'\t' && self.delimiter != b'\t');
        at + self.text.as_bytes()[at..].iter().take_while(is_padding).count()
    }

    #[inline]
    fn ends_cell(&self, byte: u8) -> bool {
        byte == self.delimiter
            || (byte <= b'\r'
                && (byte == b'\n' || byte == b'\r' || (byte == b'\t' && self.delimiter == b' ')))
    }

    #[inline]
    fn bare(&mut self, start: usize) -> Cow<'t, str> {
        let rest = &self.text.as_bytes()[start..];
        self.at = start + rest.iter().position(|&byte| self.ends_cell(byte)).unwrap_or(rest.len());
        let cell = &self.text[start..self.at];
        let is_trim = [cell.bytes().next(), cell.bytes().next_back()]
            .iter()
            .flatten()
            .all(u8::is_ascii_graphic);
        if is_trim { cell } else { cell.trim() }.into()
    }

    fn quoted(&mut self, start: usize) -> Result<Option<Cow<'t, str>>, UnclosedQuote> {
        let (bytes, mut end) = (self.text.as_bytes(), start + 1);
        loop {
            end += self.text[end..].find('"').ok_or(UnclosedQuote)?;
            if bytes.get(end + 1) != Some(&b'"') {
                break;
            }
            end += 2;
        }
        let after = if self.delimiter == b' ' { end + 1 } else { self.after_padding(end + 1) };
        if bytes.get(after).is_some_and(|&byte| !self.ends_cell(byte)) {
            return Ok(None);
        }
        let inner = &self.text[start + 1..end];
        (self.at, self.endings) =
            (after, self.endings + line_at(inner.as_bytes(), inner.len()) - 1);
        Ok(Some(match inner.trim() {
            plain if !plain.contains(['"', '\r']) => plain.into(),
            escaped => {
                escaped.replace("\"\"", "\"").replace("\r\n", "\n").replace('\r', "\n").into()
            }
        }))
    }
}

/// The cells up to the last that is not empty.
pub fn filled_len(cells: &Cells) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}
