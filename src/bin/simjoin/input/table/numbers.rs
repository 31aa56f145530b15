//! Numbers as people write them, and which decimal mark a table uses.

use crate::arguments::{Decimal, Delimiter};
use crate::input::excerpt;

/// May stand between thousands, besides the mark that is not the decimal one.
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];

/// `None` unless it is a number under this mark.
#[inline]
fn read(cell: &str, mark: Decimal) -> Option<f64> {
    let plain = if mark == Decimal::Point { cell.parse().ok() } else { with_comma(cell) };
    plain.or_else(|| plainly(cell, mark)?.parse().ok())
}

#[inline]
fn with_comma(cell: &str) -> Option<f64> {
    let mut room = [0; 40];
    let copy = room.get_mut(..cell.len())?;
    for (to, byte) in copy.iter_mut().zip(cell.bytes()) {
        *to = match byte {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    str::from_utf8(copy).ok()?.parse().ok()
}

/// With a decimal point and a hyphen, and without separators of thousands, if those are in their places.
#[cold]
fn plainly(cell: &str, mark: Decimal) -> Option<String> {
    let (own, other) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
    let cell = cell.replace('\u{2212}', "-");
    let unsigned = cell.trim_start_matches(['+', '-']);
    let (whole, fraction) =
        unsigned.split_once(own).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let groups: Vec<&str> = whole.split(|it| it == other || SPACES.contains(&it)).collect();
    let is_digits = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && groups.iter().all(is_digits);
    let (sign, point) =
        (&cell[..cell.len() - unsigned.len()], if fraction.is_some() { "." } else { "" });
    (groups.len() == 1 || is_grouped)
        .then(|| [sign, &groups.concat(), point, fraction.unwrap_or("")].concat())
}

/// Under either mark. Spaces do not count here, where they may yet turn out to part the cells.
pub fn is_number(cell: &str) -> bool {
    !cell.contains(' ')
        && read(cell, Decimal::Point).or_else(|| read(cell, Decimal::Comma)).is_some()
}

/// The cell's value, or what it holds in its place.
#[inline]
pub fn value(cell: &str, mark: Decimal) -> Result<f64, String> {
    short_value(cell.as_bytes(), mark).map_or_else(|| any_value(cell, mark), Ok)
}

/// A number as programs write it: with a decimal point, and no separators of thousands.
pub fn plain_number(text: &str) -> Result<f64, String> {
    match text.parse::<f64>() {
        Ok(_) => value(text, Decimal::Point),
        Err(_) => Err(format!("{:?}, which is not a number", excerpt(text))),
    }
}

/// The coordinates in a cell that holds a whole vector, as JSON, Python, NumPy or PostgreSQL print one.
#[inline]
pub fn vector_parts(cell: &str) -> Option<Vec<&str>> {
    let inner = match cell.as_bytes() {
        [b'[', .., b']'] | [b'{', .., b'}'] => cell[1..cell.len() - 1].trim(),
        // Accountants write a negative number as (1,234), so a tuple needs the space after its comma.
        [b'(', .., b')'] if cell.contains(", ") => cell[1..cell.len() - 1].trim(),
        _ => return None,
    };
    Some(match inner.contains(',') {
        true => inner.split(',').map(str::trim).collect(),
        false => inner.split_whitespace().collect(),
    })
}

/// Whether the cell is a number or a vector of them. A vector may have gaps.
pub fn is_numeric(cell: &str) -> bool {
    let has_numbers = |parts: Vec<&str>| parts.iter().any(|part| part.parse::<f64>().is_ok());
    is_number(cell) || vector_parts(cell).is_some_and(has_numbers)
}

/// With up to 15 digits, they and the power of ten are exact in f64, so their quotient rounds once.
#[inline]
fn short_value(cell: &[u8], mark: Decimal) -> Option<f64> {
    const POWERS: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let (sign, unsigned) = cell.strip_prefix(b"-").map_or((1.0, cell), |rest| (-1.0, rest));
    if unsigned.len() > POWERS.len() || !unsigned.first()?.is_ascii_digit() {
        return None;
    }
    let (mark, mut digits, mut decimals) =
        (if mark == Decimal::Point { b'.' } else { b',' }, 0, None);
    for (at, &byte) in (1..).zip(unsigned) {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
            _ if byte == mark && decimals.is_none() => decimals = Some(unsigned.len() - at),
            _ => return None,
        }
    }
    Some(sign * digits as f64 / POWERS[decimals.unwrap_or(0)])
}

fn any_value(cell: &str, mark: Decimal) -> Result<f64, String> {
    match read(cell, mark) {
        Some(value) if value != 0.0 && value.abs() < (1u64 << 53) as f64 => Ok(value),
        Some(value) => checked(cell, mark, value),
        None if cell.is_empty() => Err("no value".into()),
        None if is_number(cell) => {
            let name = if mark == Decimal::Point { "point" } else { "comma" };
            Err(format!(
                "{:?}, but the table's decimal mark is a {name}; see --decimal",
                excerpt(cell)
            ))
        }
        None => Err(format!("{:?}, which is not a number", excerpt(cell))),
    }
}

/// Refuses what f64 has changed by more than rounding a fraction.
fn checked(cell: &str, mark: Decimal, value: f64) -> Result<f64, String> {
    let problem = if value == 0.0 {
        let mut digits = cell.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
        digits.any(|byte| (b'1'..=b'9').contains(&byte)).then_some("which is too small for f64")
    } else if !value.is_finite() {
        Some("and coordinates must be finite")
    } else {
        let plain = plainly(cell, mark).unwrap_or_default();
        let digits = plain.trim_start_matches(['+', '-']);
        let is_integer = digits.bytes().all(|byte| byte.is_ascii_digit());
        (is_integer && digits.parse() != Ok(1u64 << 53))
            .then_some("and f64 cannot hold integers beyond 2^53")
    };
    problem.map_or(Ok(value), |problem| Err(format!("{}, {problem}", excerpt(cell))))
}

/// What some cells say about the decimal mark.
#[derive(Default)]
pub struct Evidence {
    /// From the first cell that is a number under one mark only.
    pub sure: Option<Decimal>,
    /// The first cells such as 1.234 and 1,234, each with its row.
    doubtful: [Option<(usize, String)>; 2],
    has_integers: bool,
}

impl Evidence {
    pub fn note(&mut self, row: usize, cell: &str) {
        if self.sure.is_some() {
            return;
        }
        match (cell.contains(['.', ',']), read(cell, Decimal::Point), read(cell, Decimal::Comma)) {
            (false, value, _) => self.has_integers |= value.is_some(),
            (_, Some(_), None) => self.sure = Some(Decimal::Point),
            (_, None, Some(_)) => self.sure = Some(Decimal::Comma),
            (_, Some(_), Some(_)) => {
                self.doubtful[usize::from(cell.contains(','))]
                    .get_or_insert_with(|| (row, cell.into()));
            }
            (_, None, None) => {}
        }
    }

    /// With that of cells from `first_row` on.
    pub fn and(self, later: Self, first_row: usize) -> Self {
        let ([point, comma], [later_point, later_comma]) =
            (self.doubtful, later.doubtful.map(|it| it.map(|(row, cell)| (first_row + row, cell))));
        Self {
            sure: self.sure.or(later.sure),
            doubtful: [point.or(later_point), comma.or(later_comma)],
            has_integers: self.has_integers || later.has_integers,
        }
    }

    /// The mark; or a cell that could be read either way, and its row.
    pub fn verdict(self, delimiter: Delimiter) -> Result<Decimal, (usize, String)> {
        // Between semicolons, 950 beside 1.234 looks like thousands, and 9.500 like three decimals.
        let (is_continental, has_integers) = (delimiter == Delimiter::Semicolon, self.has_integers);
        match (self.sure, self.doubtful) {
            (Some(mark), _) => Ok(mark),
            (None, [None, None]) => Ok(Decimal::Point),
            (None, [Some(_), None]) if !(is_continental && has_integers) => Ok(Decimal::Point),
            (None, [None, Some(_)]) if is_continental && !has_integers => Ok(Decimal::Comma),
            (None, [_, Some(cell)] | [Some(cell), _]) => Err(cell),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_read_as_the_standard_parser_reads_them() {
        for mut random in crate::input::fuzz::rounds() {
            let digits = |random: &mut fastrand::Rng| {
                (0..random.usize(1..10)).map(|_| random.digit(10)).collect::<String>()
            };
            let cell = format!(
                "{}{}.{}",
                ["", "-"][random.usize(..2)],
                digits(&mut random),
                digits(&mut random)
            );
            let expected = Ok(cell.parse::<f64>().unwrap().to_bits());
            assert_eq!(value(&cell, Decimal::Point).map(f64::to_bits), expected, "{cell}");
            assert_eq!(value(&cell.replace('.', ","), Decimal::Comma).map(f64::to_bits), expected);
        }
    }
}
