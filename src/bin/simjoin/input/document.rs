//! Opens a source that has columns or lines, as whichever of the two it holds.

use super::selection::Selection;
use super::source::{Format, Source};
use super::typed::{self, Table};
use super::{Problem, decoding, guarded, workbook};

/// What a command wants of its input. It decides how a text file is read when no flag says so.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Numbers,
    Bits,
    Texts,
}

pub enum Document<'s> {
    Typed(Box<Table>),
    /// The selection is the caller's, with what the format itself says of the dialect.
    Delimited {
        text: String,
        selection: Selection<'s>,
    },
    Lines {
        text: String,
        /// Whether `--keep all` asks for the lines themselves.
        keeps_text: bool,
    },
}

impl<'s> Document<'s> {
    pub fn open(
        source: &mut Source,
        selection: Selection<'s>,
        wanted: Wanted,
    ) -> Result<Self, Problem> {
        let table = match source.format {
            Format::Text => return Self::of_text(source, selection, wanted),
            Format::Workbook => return Self::of_workbook(source, selection, wanted),
            Format::Parquet => guarded(|| typed::parquet::read(source.bytes()?, selection)),
            Format::Folder => guarded(|| typed::folder::read(&source.name, selection)),
            Format::Arrow => guarded(|| typed::ipc::read(&source.bytes()?, selection)),
            Format::Npz => guarded(|| typed::npz::read(&source.bytes()?, selection)),
            Format::Npy | Format::Fvecs | Format::Bvecs => {
                Err("it holds numbers, and this command reads text".into())
            }
            Format::Index => Err("it is an index, and data is wanted here".into()),
        };
        Ok(Self::Typed(Box::new(table?)))
    }

    fn of_text(
        source: &mut Source,
        selection: Selection<'s>,
        wanted: Wanted,
    ) -> Result<Self, Problem> {
        let text = decoding::decode(source.bytes()?, selection.encoding, &mut source.warnings)?;
        let is_table = wanted == Wanted::Numbers || selection.speaks_of_a_table();
        // A line that is a JSON object may be the very text to compare. Other values have no columns
        // to pick, so there the file's name has to do.
        let is_named_json = ["jsonl", "ndjson"].contains(&source.extension.as_str());
        let has_objects = text.trim_start().starts_with('{');
        let is_json = match (is_named_json, wanted) {
            (true, Wanted::Bits) => !has_objects || typed::json::starts(&text),
            (true, _) => is_table || !has_objects,
            (false, _) => is_table && typed::json::starts(&text),
        };
        Ok(if is_json && selection.delimiter.is_none() {
            Self::Typed(Box::new(typed::json::read(&text, selection)?))
        } else if is_table {
            Self::Delimited { text, selection }
        } else {
            Self::Lines { text, keeps_text: selection.keeps_all() }
        })
    }

    fn of_workbook(
        source: &mut Source,
        selection: Selection<'s>,
        wanted: Wanted,
    ) -> Result<Self, Problem> {
        let bytes = source.bytes()?;
        let sheet = guarded(|| workbook::read(&bytes, selection, &mut source.warnings))?;
        if wanted != Wanted::Numbers && !selection.picks() && selection.header.is_none() {
            source.warnings.push(
                "every column is compared, and a first row of text is taken for the header; pick columns with --columns, or say --header yes or --header no".into(),
            );
        }
        let selection =
            Selection { delimiter: Some(workbook::DELIMITER), decimal: sheet.decimal, ..selection };
        Ok(Self::Delimited { text: sheet.text, selection })
    }
}
