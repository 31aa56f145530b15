//! Works out a table's delimiter, its header and where its data starts, from its first rows.
//!
//! A row that might be data is never skipped: it starts the body, where any fault in it is an error.

use std::borrow::Cow;

use super::numbers::{is_number, is_numeric};
use super::records::{Cells, Records, filled_len};
use crate::arguments::{Decimal, Delimiter, Header};
use crate::input::Problem;
use crate::input::missing::is_usual_among_numbers;
use crate::input::selection::{Selection, called};

/// The rows that show how a table is written.
pub const SAMPLED_ROWS: usize = 200;
/// From the least likely to be part of a cell.
const DELIMITERS: [Delimiter; 5] =
    [Delimiter::Tab, Delimiter::Semicolon, Delimiter::Comma, Delimiter::Bar, Delimiter::Space];

pub struct Heading {
    pub delimiter: Delimiter,
    /// None without a header.
    pub names: Vec<String>,
    pub width: usize,
    pub body: Place,
    /// Says that the first row of the body might be a header.
    pub warning: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub at: usize,
    /// The line endings before it.
    pub endings: usize,
}

struct Row<'t> {
    /// Up to the last that is not empty.
    cells: Cells<'t>,
    start: Place,
    end: Place,
    is_comment: bool,
}

impl Row<'_> {
    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_numeric(cell)).count()
    }

    fn is_numeric(&self) -> bool {
        !self.is_comment && self.numbers() == self.cells.len()
    }

    fn is_text(&self) -> bool {
        self.words() == self.cells.len()
    }

    /// The cells that look like no number, no damaged one and no missing one.
    fn words(&self) -> usize {
        let is_datum = |cell: &Cow<str>| {
            is_numeric(cell)
                || cell
                    .trim_start_matches(['+', '-', '.'])
                    .starts_with(|it: char| it.is_ascii_digit())
                || is_usual_among_numbers(cell)
        };
        self.cells.iter().filter(|cell| !is_datum(cell)).count()
    }

    /// Whether the cells count from 0 after `skipped` empty ones, as a data frame's default names do.
    fn counts_from_zero(&self, skipped: usize) -> bool {
        self.cells.split_at_checked(skipped).is_some_and(|(empty, numbered)| {
            empty.iter().all(|cell| cell.is_empty())
                && numbered.iter().enumerate().all(|(at, cell)| *cell == at.to_string())
        })
    }

    fn touches(&self, next: &Row) -> bool {
        self.end.at == next.start.at
    }
}

/// The first rows that are not blank, under one delimiter.
struct Sample<'t> {
    delimiter: Delimiter,
    rows: Vec<Row<'t>>,
    /// The usual one.
    width: usize,
    /// The rows of numbers; and those of that width, if it is more than 1.
    fit: (usize, usize),
}

impl<'t> Sample<'t> {
    fn new(text: &'t str, delimiter: Delimiter, first: Place) -> Self {
        let (mut records, mut rows) = (Records::new(text, delimiter, first.at), Vec::new());
        let place =
            |records: &Records| Place { at: records.at, endings: first.endings + records.endings };
        while rows.len() < SAMPLED_ROWS && records.at < text.len() {
            let (start, mut cells) = (place(&records), Cells::new());
            // NumPy writes its header as a comment.
            let is_comment = text[start.at..].starts_with("# ");
            records.at += 2 * usize::from(is_comment);
            if records.read(&mut cells).is_err() {
                break;
            }
            cells.truncate(filled_len(&cells));
            rows.extend((!cells.is_empty()).then(|| Row {
                cells,
                start,
                end: place(&records),
                is_comment,
            }));
        }
        let numeric: Vec<&Row> = rows.iter().filter(|row| row.is_numeric()).collect();
        let telling = if numeric.is_empty() { rows.iter().collect() } else { numeric.clone() };
        let as_wide = |width| telling.iter().filter(|row| row.cells.len() == width).count();
        let all_as_wide = |width| rows.iter().filter(|row| row.cells.len() == width).count();
        let widths = telling.iter().map(|row| row.cells.len());
        let width =
            widths.max_by_key(|&width| (as_wide(width), all_as_wide(width), width)).unwrap_or(0);
        let fit = (numeric.len(), if width > 1 { as_wide(width) } else { 0 });
        Self { delimiter, rows, width, fit }
    }

    fn with_header(&self, header: &Row) -> Heading {
        let names: Vec<String> = header.cells.iter().map(|cell| cell.to_string()).collect();
        let delimiter = if names.len() == 1 && self.delimiter != Delimiter::Space {
            Delimiter::None
        } else {
            self.delimiter
        };
        Heading { delimiter, width: names.len(), names, body: header.end, warning: None }
    }

