//! Lines, which end in LF, CRLF or CR.

/// The length of the line ending at `at`; 0 if there is none.
#[inline]
pub fn ending_at(text: &[u8], at: usize) -> usize {
    match text.get(at) {
        Some(b'\r') => 1 + usize::from(text.get(at + 1) == Some(&b'\n')),
        Some(b'\n') => 1,
        _ => 0,
    }
}

/// The line that holds the byte `at`, counted from 1.
pub fn line_at(text: &[u8], at: usize) -> usize {
    1 + (0..at).filter(|&at| ending_at(text, at) == 1).count()
}

pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
        let line = (!text.is_empty()).then(|| &text[..end]);
        text = &text[end + ending_at(text.as_bytes(), end)..];
        line
    })
}

/// The line, from 1, on which each row starts. It lists only the rows that do not follow the last.
#[derive(Clone, Default)]
pub struct LineMap(Vec<(usize, usize)>);

impl LineMap {
    /// For a row on every line.
    pub fn plain() -> Self {
        Self(vec![(0, 1)])
    }

    #[inline]
    pub fn note(&mut self, row: usize, line: usize) {
        if self.0.last().is_none_or(|&(known, its_line)| its_line + (row - known) != line) {
            self.0.push((row, line));
        }
    }

    /// Adds `later`, whose rows and lines come after so many.
    pub fn append(&mut self, later: &Self, (rows, lines): (usize, usize)) {
        later.0.iter().for_each(|&(row, line)| self.note(rows + row, lines + line));
    }

    pub fn line_of(&self, row: usize) -> Option<usize> {
        let (known, line) = self.0[..self.0.partition_point(|&(known, _)| known <= row)].last()?;
        Some(line + (row - known))
    }
}
