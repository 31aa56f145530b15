//! The frame: how coordinates become the f32 records that the filters compare.
//!
//! Each axis is centred, and all are scaled by one power of two, so that the radius is at most 2.
//! What then lies beyond ±[`INTERIOR`] is folded back and forth in the band of the same width next
//! to it. Folding never lengthens a distance, so no pair is lost; it keeps a far outlier from
//! overflowing f32, and a far cluster from collapsing into one value.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::table::Table;
use super::values::{Exact, Values, with_slice};
use crate::exec::Rows;

pub const INTERIOR: f64 = (1 << 17) as f64;
/// Coordinates that are multiples of 1 ÷ this make a squared distance below 16 exact in f32.
pub const LATTICE: f64 = (1 << 10) as f64;

/// Words of records that are gathered before they are placed together.
const PACKED_AT_ONCE: usize = 512;
/// Listed rows lie all over the input, and are asked for this many early.
const AHEAD: usize = 32;

#[derive(Clone)]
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
        place_scaled(value * self.scale, self.axes[at].1)
    }

    /// Writes the records of `rows[range]`.
    pub fn pack(
        &self,
        table: &Table,
        rows: &Rows,
        range: Range<usize>,
        records: &mut [u32],
    ) -> Precision {
        let words = self.record_words();
        let group = (PACKED_AT_ONCE / words).clamp(1, range.len().max(1));
        let centre = |word: usize| self.axes.get(word % words).map_or(0.0, |&(_, centre)| centre);
        let mut centres: Vec<f64> = (0..words).map(centre).collect::<Vec<_>>().repeat(group);
        let mut scaled = vec![0.0; centres.len()];
        let mut worst = if table.is_derived { Precision::Lossless } else { Precision::Lattice };
        let listed = if let Rows::List(ids) = rows { &ids[..] } else { &[] };
        let plain_values = self.values_to_scale(table);
        for (first, records) in range.step_by(group).zip(records.chunks_mut(group * words)) {
            let ids = (first..first + records.len() / words).map(|at| rows.id(at));
            let mut coming = listed.get(first + AHEAD.min(group)..).unwrap_or_default().iter();
            if worst != Precision::Lattice
                && let Some(values) = plain_values
                && self.scale_rows(table, values, ids.clone(), coming.clone(), records)
            {
                continue;
            }
            for (id, scaled) in ids.clone().zip(scaled.chunks_exact_mut(words)) {
                coming.next().inspect(|&&id| table.prefetch(id));
                let (span, scale) = (table.span(id), table.row_scale(id) * self.scale);
                with_slice!(table.values, values => {
                    let row = &values[span];
                    for (to, &(axis, _)) in scaled.iter_mut().zip(&self.axes) {
                        *to = row[axis].wide() * scale;
                    }
                });
                if let Some(shift) = table.shift_of(id) {
                    let axes = scaled.iter_mut().zip(&self.axes);
                    axes.for_each(|(to, &(axis, _))| *to += shift[axis] * scale);
                }
            }
            if worst == Precision::Lattice && ids.clone().any(|id| self.scales_to_zero(table, id)) {
                worst = Precision::Lossless;
            }
            centres.truncate(records.len());
            worst = dispatch!(Level::new(), _ => place_all(&scaled, &centres, records, worst));
            records
                .chunks_exact_mut(words)
                .zip(ids)
                .for_each(|(record, id)| record[words - 1] = table.id_of(id));
        }
        worst
    }

    /// The table's values, if its records are only those times the scale, in f32.
    fn values_to_scale<'t>(&self, table: &Table<'t>) -> Option<&'t [f32]> {
        let Values::F32(values) = table.values else { return None };
        let is_centred = self.axes.iter().any(|&(_, centre)| centre != 0.0);
        (!table.is_derived && !is_centred && (self.scale as f32).is_normal()).then_some(values)
    }

    /// Writes the records of `ids` from such `values`, and returns false if some have to be folded.
    /// The product is exact, but for an underflow that the margins allow for off the lattice.
    fn scale_rows<'c>(
        &self,
        table: &Table,
        values: &[f32],
        ids: impl Iterator<Item = u32>,
        mut coming: impl Iterator<Item = &'c u32>,
        records: &mut [u32],
    ) -> bool {
        let (scale, mut largest) = (self.scale as f32, 0);
        for (id, record) in ids.zip(records.chunks_exact_mut(self.record_words())) {
            coming.next().inspect(|&&id| table.prefetch(id));
            let row = &values[table.span(id)];
            for (word, &(axis, _)) in record.iter_mut().zip(&self.axes) {
                *word = (row[axis] * scale).to_bits();
                largest = largest.max(*word << 1);
            }
            record[record.len() - 1] = id;
        }
        largest < (INTERIOR as f32).to_bits() << 1
    }

    /// Whether scaling turns a tiny coordinate of the row into 0, which would pass for the lattice.
    fn scales_to_zero(&self, table: &Table, id: u32) -> bool {
        let Values::F64(values) = table.values else { return false };
        self.scale < 1.0
            && values[table.span(id)].iter().any(|&value| value != 0.0 && value * self.scale == 0.0)
    }

    /// Calls `each` with the number and the value of a point's first `axes` record coordinates.
    #[inline(always)]
    pub fn place_row(&self, table: &Table, id: u32, axes: usize, mut each: impl FnMut(usize, f64)) {
        let (span, row_scale) = (table.span(id), table.row_scale(id));
        let shift = table.shift_of(id);
        with_slice!(table.values, values => {
            let row = &values[span];
            for (at, &(axis, _)) in self.axes[..axes].iter().enumerate() {
                let value = row[axis].wide() * row_scale;
                each(at, self.place(at, shift.map_or(value, |shift| value + shift[axis])));
            }
        })
    }
}