    fn without_header(&self, body: Place) -> Heading {
        let Self { delimiter, width, .. } = *self;
        Heading { delimiter, names: Vec::new(), width, body, warning: None }
    }

    fn is_full(&self, row: &Row) -> bool {
        row.cells.len() == self.width
    }

    /// pandas' header above an index and unnamed columns, `,0,1`. No row of data looks like it.
    fn frame_header(&self) -> Option<Heading> {
        let [first, second, ..] = &self.rows[..] else { return None };
        let is_header = first.cells.len() > 1
            && first.counts_from_zero(1)
            && second.cells.len() <= first.cells.len()
            && !second.cells[0].is_empty();
        is_header.then(|| self.with_header(first))
    }

    /// For a table of numbers, of which nothing has been said.
    fn guess(&self, is_free: bool) -> Result<Heading, Problem> {
        let position = |is_it: &dyn Fn(&Row) -> bool| {
            self.rows.iter().position(|row| self.is_full(row) && is_it(row))
        };
        let first = position(&|row| row.is_numeric()).or_else(|| position(&|row| !row.is_text()));
        let (above, body) = self.rows.split_at(first.unwrap_or(self.rows.len()));
        // Rows of text that touch could be a header and bad data, so only a blank ends a title.
        let is_title = |earlier: usize, later: usize| {
            above[earlier].is_comment
                || above[earlier..=later].windows(2).any(|it| !it[0].touches(&it[1]))
        };
        let headers =
            (0..above.len()).filter(|&at| self.is_full(&above[at]) && above[at].is_text());
        if let Some(at) =
            headers.reduce(|earlier, later| if is_title(earlier, later) { later } else { earlier })
        {
            return Ok(self.with_header(&above[at]));
        }
        let Some(data) = body.first() else { return Ok(self.without_header(Place::default())) };
        let is_spaced = self.delimiter == Delimiter::Space;
        let might_be_data = |row: &&Row| {
            // Between spaces, any title has many cells.
            let is_prose = is_spaced && 2 * row.words() > row.cells.len();
            let is_like_it = self.is_full(row)
                || is_numeric(&row.cells[0])
                || 2 * row.numbers() > row.cells.len();
            is_like_it && !is_prose && !row.is_comment
        };
        if let Some(row) = above.iter().find(might_be_data) {
            return Ok(self.without_header(row.start));
        }
        match above.last().filter(|last| last.touches(data) && !last.is_comment) {
            Some(last)
                if last.cells.len() > 1
                    && !(is_spaced && last.cells.len().abs_diff(self.width) > 1) =>
            {
                return Ok(self.with_header(last));
            }
            Some(_) if is_free && self.could_be_decimal_commas(body) => {
                return Err(format!(
                    "line {} could be two columns, or one with a decimal comma; say --delimiter comma or --decimal comma",
                    data.start.endings + 1
                )
                .into());
            }
            _ => {}
        }
        if self.is_numbered(body) {
            return Err(format!(
                "line {} counts from 0 as a data frame's header does, and could be data; say --header yes or --header no",
                data.start.endings + 1
            )
            .into());
        }
        let warning = self.might_start_with_header(body).then(|| {
            format!(
                "line {} is read as data, but could be a header of numbers; say --header yes or --header no",
                data.start.endings + 1
            )
        });
        Ok(Heading { warning, ..self.without_header(data.start) })
    }

    /// Whether the first row counts from 0; or holds rising whole numbers, such as years or wavelengths,
    /// above rows that all have fractions.
    fn might_start_with_header(&self, body: &[Row]) -> bool {
        let Some((first, below @ [_, ..])) = body.split_first() else { return false };
        let has_fraction = |row: &Row| row.cells.iter().any(|cell| cell.contains(['.', ',']));
        let is_above_fractions = below.len() > 1 && below.iter().all(has_fraction);
        if first.counts_from_zero(0) {
            return self.width > 1 || is_above_fractions;
        }
        let whole: Option<Vec<u64>> = first.cells.iter().map(|cell| cell.parse().ok()).collect();
        let rises = whole.is_some_and(|all| all.is_sorted_by(|earlier, later| earlier < later));
        self.width > 1 && rises && is_above_fractions
    }

    fn could_be_decimal_commas(&self, body: &[Row]) -> bool {
        let is_split = |row: &Row| match &row.cells[..] {
            [whole, fraction] => {
                whole.parse::<i128>().is_ok() && fraction.bytes().all(|it| it.is_ascii_digit())
            }
            _ => true,
        };
        self.delimiter == Delimiter::Comma && self.width == 2 && body.iter().all(is_split)
    }

