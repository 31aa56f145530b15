//! Reads the rows below a table's heading, on all cores.
//!
//! Each thread takes a line's start to be a row's. Where a quoted cell shows that to be wrong, the
//! piece is read again from where the one before it really ended.

use rayon::prelude::*;

use super::heading::Heading;
use super::records::{Cells, Records, filled_len};
use crate::input::Problem;
use crate::input::lines::{LineMap, ending_at};

/// What is wrong with a row.
pub enum Fault {
    UnclosedQuote,
    Ragged { cells: usize },
    Cell { column: usize, holds: String },
}

/// Which rows of empty cells count as rows, with every value missing. The others are skipped.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyRows {
    None,
    /// The line `""`, which is how a table of one column has to write an empty text.
    Quoted,
    All,
}

pub struct Body<T> {
    /// In order, each with the number of its first row.
    pub pieces: Vec<(usize, T)>,
    pub rows: usize,
    pub lines: LineMap,
    /// The first row of empty cells that was skipped.
    pub skipped: Option<Skipped>,
    /// Row after row, the cells of the reading's verbatim columns.
    pub verbatim: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Skipped {
    pub rows_before: usize,
    pub line: usize,
}

struct Piece<T> {
    start: usize,
    end: usize,
    rows: usize,
    endings: usize,
    lines: LineMap,
    skipped: Option<Skipped>,
    gathered: T,
    verbatim: Vec<String>,
    /// Of the row after the last.
    fault: Option<Fault>,
}

pub struct Reading<'r, 't> {
    pub text: &'t str,
    pub heading: &'r Heading,
    pub piece_bytes: usize,
    pub empty_rows: EmptyRows,
    /// The columns whose cells are also gathered as the file has them.
    pub verbatim: &'r [usize],
}

impl<'t> Reading<'_, 't> {
    /// Lets `add` gather from each row that is not blank and starts before `end`. It gets the row's
    /// number in its piece, and as many cells as the heading has.
    pub fn gather<T: Default + Send>(
        &self,
        end: usize,
        add: impl Fn(&mut T, usize, &mut Cells<'t>) -> Result<(), Fault> + Sync,
    ) -> Result<Body<T>, Problem> {
        let (bytes, end) = (self.text.as_bytes(), end.min(self.text.len()));
        let mut starts = vec![self.heading.body.at];
        while let Some(&last) = starts.last().filter(|&&last| last < end) {
            let ending = (last + self.piece_bytes..end).find(|&at| ending_at(bytes, at) == 1);
            starts.push(ending.map_or(end, |at| at + 1));
        }
        let read = |start, limit| self.piece(start, limit, &add);
        let pieces: Vec<_> = starts.par_windows(2).map(|ends| read(ends[0], ends[1])).collect();

        let mut body = Body {
            pieces: Vec::new(),
            rows: 0,
            lines: LineMap::default(),
            skipped: None,
            verbatim: Vec::new(),
        };
        let (mut at, mut endings) = (starts[0], self.heading.body.endings);
        for (piece, &limit) in pieces.into_iter().zip(&starts[1..]) {
            let piece = if piece.start == at { piece } else { read(at, limit) };
            if let Some(fault) = piece.fault {
                return Err(self.explain(
                    fault,
                    body.rows + piece.rows,
                    endings + piece.endings + 1,
                ));
            }
            body.skipped = body.skipped.or(piece.skipped.map(|skipped| Skipped {
                rows_before: body.rows + skipped.rows_before,
                line: endings + skipped.line,
            }));
            body.lines.append(&piece.lines, (body.rows, endings));
            body.verbatim.extend(piece.verbatim);
            body.pieces.push((body.rows, piece.gathered));
            (at, endings, body.rows) = (piece.end, endings + piece.endings, body.rows + piece.rows);
        }
        Ok(body)
    }

    fn piece<T: Default>(
        &self,
        start: usize,
        limit: usize,
        add: &impl Fn(&mut T, usize, &mut Cells<'t>) -> Result<(), Fault>,
    ) -> Piece<T> {
        let (mut records, mut cells) =
            (Records::new(self.text, self.heading.delimiter, start), Cells::new());
        let (lines, gathered) = Default::default();
        let mut piece = Piece {
            start,
            end: start,
            rows: 0,
            endings: 0,
            lines,
            skipped: None,
            gathered,
            verbatim: Vec::new(),
            fault: None,
        };
        while records.at < limit {
            let filled = records.read(&mut cells).map(|()| filled_len(&cells));
            let outcome = match filled {
                Err(_) => Err(Fault::UnclosedQuote),
                Ok(0) if cells.len() < self.heading.width => Ok(0),
                Ok(0) if !self.counts_as_row(&self.text[piece.end..records.at]) => {
                    let skipped = Skipped { rows_before: piece.rows, line: piece.endings + 1 };
                    piece.skipped.get_or_insert(skipped);
                    Ok(0)
                }
                Ok(filled) if filled > self.heading.width => Err(Fault::Ragged { cells: filled }),
                Ok(_) if cells.len() < self.heading.width => {
                    Err(Fault::Ragged { cells: cells.len() })
                }
                Ok(_) => {
                    piece.lines.note(piece.rows, piece.endings + 1);
                    let added = add(&mut piece.gathered, piece.rows, &mut cells);
                    if !self.verbatim.is_empty() {
                        Records::new(self.text, self.heading.delimiter, piece.end)
                            .read_verbatim(&mut cells);
                        piece
                            .verbatim
                            .extend(self.verbatim.iter().map(|&at| cells[at].to_string()));
                    }
                    added.map(|()| 1)
                }
            };
            match outcome {
                Ok(rows) => {
                    (piece.rows, piece.end, piece.endings) =
                        (piece.rows + rows, records.at, records.endings)
                }
                Err(fault) => return Piece { fault: Some(fault), ..piece },
            }
        }
        piece
    }

    /// For a `line` with an empty cell in each column.
    fn counts_as_row(&self, line: &str) -> bool {
        match self.empty_rows {
            EmptyRows::None => false,
            EmptyRows::Quoted => self.heading.width == 1 && line.contains('"'),
            EmptyRows::All => true,
        }
    }

    fn explain(&self, fault: Fault, row: usize, line: usize) -> Problem {
        let Heading { names, width, .. } = self.heading;
        match fault {
            Fault::UnclosedQuote => format!("line {line} opens a quote that is never closed"),
            Fault::Ragged { cells } => {
                let norm = if names.is_empty() { "most have" } else { "the header has" };
                let gap = if cells < *width { format!(", so column {} is missing", cells + 1) } else { String::new() };
                format!("the table is ragged: row {row} (line {line}) has {cells} cells, and {norm} {width}{gap}; --delimiter and --decimal say how it is written")
            }
            Fault::Cell { column, holds } => {
                let name = names.get(column).map(|name| format!(", `{name}`")).unwrap_or_default();
                let hint = if row == 0 { "; --columns picks columns, and --header yes skips a header" } else { "" };
                format!("row {row} (line {line}, column {}{name}) holds {holds}{hint}", column + 1)
            }
        }
        .into()
    }
}
