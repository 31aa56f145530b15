//! Lifts vectors onto a unit sphere with more axes, where a greater inner product is a shorter distance.
//!
//! A query is divided by its length, and an item by that of its *band*, which none of the band's items
//! exceeds. Further axes bring each to the length 1. Queries and items have different ones, so the product
//! of two lifted rows is that of the vectors, divided by both lengths.

use rayon::prelude::*;

use super::table::Table;
use super::values::{Exact, with_slice};
use crate::base::column;
use crate::base::error::Result;
use crate::exec::Side;

/// A shorter row counts as this long. What a product loses to underflow is then nothing beside two lengths.
const LEAST_LENGTH: f64 = 1e-130;
/// The lengths of two adjacent bands differ by 2 to this power. A filter's margin follows the band's
/// length, so in a wider band it would let too many of the short items through.
const BAND_BITS: i32 = 2;
/// The values that one thread lifts at a time.
const SHARE: usize = 1 << 14;

/// The axes of a lifted row. Wide sketches come in steps of 16 anyway, and an item's rest is spread over
/// all but one of those so that it does not coarsen a sketch in bytes.
pub fn lifted_dimensions(dimensions: usize) -> usize {
    dimensions + if dimensions < 32 { 2 } else { 16 }
}

/// The length that a row with this sum of squares counts as.
pub fn length_at(square: f64) -> f64 {
    square.sqrt().max(LEAST_LENGTH)
}

pub struct Lifted {
    pub values: Vec<f32>,
    /// What each row was divided by.
    pub divisors: Vec<f64>,
}

impl Lifted {
    /// `squares` are the squared lengths of the rows.
    pub fn new(plain: &Table, squares: &[f64], side: Side) -> Result<Self> {
        let longest = length_at(squares.iter().copied().fold(0.0, f64::max));
        let divisor = |id: usize| match (side, length_at(squares[id])) {
            (Side::Left, length) => length,
            (Side::Right, length) => {
                libm::scalbn(longest, -(libm::ilogb(longest / length) / BAND_BITS * BAND_BITS))
            }
        };
        let divisors = column::generate(squares.len(), divisor)?;
        let (dimensions, width) = (plain.dimensions, lifted_dimensions(plain.dimensions));
        let mut values: Vec<f32> = column::zeroed(squares.len() * width)?;
        let rows = values.par_chunks_mut(width).enumerate().with_min_len(SHARE.div_ceil(width));
        rows.for_each(|(id, row)| {
            let (scale, (own, further)) = (1.0 / divisors[id], row.split_at_mut(dimensions));
            with_slice!(plain.values, values => {
                let given = &values[plain.span(id as u32)];
                own.iter_mut().zip(given).for_each(|(to, value)| *to = (value.wide() * scale) as f32);
            });
            let rest = 1.0 - (squares[id].sqrt() / divisors[id]).min(1.0).powi(2);
            let further = if side == Side::Left { &mut further[..1] } else { &mut further[1..] };
            further.fill((rest / further.len() as f64).sqrt() as f32);
        });
        Ok(Self { values, divisors })
    }
}