    /// Whether the first row is 0, 1, 2 and so on, above nothing but fractions.
    fn is_numbered(&self, body: &[Row]) -> bool {
        let has_fractions = |row: &Row| row.cells.iter().all(|cell| cell.contains(['.', ',']));
        self.width > 2
            && body.len() > 1
            && body[0].counts_from_zero(0)
            && body[1..].iter().all(has_fractions)
    }
}

impl Heading {
    /// `None` if the text has no row.
    pub fn find(text: &str, selection: Selection) -> Result<Option<Self>, Problem> {
        let (hinted, first) =
            excel_hint(text).map_or((None, Place::default()), |(a, b)| (Some(a), b));
        let given = selection.delimiter.or(hinted);
        let is_possible = |delimiter: &Delimiter| match delimiter {
            Delimiter::Comma if selection.decimal == Some(Decimal::Comma) => text.contains('"'),
            // An empty cell between tabs would vanish.
            Delimiter::Space => !text.as_bytes()[..text.len().min(1 << 16)].contains(&b'\t'),
            _ => true,
        };
        let delimiters = given
            .map_or_else(|| DELIMITERS.into_iter().filter(is_possible).collect(), |it| vec![it]);
        let samples: Vec<Sample> =
            delimiters.into_iter().map(|it| Sample::new(text, it, first)).collect();

        let by_name = selection.picks() && selection.header != Some(Header::No);
        // Any row of data might hold these.
        let are_numbers = by_name && selection.names().all(|name| is_number(name.trim()));
        if are_numbers && selection.header.is_none() {
            return Err(
                "a number could be a column's name or its place; say --header yes or --header no"
                    .into(),
            );
        }
        let named = |sample: &Sample| {
            let has_names =
                |row: &Row| selection.names().all(|name| !called(&row.cells, name).is_empty());
            let at = sample.rows.iter().position(has_names)?;
            let (above, header) = (&sample.rows[..at], &sample.rows[at]);
            let is_first = above.iter().all(|row| row.cells.len() < header.cells.len());
            (is_first || !are_numbers).then(|| sample.with_header(header))
        };
        if let Some(heading) = samples.iter().filter(|_| by_name).find_map(named) {
            return Ok(Some(heading));
        }
        if selection.header != Some(Header::No)
            && let Some(heading) = samples.iter().find_map(Sample::frame_header)
        {
            return Ok(Some(heading));
        }
        let Some(best) = samples.iter().rev().max_by_key(|sample| sample.fit) else {
            return Ok(None);
        };
        if best.rows.is_empty() {
            // The body's reader reports a quote that is never closed.
            return Ok(text
                .contains('"')
                .then(|| Heading { width: 1, ..best.without_header(first) }));
        }
        let first_full =
            best.rows.iter().find(|row| row.cells.len() >= best.width).unwrap_or(&best.rows[0]);
        Ok(Some(match selection.header {
            Some(Header::No) => best.without_header(first),
            None if !by_name => best.guess(given.is_none() && selection.decimal.is_none())?,
            _ => best.with_header(first_full),
        }))
    }
}

/// The delimiter that parts each of the first lines into equally many cells, if one does.
pub fn regular_delimiter(text: &str) -> Option<Delimiter> {
    let first_line = crate::input::lines::lines(text).next()?;
    // In prose, and in a name such as "Lee, Ann", a space follows the mark.
    let is_prose = [", ", "; "].iter().any(|mark| first_line.contains(mark));
    DELIMITERS.into_iter().find(|&delimiter| {
        let could_be = delimiter != Delimiter::Space && (!is_prose || delimiter == Delimiter::Tab);
        could_be && {
            let sample = Sample::new(text, delimiter, Place::default());
            // A row ends with its last filled cell, so some rows of a table may be short.
            let width = sample.rows.first().map_or(0, |header| header.cells.len());
            let full = sample.rows.iter().filter(|row| row.cells.len() == width).count();
            width > 1 && full > 1 && 3 * full >= 2 * sample.rows.len()
        }
    })
}

/// A first line such as `sep=;`, and what follows it.
fn excel_hint(text: &str) -> Option<(Delimiter, Place)> {
    let at = "\t;,| ".find(text.strip_prefix("sep=")?.get(..1)?)?;
    let ending = crate::input::lines::ending_at(text.as_bytes(), 5);
    (ending > 0).then_some((DELIMITERS[at], Place { at: 5 + ending, endings: 1 }))
}
