//! Replaces tokens by their ranks on the right side, rarest first, and sorts each set.
//!
//! Ranks start at 1. A token that the right side lacks gets 0, so only there may a set repeat one.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::items::Sets;
use super::vocabulary::Vocabulary;
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sampling::scramble;
use crate::data::sizes::Sizes;

/// Tokens that one thread takes at a time.
const SHARE: usize = 1 << 15;
/// Up to here, the counters of every thread together are cheap whatever the input's size.
const FEW_TOKENS: usize = 1 << 12;

/// Sets of up to so many tokens are sorted by counting.
const MOST_COUNTED: usize = 160;

/// Gives the tokens that occur small numbers, in memory that follows their count.
enum Numbering {
    /// The tokens are small already, and lie below this.
    Direct(usize),
    /// Each token is scrambled and sorted, and `starts` tells where those with the same leading bits start.
    Sorted { scrambled: Vec<u32>, starts: Vec<u32>, shift: u32 },
}

impl Numbering {
    fn of(tokens: &[u32]) -> Result<Self> {
        let greatest = tokens
            .par_chunks(SHARE)
            .filter_map(|some| some.iter().copied().max())
            .max()
            .unwrap_or(0);
        if (greatest as usize) < tokens.len().max(FEW_TOKENS) {
            return Ok(Self::Direct(greatest as usize + 1));
        }
        let distinct = |some: &[u32]| {
            let mut scrambled = column::collect(some.iter().copied().map(scramble))?;
            scrambled.sort_unstable();
            scrambled.dedup();
            scrambled.shrink_to_fit();
            Ok(scrambled)
        };
        let shares = tokens.par_chunks(16 * SHARE).map(distinct).collect::<Result<Vec<_>>>()?;
        let mut scrambled = column::with_room(shares.iter().map(Vec::len).sum())?;
        shares.into_iter().for_each(|share| scrambled.extend(share));
        scrambled.par_sort_unstable();
        scrambled.dedup();
        scrambled.shrink_to_fit();
        let shift = 32 - scrambled.len().max(2).ilog2();
        let mut starts = column::zeroed((1 << (32 - shift)) + 1)?;
        scrambled.iter().for_each(|&token| starts[(token >> shift) as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Ok(Self::Sorted { scrambled, starts, shift })
    }

    fn len(&self) -> usize {
        match self {
            Self::Direct(len) => *len,
            Self::Sorted { scrambled, .. } => scrambled.len(),
        }
    }

    #[inline(always)]
    fn number(&self, token: u32) -> Option<usize> {
        match self {
            Self::Direct(len) => Some(token as usize).filter(|number| number < len),
            Self::Sorted { scrambled, starts, shift } => {
                let token = scramble(token);
                let [start, end] =
                    [0, 1].map(|next| starts[(token >> shift) as usize + next] as usize);
                scrambled[start..end].binary_search(&token).ok().map(|at| start + at)
            }
        }
    }
}

pub struct Ranks {
    numbering: Numbering,
    /// The rank of each number.
    ranks: Vec<u32>,
    /// The greatest rank.
    last: u32,
    vocabulary: Option<Arc<Vocabulary>>,
}

impl Ranks {
    pub fn of(sets: &Sets) -> Result<Self> {
        let (tokens, numbering) = (sets.tokens(), Numbering::of(sets.tokens())?);
        // Each thread's counters cost as much as so many tokens.
        let share =
            tokens.len().div_ceil(rayon::current_num_threads()).max(SHARE).max(2 * numbering.len());
        let count = |some: &[u32]| {
            let mut counts = column::filled(0u32, numbering.len())?;
            for number in some.iter().filter_map(|&token| numbering.number(token)) {
                counts[number] = counts[number].saturating_add(1);
            }
            Ok(counts)
        };
        let counts = tokens.par_chunks(share).map(count).collect::<Result<Vec<_>>>()?;
        let total = |number: usize| {
            counts.iter().fold(0u32, |sum, counts| sum.saturating_add(counts[number]))
        };
        let key = |number| u64::from(total(number)) << 32 | number as u64;
        let mut order = column::generate(numbering.len(), key)?;
        order.retain(|key| key >> 32 > 0);
        if order.len() >= 1 << 31 {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                "the right side has 2^31 different tokens or more",
            ));
        }
        order.par_sort_unstable();
        let mut ranks = column::zeroed(numbering.len())?;
        order.iter().zip(1..).for_each(|(&key, rank)| ranks[key as u32 as usize] = rank);
        Ok(Self {
            numbering,
            ranks,
            last: order.len() as u32,
            vocabulary: sets.vocabulary().cloned(),
        })
    }

    #[inline(always)]
    fn rank(&self, token: u32) -> u32 {
        self.numbering.number(token).map_or(0, |number| self.ranks[number])
    }

    pub fn apply(&self, sets: &Sets) -> Result<RankedSets> {
        match (sets.vocabulary(), &self.vocabulary) {
            (Some(own), Some(right)) if !Arc::ptr_eq(own, right) => {
                let rank = |token| right.get(token).map_or(0, |token| self.rank(token));
                let ranks = column::collect(own.tokens().map(rank))?;
                RankedSets::new(sets, self.last, |token| ranks[token as usize])
            }
            (Some(_), None) | (None, Some(_)) if self.last > 0 && !sets.tokens().is_empty() => {
                Err(Error::new(
                    ErrorKind::InvalidInput,
                    "the tokens of one side are integers, and those of the other strings",
                ))
            }
            _ if matches!(self.numbering, Numbering::Direct(_)) => {
                RankedSets::new(sets, self.last, |token| {
                    self.ranks.get(token as usize).copied().unwrap_or(0)
                })
            }
            _ => RankedSets::new(sets, self.last, |token| self.rank(token)),
        }
    }
}

pub struct RankedSets {
    /// Each set starts where it did, and repeats may have left room after it.
    ranks: Vec<u32>,
    starts: Vec<u64>,
    pub sizes: Sizes,
    /// The greatest rank that a token of the right side has.
    pub last_rank: u32,
}

impl RankedSets {
    fn new(sets: &Sets, last_rank: u32, rank_of: impl Fn(u32) -> u32 + Sync) -> Result<Self> {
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
        Ok(Self { ranks, starts, sizes: Sizes::new(sizes), last_rank })
    }

    /// The mean number of tokens that a set was given, repeats included.
    pub fn mean_size(&self) -> u32 {
        (self.ranks.len() / (self.starts.len() - 1).max(1)) as u32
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
