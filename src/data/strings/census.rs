//! What one pass over some strings tells: their lengths, and the characters that occur.

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::{Error, Result};
use crate::data::sizes::Sizes;

/// The longest string. One pair of such strings can take half a minute.
const MOST_CHARS: u32 = 1 << 20;
const SHARE: usize = 1 << 13;

pub trait Texts: Send + Sync {
    fn get(&self, row: usize) -> &str;
}

pub struct Census {
    /// The length of each string, in characters.
    pub lens: Sizes,
    /// The scalar values that occur, in order.
    pub chars: Vec<u32>,
}

/// A bit for each scalar value.
#[derive(Default)]
struct CharSet(Vec<u64>);

impl CharSet {
    /// Collects the characters of the rows from `first` on, and writes their lengths to `lens`.
    fn of(texts: &dyn Texts, first: usize, lens: &mut [u32]) -> Self {
        let (mut seen, mut bytes) = (Self::default(), [false; 256]);
        for (row, len) in (first..).zip(lens) {
            let (text, mut any) = (texts.get(row), 0);
            for byte in text.bytes() {
                bytes[usize::from(byte)] = true;
                any |= byte;
            }
            let chars = if any < 128 {
                text.len()
            } else {
                text.chars().map(|it| seen.insert(it as usize)).count()
            };
            *len = chars.min(u32::MAX as usize) as u32;
        }
        (0..128).filter(|&byte| bytes[byte]).for_each(|byte| seen.insert(byte));
        seen
    }

    fn insert(&mut self, scalar: usize) {
        self.0.resize(self.0.len().max(scalar / 64 + 1), 0);
        self.0[scalar / 64] |= 1 << (scalar % 64);
    }

    fn union(mut self, other: Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(other.0).for_each(|(all, more)| *all |= more);
        self
    }
}

impl Census {
    pub fn take(texts: &dyn Texts, rows: u32) -> Result<Self> {
        let mut lens = column::zeroed(rows as usize)?;
        let shares = lens.par_chunks_mut(SHARE).enumerate();
        let CharSet(seen) = shares
            .map(|(share, lens)| CharSet::of(texts, share * SHARE, lens))
            .reduce(CharSet::default, CharSet::union);
        let lens = Sizes::new(lens);
        if lens.largest() > MOST_CHARS
            && let Some(id) = (0..rows).find(|&id| lens.of(id) > MOST_CHARS)
        {
            let problem = format!("{} characters, and a string may have {MOST_CHARS}", lens.of(id));
            return Err(Error::in_row(id as usize, problem));
        }
        let is_seen = |&scalar: &u32| seen[scalar as usize / 64] >> (scalar % 64) & 1 != 0;
        Ok(Self { lens, chars: (0..64 * seen.len() as u32).filter(is_seen).collect() })
    }
}
