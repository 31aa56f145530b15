//! What one pass over some strings tells: their lengths, and the characters that occur.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::data::{MOST_CHARS, Texts};
use crate::base::column;
use crate::base::error::{Error, Result};

const SHARE: usize = 1 << 13;
/// Lengths below this are counted in an array.
const SHORT: usize = 256;

pub struct Census {
    /// In characters.
    pub lens: Vec<u32>,
    pub histogram: Vec<(u32, u32)>,
    /// In order.
    pub chars: Vec<u32>,
}

#[derive(Default)]
struct Tally {
    counts: BTreeMap<u32, u32>,
    /// A bit for each scalar value.
    seen: Vec<u64>,
}

impl Tally {
    fn of(texts: &dyn Texts, first: usize, lens: &mut [u32]) -> Self {
        let (mut tally, mut bytes, mut short) = (Self::default(), [false; 256], [0; SHORT]);
        for (row, len) in (first..).zip(lens) {
            let (text, mut any) = (texts.get(row), 0);
            for byte in text.bytes() {
                bytes[usize::from(byte)] = true;
                any |= byte;
            }
            let chars = if any < 128 {
                text.len()
            } else {
                text.chars().map(|it| tally.see(it as usize)).count()
            };
            *len = chars.min(u32::MAX as usize) as u32;
            match short.get_mut(chars) {
                Some(count) => *count += 1,
                None => *tally.counts.entry(*len).or_default() += 1,
            }
        }
        (0..128).filter(|&byte| bytes[byte]).for_each(|byte| tally.see(byte));
        tally.counts.extend((0..).zip(short).filter(|&(_, count)| count > 0));
        tally
    }

    fn see(&mut self, scalar: usize) {
        self.seen.resize(self.seen.len().max(scalar / 64 + 1), 0);
        self.seen[scalar / 64] |= 1 << (scalar % 64);
    }

    fn add(mut self, other: Self) -> Self {
        other
            .counts
            .into_iter()
            .for_each(|(len, count)| *self.counts.entry(len).or_default() += count);
        self.seen.resize(self.seen.len().max(other.seen.len()), 0);
        self.seen.iter_mut().zip(other.seen).for_each(|(all, more)| *all |= more);
        self
    }
}

impl Census {
    pub fn take(texts: &dyn Texts, rows: u32) -> Result<Self> {
        let mut lens = column::zeroed(rows as usize)?;
        let shares = lens.par_chunks_mut(SHARE).enumerate();
        let Tally { counts, seen } = shares
            .map(|(share, lens)| Tally::of(texts, share * SHARE, lens))
            .reduce(Tally::default, Tally::add);
        if counts.last_key_value().is_some_and(|(&len, _)| len > MOST_CHARS)
            && let Some(row) = lens.iter().position(|&len| len > MOST_CHARS)
        {
            let problem = format!("{} characters, and a string may have {MOST_CHARS}", lens[row]);
            return Err(Error::in_row(row, problem));
        }
        let is_seen = |&scalar: &u32| seen[scalar as usize / 64] >> (scalar % 64) & 1 != 0;
        let chars = (0..64 * seen.len() as u32).filter(is_seen).collect();
        Ok(Self { lens, histogram: counts.into_iter().collect(), chars })
    }
}
