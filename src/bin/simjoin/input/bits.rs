//! Bit strings, from a .npy array of integers or from lines of hexadecimal digits.
//!
//! Each becomes bytes with the most significant first, so the two sides may come in different forms.

use std::io::Read;
use std::path::Path;

use simjoin::Bits;

use super::lines::TextFile;
use super::{Numbers, npy, open};
use crate::arguments::Tables;
use crate::failure::{Failure, Outcome};
use crate::output::Labels;

pub struct BitInput<'p> {
    path: &'p Path,
    bytes: Vec<u8>,
    /// An empty file does not say.
    row_bytes: Option<usize>,
    line_numbers: Option<Vec<u32>>,
}

impl<'p> BitInput<'p> {
    /// The left input, and the right one if there is one.
    pub fn read_both(
        left: &'p Path,
        right: Option<&'p Path>,
        tables: &Tables,
    ) -> Outcome<(Self, Option<Self>)> {
        if tables.are_given() {
            return Err(Failure::Usage("bit strings have no columns and no header".into()));
        }
        let (mut left, mut right) = (Self::read(left)?, right.map(Self::read).transpose()?);
        if let Some(right) = &mut right {
            (left.row_bytes, right.row_bytes) =
                (left.row_bytes.or(right.row_bytes), right.row_bytes.or(left.row_bytes));
        }
        Ok((left, right))
    }

    fn read(path: &'p Path) -> Outcome<Self> {
        let (mut reader, is_npy) = open(path).map_err(|cause| Failure::in_file(path, cause))?;
        if !is_npy {
            let mut text = Vec::new();
            reader.read_to_end(&mut text).map_err(|cause| Failure::in_file(path, cause))?;
            return Self::from_hex(path, &TextFile::decode(path, text)?);
        }
        let contents = npy::read(reader).map_err(|cause| Failure::in_file(path, cause))?;
        let (bytes, word_bytes) = match contents.numbers {
            Numbers::U8(words) => (words, 1),
            Numbers::I8(words) => bytes_of(words, i8::to_be_bytes),
            Numbers::U32(words) => bytes_of(words, u32::to_be_bytes),
            Numbers::I32(words) => bytes_of(words, i32::to_be_bytes),
            Numbers::U64(words) => bytes_of(words, u64::to_be_bytes),
            Numbers::I64(words) => bytes_of(words, i64::to_be_bytes),
            _ => {
                return Err(Failure::in_file(
                    path,
                    "bits come packed in integers of 8, 32 or 64 bits, such as uint8 or uint64",
                ));
            }
        };
        let row_bytes = contents.dimensions.map(|words| words.saturating_mul(word_bytes));
        Ok(Self { path, bytes, row_bytes, line_numbers: None })
    }

    fn from_hex(path: &'p Path, file: &TextFile) -> Outcome<Self> {
        let (lines, mut bytes, mut width) = (file.lines()?, Vec::new(), None);
        for (item, line) in lines.texts.iter().map(|line| line.trim()).enumerate() {
            let digits = line.strip_prefix("0x").or(line.strip_prefix("0X")).unwrap_or(line);
            if let Some(wrong) = digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
                return Err(
                    lines.failure(item, format!("has {wrong:?}, which is no hexadecimal digit"))
                );
            }
            let first = *width.get_or_insert(digits.len());
            if digits.len() != first || first == 0 {
                let problem = format!(
                    "has {} digits, and all need the same number, 1 or more; the first has {first}",
                    digits.len()
                );
                return Err(lines.failure(item, problem));
            }
            let value = |digits: &[u8]| {
                digits
                    .iter()
                    .filter_map(|&digit| char::from(digit).to_digit(16))
                    .fold(0, |all, digit| all << 4 | digit as u8)
            };
            bytes.extend(digits.as_bytes().rchunks(2).rev().map(value));
        }
        Ok(Self {
            path,
            bytes,
            row_bytes: width.map(|digits| digits.div_ceil(2)),
            line_numbers: lines.numbers,
        })
    }

    pub fn bits(&self) -> Outcome<Bits<'_>> {
        Bits::new(&self.bytes, self.row_bytes.unwrap_or(1))
            .map_err(|cause| Failure::in_file(self.path, cause))
    }

    pub fn labels(&self) -> Labels<'_> {
        Labels::of_lines(self.line_numbers.as_deref())
    }
}

fn bytes_of<T, const SIZE: usize>(
    words: Vec<T>,
    to_bytes: fn(T) -> [u8; SIZE],
) -> (Vec<u8>, usize) {
    (words.into_iter().flat_map(to_bytes).collect(), SIZE)
}
