//! What counts as a missing value.

use super::table::plain_number;

/// Ends the message about a missing number.
pub const REMEDY: &str = "--skip-missing lets such a row match nothing";

/// What programs write for a missing value, and people hardly ever for anything else.
const MARKERS: [&str; 7] = ["NA", "N/A", "#N/A", "<NA>", "NULL", "NaN", "\\N"];
/// What programs write for one too, but a list of words may well hold.
const WORDS: [&str; 4] = ["null", "None", "nan", "n/a"];

/// What `--missing` and `--skip-missing` say.
#[derive(Clone, Copy, Default)]
pub struct Missing<'m> {
    pub markers: &'m [String],
    pub skips_rows: bool,
}

impl Missing<'_> {
    /// Whether `--missing` lists the cell.
    #[inline]
    pub fn lists(&self, cell: &str) -> bool {
        self.markers.iter().any(|marker| marker.trim() == cell.trim())
    }

    /// Whether a cell that should hold a number is missing. There, a usual marker can mean nothing else.
    pub fn is_no_number(&self, cell: &str) -> bool {
        cell.is_empty() || self.lists(cell) || is_usual_among_numbers(cell)
    }

    /// The markers that are numbers, such as -999, which is also to match -999.0.
    pub fn numbers(&self) -> Vec<f64> {
        self.markers.iter().filter_map(|marker| plain_number(marker.trim()).ok()).collect()
    }
}

/// All that may stand for a missing number.
pub fn usual_markers() -> impl Iterator<Item = &'static str> {
    MARKERS.into_iter().chain(WORDS).chain(["-", "?"])
}

pub fn is_usual_among_numbers(cell: &str) -> bool {
    usual_markers().any(|marker| cell.eq_ignore_ascii_case(marker))
}

#[inline]
pub fn is_usual_in_a_table(cell: &str) -> bool {
    cell.len() <= 4 && (MARKERS.contains(&cell) || WORDS.contains(&cell))
}

#[inline]
pub fn is_usual_on_a_line(line: &str) -> bool {
    line.len() <= 4 && MARKERS.contains(&line)
}

/// The warning about a usual marker that is compared as a text.
pub fn doubt(line: usize, marker: &str) -> String {
    format!(
        "line {line} has {marker}, which is compared as a text; say --missing '{marker}' if it marks a missing value, or --missing '' if not"
    )
}