/// As [`Frame::place`] on each value, in loops without branches. Returns the `worst` precision so far.
#[inline(always)]
fn place_all(scaled: &[f64], centres: &[f64], words: &mut [u32], worst: Precision) -> Precision {
    let (mut lossless, mut inside) = (true, true);
    for ((word, scaled), centre) in words.iter_mut().zip(scaled).zip(centres) {
        let placed = scaled - centre;
        *word = (placed as f32).to_bits();
        lossless &= f64::from(placed as f32) == placed;
        inside &= placed.abs() < INTERIOR;
    }
    if !inside {
        for ((word, &scaled), &centre) in words.iter_mut().zip(scaled).zip(centres) {
            let placed = place_scaled(scaled, centre);
            *word = (placed as f32).to_bits();
            lossless &= f64::from(placed as f32) == placed;
        }
    }
    // The sum restores the point only if centring left it exact.
    let is_on_lattice = |all: bool, (scaled, centre): (&f64, &f64)| {
        let placed = scaled - centre;
        all & ((placed * LATTICE).floor() == placed * LATTICE) & (placed + centre == *scaled)
    };
    match worst {
        _ if !lossless => Precision::Rounded,
        Precision::Lattice if inside && scaled.iter().zip(centres).fold(true, is_on_lattice) => {
            worst
        }
        _ => worst.max(Precision::Lossless),
    }
}

#[inline(always)]
fn place_scaled(scaled: f64, centre: f64) -> f64 {
    let centred = scaled - centre;
    if centred.abs() <= INTERIOR { centred } else { fold(scaled, centre) }
}

/// Works on exact remainders, because the difference itself may round by more than the radius.
#[cold]
fn fold(scaled: f64, centre: f64) -> f64 {
    const PERIOD: f64 = 2.0 * INTERIOR;
    let remainder = |value: f64| value - PERIOD * (value / PERIOD).round();
    let from_odd_multiple = INTERIOR - remainder(remainder(scaled) - remainder(centre)).abs();
    (INTERIOR + from_odd_multiple).copysign(scaled - centre)
}
