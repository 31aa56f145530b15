//! Bit strings, from integers or bytes in an array or a typed column, or from digits in text.
//!
//! Each becomes bytes with the most significant first, so the two sides may come in different forms.

use simjoin::{AnyItems, Bits};

use super::document::{Document, Wanted};
use super::missing::{self, Missing};
use super::selection::Selection;
use super::source::Source;
use super::vectors::{Contents, Numbers};
use super::{Input, Problem, Rows, hashes, texts};
use crate::failure::Outcome;

pub const INTEGERS_WANTED: &str =
    "bits come packed in integers of 8, 32 or 64 bits, such as uint8 or uint64";

/// Bit strings that lie end to end.
pub struct Packed {
    pub bytes: Vec<u8>,
    /// An empty table does not say.
    pub row_bytes: Option<usize>,
}

pub fn read(mut source: Source, selection: Selection) -> Outcome<Input> {
    let (Packed { bytes, row_bytes }, rows) = if source.format.is_array() {
        let Contents { numbers, dimensions, mut rows, .. } =
            Contents::read(&mut source, selection)?;
        rows.warnings.extend(doubt_about_signs((0..numbers.len()).map(|at| numbers.get(at))));
        (from_array(numbers, dimensions).map_err(|cause| source.failure(cause))?, rows)
    } else {
        from_document(&mut source, selection)?
    };
    let bytes: &[u8] = bytes.leak();
    let items = move |other: Option<&AnyItems>| {
        let others =
            if let Some(AnyItems::Bits(other)) = other { Some(other.width() / 8) } else { None };
        Ok(Bits::new(bytes, row_bytes.or(others).unwrap_or(1))?.into())
    };
    Ok(Input { items: Box::new(items), is_shapeless: row_bytes.is_none(), rows })
}

fn from_document(source: &mut Source, selection: Selection) -> Outcome<(Packed, Rows)> {
    let document =
        Document::open(source, selection, Wanted::Bits).map_err(|cause| source.failure(cause))?;
    if let Document::Typed(table) = &document
        && !table.holds_text()
    {
        let (packed, mut rows) =
            table.bits(selection.missing).map_err(|cause| source.failure(cause))?;
        source.sign(&mut rows);
        return Ok((packed, rows));
    }
    // No hash is spelled like a usual marker, so `--missing` need not list those.
    let mut markers = selection.missing.markers.to_vec();
    if selection.missing.skips_rows {
        markers.extend(missing::usual_markers().map(String::from));
    }
    let missing = Missing { markers: &markers, ..selection.missing };
    let (mut texts, mut rows) =
        texts::of_rows(document, missing).map_err(|cause| source.failure(cause))?;
    rows.leave_out(&mut texts, |text| text.trim().is_empty())
        .map_err(|cause| source.failure(cause))?;
    source.sign(&mut rows);
    Ok((hashes::parse(&texts, &mut rows)?, rows))
}

fn from_array(numbers: Numbers, words_a_row: Option<usize>) -> Result<Packed, Problem> {
    fn bytes_of<T: Copy, const SIZE: usize>(
        words: &[T],
        to_bytes: fn(T) -> [u8; SIZE],
    ) -> (Vec<u8>, usize) {
        (words.iter().copied().flat_map(to_bytes).collect(), SIZE)
    }
    let (bytes, word_bytes) = match numbers {
        Numbers::U8(words) => (words.into_owned(), 1),
        Numbers::I8(words) => bytes_of(&words, i8::to_be_bytes),
        Numbers::U32(words) => bytes_of(&words, u32::to_be_bytes),
        Numbers::I32(words) => bytes_of(&words, i32::to_be_bytes),
        Numbers::U64(words) => bytes_of(&words, u64::to_be_bytes),
        Numbers::I64(words) => bytes_of(&words, i64::to_be_bytes),
        Numbers::F16(_) | Numbers::F32(_) | Numbers::F64(_) => return Err(INTEGERS_WANTED.into()),
    };
    Ok(Packed { bytes, row_bytes: words_a_row.map(|words| words.saturating_mul(word_bytes)) })
}

/// Words of 0 and 1 differ in one bit, so an indicator matrix gives the right distances as it is.
/// Words of -1 and 1, which hashing by signs gives, differ in all bits but one.
pub fn doubt_about_signs(mut words: impl Iterator<Item = f64>) -> Option<String> {
    let (mut has_negative, mut has_positive) = (false, false);
    let are_signs = words.all(|word| {
        has_negative |= word == -1.0;
        has_positive |= word == 1.0;
        word.abs() == 1.0
    });
    (are_signs && has_negative && has_positive).then(|| {
        "every value is -1 or 1, and all bits of each are compared; if a value stands for one bit, store 0 in place of -1".into()
    })
}
