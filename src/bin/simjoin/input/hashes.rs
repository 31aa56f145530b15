//! Bit strings that are written as text: in hexadecimal, or as 64-bit numbers in decimal.

use super::Rows;
use super::bits::Packed;
use super::excerpt;
use crate::failure::Outcome;

/// The digits of a 64-bit number in hexadecimal. In decimal, nearly all have more.
const HEX_DIGITS: usize = 16;
/// The most that it has in decimal.
const DECIMAL_DIGITS: usize = 20;

/// Adds a warning to `rows` where the digits could be in either base.
pub fn parse(texts: &[impl AsRef<str>], rows: &mut Rows) -> Outcome<Packed> {
    let texts: Vec<&str> = texts.iter().map(|text| text.as_ref().trim()).collect();
    let is_even = texts.windows(2).all(|pair| pair[0].len() == pair[1].len());
    // Each digit of a binary string differs from the other in one bit in hexadecimal too.
    let is_binary = || is_even && texts.iter().all(|it| it.bytes().all(|it| b"01".contains(&it)));
    if !texts.iter().all(|text| could_be_decimal(text)) || is_binary() {
        return from_hex(&texts, rows);
    }
    let is_signed = texts.iter().any(|text| text.starts_with('-'));
    if (is_signed || texts.iter().any(|text| text.len() > HEX_DIGITS))
        && let Some(words) = texts.iter().map(|it| decimal_word(it)).collect::<Option<Vec<_>>>()
    {
        if is_even && !is_signed {
            rows.warnings.push(
                "the hashes have no digit above 9, and are read as 64-bit numbers in decimal; if they are hexadecimal, put 0x before them".into(),
            );
        }
        let bytes = words.into_iter().flat_map(u64::to_be_bytes).collect();
        return Ok(Packed { bytes, row_bytes: Some(size_of::<u64>()) });
    }
    const REMEDY: &str = "if they are decimal, write them in hexadecimal after 0x, or as integers in .npy, Parquet or JSON Lines";
    if let Some(id) = texts.iter().position(|text| text.len() != texts[0].len()) {
        let (len, first) = (texts[id].len(), texts[0].len());
        let problem =
            format!("has {len} digits, and the first has {first}; none is above 9, so {REMEDY}");
        return Err(rows.failure(id as u32, problem));
    }
    rows.warnings
        .push(format!("the hashes have no digit above 9, and are read as hexadecimal; {REMEDY}"));
    from_hex(&texts, rows)
}

/// Whether `text` is an integer as programs print one: with no leading zero, or padded for 64 bits.
fn could_be_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && (!digits.starts_with('0') || [1, DECIMAL_DIGITS].contains(&digits.len()))
}

/// The bits of a signed or unsigned 64-bit integer, if `text` is one. Padded digits could well be
/// hexadecimal, so they do not count.
fn decimal_word(text: &str) -> Option<u64> {
    if text.starts_with('0') && text != "0" {
        return None;
    }
    text.parse().ok().or_else(|| text.parse().ok().map(i64::cast_unsigned))
}

fn from_hex(texts: &[&str], rows: &Rows) -> Outcome<Packed> {
    let (mut bytes, mut width) = (Vec::new(), None);
    for (id, text) in (0..).zip(texts) {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        if let Some(wrong) = digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
            let problem =
                format!("has {wrong:?}, which is no hexadecimal digit{}", hint_for(text, id));
            return Err(rows.failure(id, problem));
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
    Ok(Packed { bytes, row_bytes: width.map(|digits| digits.div_ceil(2)) })
}

/// The likely remedy for a text that is no hash.
fn hint_for(text: &str, id: u32) -> String {
    if text.chars().all(|it| "01,; \t[]".contains(it)) {
        "; on a matrix of 0 and 1, --metric manhattan counts the bits that differ".into()
    } else if super::missing::is_usual_among_numbers(text) {
        format!("; if {} marks a missing value, {}", excerpt(text), super::missing::REMEDY)
    } else if id == 0 {
        "; --columns picks a table's column, and --header yes skips a header".into()
    } else {
        String::new()
    }
}
