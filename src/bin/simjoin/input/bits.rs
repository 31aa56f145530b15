//! Bit strings, from an array of integers, or from hexadecimal digits on lines or in a column.
//!
//! Each becomes bytes with the most significant first, so the two sides may come in different forms.

use simjoin::Bits;

use super::selection::Selection;
use super::source::{Format, Source};
use super::texts;
use super::vectors::{Contents, Numbers, Values};
use super::{Input, Rows};
use crate::arguments::TextForm;
use crate::failure::Outcome;

/// The bytes, and how many a row has, unless there is none.
type Packed = (Vec<u8>, Option<usize>);

pub fn read(mut source: Source, selection: Selection) -> Outcome<Input<Bits<'static>>> {
    let ((bytes, row_bytes), rows) = if matches!(source.format, Format::Text | Format::Parquet) {
        let (lines, rows) = texts::whole(&mut source, selection, TextForm::default())?;
        (from_hex(&lines, &rows)?, rows)
    } else {
        let Contents { numbers, dimensions, rows, .. } = Contents::read(&mut source, selection)?;
        let (bytes, word_bytes) = match numbers {
            Numbers::U8(words) => (words.into_owned(), 1),
            Numbers::I8(words) => bytes_of(words, i8::to_be_bytes),
            Numbers::U32(words) => bytes_of(words, u32::to_be_bytes),
            Numbers::I32(words) => bytes_of(words, i32::to_be_bytes),
            Numbers::U64(words) => bytes_of(words, u64::to_be_bytes),
            Numbers::I64(words) => bytes_of(words, i64::to_be_bytes),
            _ => {
                return Err(source.failure(
                    "bits come packed in integers of 8, 32 or 64 bits, such as uint8 or uint64",
                ));
            }
        };
        ((bytes, dimensions.map(|words| words.saturating_mul(word_bytes))), rows)
    };
    let bytes: &[u8] = bytes.leak();
    let items = move |other: Option<&Bits>| {
        Bits::new(bytes, row_bytes.or(other.map(|it| it.width() / 8)).unwrap_or(1))
    };
    Ok(Input { items: Box::new(items), is_shapeless: row_bytes.is_none(), rows })
}

pub(super) fn from_hex(lines: &[impl AsRef<str>], rows: &Rows) -> Outcome<Packed> {
    let (mut bytes, mut width) = (Vec::new(), None);
    for (id, line) in (0..).zip(lines.iter().map(|line| line.as_ref().trim())) {
        let digits = line.strip_prefix("0x").or(line.strip_prefix("0X")).unwrap_or(line);
        if let Some(wrong) = digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
            return Err(rows.failure(id, format!("has {wrong:?}, which is no hexadecimal digit")));
        }
        let (len, first) = (digits.len(), *width.get_or_insert(digits.len()));
        if len != first || first == 0 {
            let problem = format!(
                "has {len} digits, and all need the same number, 1 or more; the first has {first}"
            );
            return Err(rows.failure(id, problem));
        }
        let value = |digits: &[u8]| {
            let digits = digits.iter().filter_map(|&digit| char::from(digit).to_digit(16));
            digits.fold(0, |all, digit| all << 4 | digit as u8)
        };
        bytes.extend(digits.as_bytes().rchunks(2).rev().map(value));
    }
    Ok((bytes, width.map(|digits| digits.div_ceil(2))))
}

fn bytes_of<T: Copy, const SIZE: usize>(
    words: Values<T>,
    to_bytes: fn(T) -> [u8; SIZE],
) -> (Vec<u8>, usize) {
    (words.iter().copied().flat_map(to_bytes).collect(), SIZE)
}
