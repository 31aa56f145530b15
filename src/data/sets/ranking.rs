//! Replaces tokens by their ranks on the right side, and sorts each set.
//!
//! A token that the right side lacks has the rank 0, so only there may a set repeat one.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::items::Sets;
use crate::base::column;
use crate::base::error::Result;
use crate::data::sizes::Sizes;

/// Tokens that one thread takes at a time.
const SHARE: usize = 1 << 15;
/// Sets of up to so many tokens are sorted by counting.
const MOST_COUNTED: usize = 160;

pub struct RankedSets {
    /// Each set starts where it did, and repeats may have left room after it.
    ranks: Vec<u32>,
    starts: Vec<u64>,
    pub sizes: Sizes,
    /// The ranks up to this one are *lacking*: no set that these may be paired with has them.
    pub last_lacking: u32,
}

impl RankedSets {
    pub(super) fn new(sets: &Sets, rank_of: impl Fn(u32) -> u32 + Sync) -> Result<Self> {
        let (tokens, offsets) = (sets.tokens(), sets.offsets());
        let starts = column::generate(offsets.len(), |row| offsets[row] - offsets[0])?;
        let (mut ranks, mut sizes) = (column::zeroed(tokens.len())?, column::zeroed(sets.len())?);
        let step = (SHARE * sets.len() / tokens.len().max(1)).clamp(1, SHARE / 16);
        let span =
            |first: usize| starts[first] as usize..starts[sets.len().min(first + step)] as usize;
        let rooms =
            column::cut(&mut ranks, (0..sets.len()).step_by(step).map(|first| span(first).len()));
        let of_share = |(share, (room, sizes)): (usize, (&mut [u32], &mut [u32]))| {
            let (first, mut sorter, level) = (share * step, Sorter::default(), Level::new());
            for (row, size) in (first..).zip(sizes.iter_mut()) {
                let own = &tokens[starts[row] as usize..starts[row + 1] as usize];
                let room = &mut room[(starts[row] - starts[first]) as usize..][..own.len()];
                sorter.reserve(own.len())?;
                *size = dispatch!(level, simd => sorter.rank(simd, own, &rank_of, room)) as u32;
            }
            Ok(())
        };
        rooms.into_par_iter().zip(sizes.par_chunks_mut(step)).enumerate().try_for_each(of_share)?;
        Ok(Self { ranks, starts, sizes: Sizes::new(sizes), last_lacking: 0 })
    }

    /// The mean number of tokens that a set was given, repeats included.
    pub fn mean_size(&self) -> u32 {
        (self.ranks.len() / (self.starts.len() - 1).max(1)) as u32
    }

    /// How many of a set's tokens are lacking. They come first.
    #[inline]
    pub fn lacking(&self, id: u32) -> u32 {
        match self.get(id) {
            [first, ..] if *first > self.last_lacking => 0,
            ranks => ranks.partition_point(|&rank| rank <= self.last_lacking) as u32,
        }
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u32] {
        &self.ranks[self.starts[id as usize] as usize..][..self.sizes.of(id) as usize]
    }
}

#[derive(Default)]
struct Sorter {
    keys: Vec<u32>,
    lacking: Vec<u32>,
}

impl Sorter {
    /// Empties the scratch, and makes room in it for a set of `len` tokens.
    fn reserve(&mut self, len: usize) -> Result<()> {
        self.keys.clear();
        self.lacking.clear();
        column::grow(&mut self.keys, len)?;
        column::grow(&mut self.lacking, len)
    }

    /// Writes a set to zeroed `ranks`, and returns its size.
    #[inline(always)]
    fn rank<S: Simd>(
        &mut self,
        simd: S,
        tokens: &[u32],
        rank_of: impl Fn(u32) -> u32,
        ranks: &mut [u32],
    ) -> usize {
        self.keys.extend(tokens.iter().map(|&token| rank_of(token)));
        let lacks_some = self.keys.iter().fold(false, |any, &rank| any | (rank == 0));
        if tokens.len() <= MOST_COUNTED {
            // A rank's place is the number of smaller ones. That has no branch to mispredict, and
            // leaves a zero for each repeat.
            let lanes = S::u32s::LEN;
            self.keys.resize(tokens.len().next_multiple_of(lanes), 0);
            for (first, keys) in (0..).step_by(lanes).zip(self.keys.chunks_exact(lanes)) {
                let (keys, mut places) = (S::u32s::from_slice(simd, keys), S::u32s::splat(simd, 0));
                for &other in &self.keys[..tokens.len()] {
                    // Ranks lie below 2³¹, so this is the sign of their difference.
                    places += (S::u32s::splat(simd, other) - keys) >> 31;
                }
                for (&at, &key) in places.as_slice().iter().zip(&self.keys[first..tokens.len()]) {
                    ranks[at as usize] = key;
                }
            }
        } else {
            ranks.copy_from_slice(&self.keys);
            ranks.sort_unstable();
        }
        if lacks_some {
            self.lacking.extend(tokens.iter().filter(|&&token| rank_of(token) == 0));
            self.lacking.sort_unstable();
            self.lacking.dedup();
        }
        let (mut size, mut last) = (self.lacking.len(), 0);
        for at in self.lacking.len()..ranks.len() {
            let rank = ranks[at];
            ranks[size] = rank;
            size += usize::from(rank > last);
            last = last.max(rank);
        }
        size
    }
}
