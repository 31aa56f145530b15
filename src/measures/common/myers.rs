//! Myers' bit-parallel edit distance, with Hyyrö's swaps of neighbours as an option.
//!
//! A swap saves an edit only where the cell up and to the left has grown along its diagonal. The swap's
//! last cell then has the value of that cell, just as if its characters were equal.

use fearless_simd::prelude::*;

use super::edit_limit::Scale;
use super::text_distance::{SymbolRows, TextDistance};
use crate::base::control::Control;
use crate::data::strings::planes::LaneDistance;

pub struct Myers<const SWAPS: bool>;

impl<const SWAPS: bool> LaneDistance for Myers<SWAPS> {
    #[inline(always)]
    fn of_lanes<S: Simd>(
        simd: S,
        len: u32,
        rows: S::u32s,
        equal_at: impl Fn(u32) -> S::u32s,
    ) -> S::u32s {
        let (mut rises, mut falls) = (S::u32s::splat(simd, u32::MAX), S::u32s::splat(simd, 0));
        let (mut equal_before, mut grown) = (falls, falls);
        for place in 0..len {
            let mut equal = equal_at(place);
            if SWAPS {
                let starts = grown & equal;
                (equal, equal_before) = (equal | ((starts + starts) & equal_before), equal);
            }
            let diagonal = (((equal & rises) + rises) ^ rises) | equal;
            grown = !(diagonal | falls);
            let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
            let (rising, falling) = ((rising + rising) | 1, falling + falling);
            (rises, falls) = (falling | !(equal | falls | rising), rising & (equal | falls));
        }
        (rises & rows).count_ones() + len - (falls & rows).count_ones()
    }
}

impl<const SWAPS: bool> TextDistance for Myers<SWAPS> {
    const SCALE: Scale = Scale::LongerLength;

    #[inline(always)]
    fn of_block(rows: u32, columns: impl Iterator<Item = u64>) -> u32 {
        let (mut column, mut top_right) = (Column::<SWAPS>::FIRST, 0);
        for equal in columns {
            column.advance(equal, Carry::OUTSIDE);
            top_right += 1;
        }
        (top_right + column.growth(rows as usize)) as u32
    }

    /// Cells outside the band count as one more than their neighbour, which is never too little.
    fn banded<T: Copy + Into<u32>>(
        rows: &[T],
        columns: &[T],
        most: usize,
        control: &Control,
    ) -> usize {
        let gap = columns.len() - rows.len();
        // A swap is found from the cells on the two diagonals beside its own.
        let stray = (most - gap) / 2 + usize::from(SWAPS);
        // These lie along the bottom row of the block before.
        let mut carries = vec![Carry::OUTSIDE; if rows.len() > 64 { columns.len() } else { 0 }];
        let mut corner = 0;
        for (top, block) in (0usize..).step_by(64).zip(rows.chunks(64)) {
            let places = SymbolRows::of(block.iter().map(|&symbol| symbol.into()));
            let bottom = top + block.len();
            let (start, end) = (top.saturating_sub(stray), columns.len().min(bottom + gap + stray));
            let (mut column, mut top_right) = (Column::<SWAPS>::FIRST, corner);
            for (at, &symbol) in (start..).zip(&columns[start..end]) {
                let above = carries.get(at).copied().unwrap_or(Carry::OUTSIDE);
                let below = column.advance(places.get(symbol.into()), above);
                if let Some(carry) = carries.get_mut(at) {
                    *carry = below;
                }
                top_right += isize::from(above.delta);
            }
            if bottom == rows.len() {
                return (top_right + column.growth(block.len())) as usize;
            }
            let value_at = |end: usize| {
                let deltas = carries[start..end].iter().map(|it| isize::from(it.delta));
                corner + 64 + deltas.sum::<isize>()
            };
            // Values never fall along a diagonal.
            if value_at(bottom + gap) > most as isize || control.check().is_err() {
                return most + 1;
            }
            corner = value_at(bottom.saturating_sub(stray));
        }
        gap
    }
}

/// What the last row of a block hands to the block below, in one column.
#[derive(Clone, Copy)]
struct Carry {
    /// The change from the column before.
    delta: i8,
    starts_swap: bool,
}

impl Carry {
    const OUTSIDE: Self = Self { delta: 1, starts_swap: false };
}

/// One column of a block, with a bit for each row.
#[derive(Clone, Copy)]
struct Column<const SWAPS: bool> {
    /// The rows whose value is one more than that above, and one less.
    rises: u64,
    falls: u64,
    /// The rows that hold the column's symbol.
    equal: u64,
    /// The rows whose value exceeds that up and to the left.
    grown: u64,
}

impl<const SWAPS: bool> Column<SWAPS> {
    const FIRST: Self = Self { rises: u64::MAX, falls: 0, equal: 0, grown: 0 };

    /// Moves on to a symbol that the `equal` rows have, and returns the carry of the 64th row.
    #[inline(always)]
    fn advance(&mut self, equal: u64, above: Carry) -> Carry {
        let Self { rises, falls, .. } = *self;
        let [rise_above, fall_above] = [above.delta > 0, above.delta < 0].map(u64::from);
        let starts = if SWAPS { self.grown & equal } else { 0 };
        let free = equal | (starts << 1 | u64::from(SWAPS && above.starts_swap)) & self.equal;
        let diagonal =
            (((free | fall_above) & rises).wrapping_add(rises) ^ rises) | free | fall_above;
        let (rising, falling) = (falls | !(diagonal | rises), rises & diagonal);
        let delta = (rising >> 63) as i8 - (falling >> 63) as i8;
        let (rising, falling) = (rising << 1 | rise_above, falling << 1 | fall_above);
        *self = Self {
            rises: falling | !(free | falls | rising),
            falls: rising & (free | falls),
            equal,
            grown: !(diagonal | falls),
        };
        Carry { delta, starts_swap: starts >> 63 != 0 }
    }

    /// The change from above the block down to the last of 1 to 64 `rows`.
    fn growth(&self, rows: usize) -> isize {
        let count = |places: u64| (places << (64 - rows)).count_ones() as isize;
        count(self.rises) - count(self.falls)
    }
}
