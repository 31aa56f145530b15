//! The order in which records hold the bits of a row.
//!
//! A key reads a stretch of bits, so padding, or bits that seldom vary, make it weaker wherever they
//! lie among the others. No Hamming distance changes if all rows are rearranged alike, or have the
//! same bits flipped, so a sample of the right side may choose how.

use super::bits::Bits;
use crate::base::sampling::sampled_ids;

const SAMPLED: usize = 128;
/// With fewer rows, all pairs take less time than the sample would.
const LEAST_ROWS: usize = 1 << 10;
const MOST_WIDTH: usize = 1 << 12;
/// A bit is weak if fewer than one row in so many has its rarer value, and dull from the second on.
const ROWS_A_WEAK_EXCEPTION: usize = 5;
const ROWS_A_DULL_EXCEPTION: usize = 32;
/// The rows stay as they are unless one bit in so many is weak.
const BITS_A_WEAK_BIT: usize = 8;

/// The dull bits come last, and each stretch of the others has its share of the weak ones.
pub struct BitOrder {
    /// The commoner value of each bit. A record holds the exceptions, so dull bits take no time.
    usual: Vec<u64>,
    /// Where each bit of a row goes.
    places: Vec<u16>,
}

impl BitOrder {
    /// `None` if the rows are good as they are.
    pub fn of(bits: &Bits) -> Option<Self> {
        let width = bits.width();
        if bits.len() < LEAST_ROWS || width > MOST_WIDTH {
            return None;
        }
        let mut ones = vec![0u8; width];
        for id in sampled_ids(bits.len() as u32, SAMPLED) {
            for (ones, byte) in ones.chunks_exact_mut(8).zip(bits.row(id)) {
                (0..8).for_each(|bit| ones[bit] += byte >> bit & 1);
            }
        }
        let exceptions = |bit: usize| usize::from(ones[bit]).min(SAMPLED - usize::from(ones[bit]));
        let weak = (0..width).filter(|&bit| ROWS_A_WEAK_EXCEPTION * exceptions(bit) < SAMPLED);
        if BITS_A_WEAK_BIT * weak.count() < width {
            return None;
        }
        let mut by_strength: Vec<usize> = (0..width).collect();
        by_strength.sort_by_key(|&bit| std::cmp::Reverse(exceptions(bit)));
        let telling =
            by_strength.partition_point(|&bit| ROWS_A_DULL_EXCEPTION * exceptions(bit) >= SAMPLED);
        // Multiples of the golden ratio put neighbours in that order far apart.
        let mut dealt: Vec<u16> = (0..width as u16).collect();
        dealt[..telling].sort_by_key(|&number| u32::from(number).wrapping_mul(0x9e37_79b9));
        let (mut usual, mut places) = (vec![0; width.div_ceil(64)], vec![0; width]);
        for (place, number) in (0..).zip(dealt) {
            let bit = by_strength[usize::from(number)];
            places[bit] = place;
            usual[bit / 64] |= u64::from(2 * usize::from(ones[bit]) > SAMPLED) << (bit % 64);
        }
        Some(Self { usual, places })
    }

    /// Writes `row` in this order to `room`, which is as long.
    #[inline]
    pub fn arrange(&self, row: &[u8], room: &mut [u8]) {
        room.fill(0);
        for ((bytes, usual), places) in row.chunks(8).zip(&self.usual).zip(self.places.chunks(64)) {
            let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            let mut exceptions = word ^ usual;
            while exceptions != 0 {
                let place = usize::from(places[exceptions.trailing_zeros() as usize]);
                room[place / 8] |= 1 << (place % 8);
                exceptions &= exceptions - 1;
            }
        }
    }
}
