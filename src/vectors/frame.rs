//! The frame: how coordinates become the f32 records that the filters compare.
//!
//! Each axis is centred, and all are scaled by one power of two, so that the radius is at most 2.
//! What then lies beyond ±[`INTERIOR`] is folded back and forth in the band of the same width next
//! to it. Folding never lengthens a distance, so no pair is lost; it keeps a far outlier from
//! overflowing f32, and a far cluster from collapsing into one value.

use std::ops::Range;

use super::table::{Exact, Table, with_slice};
use crate::driver::Rows;

pub const INTERIOR: f64 = (1 << 17) as f64;
/// Coordinates that are multiples of 1 ÷ this make a squared distance below 16 exact in f32.
pub const LATTICE: f64 = (1 << 10) as f64;

pub struct Frame {
    pub scale: f64,
    /// A record's coordinates in order: the source axis of each, and its scaled centre, an integer.
    pub axes: Vec<(usize, f64)>,
}

/// How much a set of records has lost to rounding, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// Nothing, and every coordinate is on the lattice.
    Lattice,
    /// Nothing in the step to f32.
    Lossless,
    Rounded,
}

impl Frame {
    /// The power of two that brings a positive `length` into 1..2.
    pub fn scale_for(length: f64) -> f64 {
        1.0 / f64::from_bits(length.to_bits() & f64::INFINITY.to_bits())
    }

    /// A record is the coordinates, then zeros, then the id, in whole quads of words.
    pub fn record_words(&self) -> usize {
        (self.axes.len() + 1).next_multiple_of(4)
    }

    /// The record coordinate number `at` of a point whose source coordinate is `value`.
    #[inline]
    pub fn place(&self, at: usize, value: f64) -> f64 {
        let (scaled, centre) = (value * self.scale, self.axes[at].1);
        let centred = scaled - centre;
        if centred.abs() <= INTERIOR { centred } else { fold(scaled, centre) }
    }

    /// Writes the records of `rows[range]` over zeros.
    pub fn pack(
        &self,
        table: &Table,
        rows: &Rows,
        range: Range<usize>,
        records: &mut [u32],
    ) -> Precision {
        let ids = range.map(|at| rows.id(at));
        with_slice!(table.values, values => self.pack_values(table, values, ids, records))
    }

    /// Calls `each` with the number and the value of a point's first `axes` record coordinates.
    #[inline(always)]
    pub fn place_row(&self, table: &Table, id: u32, axes: usize, mut each: impl FnMut(usize, f64)) {
        let (span, row_scale) = (table.span(id), table.row_scale(id));
        with_slice!(table.values, values => {
            let row = &values[span];
            for (at, &(axis, _)) in self.axes[..axes].iter().enumerate() {
                each(at, self.place(at, row[axis].wide() * row_scale));
            }
        })
    }

    fn pack_values(
        &self,
        table: &Table,
        values: &[impl Exact],
        ids: impl Iterator<Item = u32>,
        records: &mut [u32],
    ) -> Precision {
        let words = self.record_words();
        let (mut lossless, mut on_lattice) = (true, table.row_scales.is_none());
        for (id, record) in ids.zip(records.chunks_exact_mut(words)) {
            let (row, row_scale) = (&values[table.span(id)], table.row_scale(id));
            for (at, (word, &(axis, centre))) in record.iter_mut().zip(&self.axes).enumerate() {
                let value = row[axis].wide() * row_scale;
                let placed = self.place(at, value);
                *word = (placed as f32).to_bits();
                lossless &= f64::from(placed as f32) == placed;
                // The sum restores the point only if centring and folding left it exact.
                on_lattice = on_lattice
                    && f64::from((placed * LATTICE) as i32) == placed * LATTICE
                    && placed + centre == value * self.scale
                    && placed.abs() < INTERIOR;
            }
            record[words - 1] = id;
        }
        match (lossless, on_lattice) {
            (true, true) => Precision::Lattice,
            (true, false) => Precision::Lossless,
            (false, _) => Precision::Rounded,
        }
    }
}

/// Works on exact remainders, because the difference itself may round by more than the radius.
#[cold]
fn fold(scaled: f64, centre: f64) -> f64 {
    const PERIOD: f64 = 2.0 * INTERIOR;
    let remainder = |value: f64| value - PERIOD * (value / PERIOD).round();
    let from_odd_multiple = INTERIOR - remainder(remainder(scaled) - remainder(centre)).abs();
    (INTERIOR + from_odd_multiple).copysign(scaled - centre)
}
