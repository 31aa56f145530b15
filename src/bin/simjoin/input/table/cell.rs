//! Reads the coordinates in a cell, which holds a number, a whole vector, or a missing value.

use super::body::Reading;
use super::numbers::{self, plain_number, vector_parts};
use super::records::{Cells, Records};
use crate::arguments::Decimal;
use crate::input::excerpt;
use crate::input::missing::{Missing, REMEDY};

/// What each cell of a column holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Number,
    Vector { len: usize },
}

impl Shape {
    pub fn len(self) -> usize {
        match self {
            Self::Number => 1,
            Self::Vector { len } => len,
        }
    }
}

/// The first cell of each of the `columns` that is not missing shows its shape.
pub fn shapes(reading: &Reading, columns: &[usize], missing: Missing) -> Vec<Shape> {
    let Reading { text, heading, .. } = reading;
    let mut records = Records::new(text, heading.delimiter, heading.body.at);
    let (mut shapes, mut cells) = (vec![None; columns.len()], Cells::new());
    while shapes.contains(&None) && records.at < text.len() && records.read(&mut cells).is_ok() {
        for (shape, &column) in shapes.iter_mut().zip(columns) {
            let cell = cells.get(column).filter(|cell| !missing.is_no_number(cell));
            if let (None, Some(cell)) = (&shape, cell) {
                *shape = match vector_parts(cell).map(|parts| parts.len()) {
                    None => Some(Shape::Number),
                    Some(0) => None,
                    Some(len) => Some(Shape::Vector { len }),
                };
            }
        }
    }
    shapes.into_iter().map(|shape| shape.unwrap_or(Shape::Number)).collect()
}

pub struct CellReader<'m> {
    pub mark: Decimal,
    pub missing: Missing<'m>,
}

impl CellReader<'_> {
    /// Adds the cell's coordinates, with NaN for those that are missing and may be skipped. The error
    /// says what the cell holds in their place.
    #[inline(always)]
    pub fn push(&self, cell: &str, shape: Shape, to: &mut Vec<f64>) -> Result<(), String> {
        match shape {
            Shape::Number => match numbers::value(cell, self.mark) {
                // Nearly every cell comes this way, so it makes no further call.
                Ok(number) if self.missing.markers.is_empty() => to.push(number),
                other => to.push(self.or_missing(cell, other)?),
            },
            Shape::Vector { len } => self.push_vector(cell, len, to)?,
        }
        Ok(())
    }

    fn push_vector(&self, cell: &str, len: usize, to: &mut Vec<f64>) -> Result<(), String> {
        match vector_parts(cell) {
            Some(parts) if parts.contains(&"...") => {
                return Err("a vector that was cut short with `...` when it was printed; save the column as Parquet, or convert each array with tolist()".into());
            }
            Some(parts) if parts.len() == len => {
                for part in parts {
                    to.push(self.or_missing(part, plain_number(part))?);
                }
            }
            Some(parts) if !parts.is_empty() => {
                return Err(format!("{} values, and the first holds {len}", parts.len()));
            }
            parts => {
                // An empty vector is as missing as an empty cell.
                let text = if parts.is_some() { "" } else { cell };
                let holds = format!("{:?}, and a vector is wanted", excerpt(cell));
                to.extend(std::iter::repeat_n(self.or_missing(text, Err(holds))?, len));
            }
        }
        Ok(())
    }

    /// `number` is what `text` reads as.
    #[inline(never)]
    fn or_missing(&self, text: &str, number: Result<f64, String>) -> Result<f64, String> {
        match number {
            Ok(number) if !self.missing.lists(text) => Ok(number),
            Err(holds) if !self.missing.is_no_number(text) => Err(holds),
            _ if self.missing.skips_rows => Ok(f64::NAN),
            Ok(_) => Err(format!("{text}, which --missing lists; {REMEDY}")),
            Err(holds) => Err(format!("{holds}; {REMEDY}")),
        }
    }
}
