//! Replaces tokens by their ranks on the right side, and sorts each set.
//!
//! A token that is in no set that its own may be paired with is *lacking*. Such tokens are only
//! counted, which saves the most where the vocabulary takes the most.

use std::ops::Range;
use std::sync::Mutex;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::items::Sets;
use crate::base::column;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::data::sizes::Sizes;

/// Tokens that one thread takes at a time.
const SHARE: usize = 1 << 15;
/// Sets of up to so many tokens are sorted by counting.
const MOST_COUNTED: usize = 160;
/// A set is sorted through a bit for each rank if that takes no more words than counting takes steps
/// of so many tokens.
const TOKENS_A_STEP: usize = 16;

pub struct RankedSets {
    /// For each set, the number of its lacking tokens and then the ranks of the others. Threads
    /// claim room as they finish, so the sets are in no set order.
    words: Vec<u32>,
    starts: Vec<u64>,
    pub sizes: Sizes,
    /// The ranks up to this one are lacking. The tokens that the right side lacks all have the rank
    /// 0, and each of the others occurs once.
    pub last_lacking: u32,
    /// The number of tokens that are not lacking, in all sets.
    pub shareable: u64,
}

impl RankedSets {
    /// The `shareable` ranks are those that are not lacking.
    pub(super) fn new(
        sets: &Sets,
        shareable: Range<u32>,
        rank_of: impl Fn(u32) -> u32 + Sync,
    ) -> Result<Self> {
        let (tokens, offsets) = (sets.tokens(), sets.offsets());
        let last_lacking = shareable.start - 1;
        let most_words = sets.len() + tokens.len() - last_lacking as usize;
        let mut words = column::zeroed(most_words)?;
        let (mut starts, mut sizes) = (column::zeroed(sets.len())?, column::zeroed(sets.len())?);
        let step = (SHARE * sets.len() / tokens.len().max(1)).clamp(1, SHARE / 16);
        let unclaimed = Mutex::new(&mut words[..]);
        let of_share =
            |sorter: &mut Sorter, (share, (starts, sizes)): (usize, (&mut [u64], &mut [u32]))| {
                let level = Level::new();
                sorter.words.clear();
                for ((row, start), size) in (share * step..).zip(&mut *starts).zip(sizes) {
                    let [first, end] =
                        [row, row + 1].map(|row| (offsets[row] - offsets[0]) as usize);
                    let own = &tokens[first..end];
                    sorter.reserve(own.len(), &shareable)?;
                    *start = sorter.words.len() as u64;
                    *size = dispatch!(level, simd => sorter.add(simd, own, &shareable, &rank_of));
                }
                let (first, room) = {
                    let mut unclaimed = lock(&unclaimed);
                    (most_words - unclaimed.len(), unclaimed.split_off_mut(..sorter.words.len()))
                };
                room.expect("each token has room").copy_from_slice(&sorter.words);
                starts.iter_mut().for_each(|start| *start += first as u64);
                Result::Ok(())
            };
        let shares = starts.par_chunks_mut(step).zip(sizes.par_chunks_mut(step));
        shares.enumerate().try_for_each_init(Sorter::default, of_share)?;
        let shareable = (most_words - lock(&unclaimed).len() - sets.len()) as u64;
        Ok(Self { words, starts, sizes: Sizes::new(sizes), last_lacking, shareable })
    }

    /// The mean number of a set's tokens that are not lacking.
    pub fn mean_shareable(&self) -> u32 {
        (self.shareable / self.starts.len().max(1) as u64) as u32
    }

    /// How many of a set's tokens are lacking. In a prefix, they come first.
    #[inline]
    pub fn lacking(&self, id: u32) -> u32 {
        self.words[self.starts[id as usize] as usize]
    }

    /// Words that are equal for two sets only if no third set can tell them apart.
    #[inline]
    pub fn content(&self, id: u32) -> &[u32] {
        let from = &self.words[self.starts[id as usize] as usize..];
        &from[..=(self.sizes.of(id) - from[0]) as usize]
    }

    /// The ranks of the tokens that are not lacking, in order.
    #[inline]
    pub fn get(&self, id: u32) -> &[u32] {
        &self.content(id)[1..]
    }
}

#[derive(Default)]
struct Sorter {
    keys: Vec<u32>,
    unknown: Vec<u32>,
    /// Some finished sets, as [`RankedSets`] holds them.
    words: Vec<u32>,
    /// A bit for each rank, all clear between two sets; and the set bits before each word.
    marks: Vec<u64>,
    marked_before: Vec<u32>,
}

impl Sorter {
    /// The words of marks that sort a set of `len`, if they are the quickest way.
    fn mark_words(len: usize, shareable: &Range<u32>) -> Option<usize> {
        Some(shareable.len().div_ceil(64))
            .filter(|&words| words <= len * len.min(MOST_COUNTED) / TOKENS_A_STEP)
    }

    /// Makes room for another set of `len` tokens.
    fn reserve(&mut self, len: usize, shareable: &Range<u32>) -> Result<()> {
        if let Some(words) = Self::mark_words(len, shareable).filter(|&it| it > self.marks.len()) {
            (self.marks, self.marked_before) =
                (column::filled(0, words)?, column::filled(0, words)?);
        }
        self.keys.clear();
        self.unknown.clear();
        column::grow(&mut self.keys, len)?;
        column::grow(&mut self.unknown, len)?;
        column::grow(&mut self.words, 1 + len)
    }

    /// Takes the lacking tokens out of the keys, and returns how many different ones there were.
    fn drop_lacking(&mut self, tokens: &[u32], last_lacking: u32) -> usize {
        let (mut kept, mut unique) = (0, 0);
        for (at, &token) in tokens.iter().enumerate() {
            let rank = self.keys[at];
            if rank == 0 {
                self.unknown.push(token);
            }
            self.keys[kept] = rank;
            kept += usize::from(rank > last_lacking);
            unique += usize::from((1..=last_lacking).contains(&rank));
        }
        self.keys.truncate(kept);
        self.unknown.sort_unstable();
        self.unknown.dedup();
        unique + self.unknown.len()
    }

    /// Adds a set to the words, and returns its size.
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        tokens: &[u32],
        shareable: &Range<u32>,
        rank_of: impl Fn(u32) -> u32,
    ) -> u32 {
        let last_lacking = shareable.start - 1;
        self.keys.extend(tokens.iter().map(|&token| rank_of(token)));
        let lacks_some = self.keys.iter().fold(false, |any, &rank| any | (rank <= last_lacking));
        let lacking = if lacks_some { self.drop_lacking(tokens, last_lacking) } else { 0 };
        self.words.push(lacking as u32);
        let (start, len) = (self.words.len(), self.keys.len());
        self.words.resize(start + len, 0);
        let kept = match Self::mark_words(len, shareable) {
            Some(_) => self.sort_by_marks(start, shareable.start),
            None => self.sort_by_comparing(simd, start),
        };
        self.words.truncate(start + kept);
        (lacking + kept) as u32
    }

    /// Writes the different keys in order to the words from `start` on, and returns their number. A
    /// key's place is the number of marks before its own.
    #[inline(always)]
    fn sort_by_marks(&mut self, start: usize, first_rank: u32) -> usize {
        let (marks, ranks) = (&mut self.marks[..], &mut self.words[start..]);
        let (marked_before, mut marked) = (&mut self.marked_before[..marks.len()], 0);
        let mark_of = |key: u32| ((key - first_rank) as usize / 64, 1 << ((key - first_rank) % 64));
        self.keys.iter().map(|&key| mark_of(key)).for_each(|(word, bit)| marks[word] |= bit);
        for (before, word) in marked_before.iter_mut().zip(&*marks) {
            (*before, marked) = (marked, marked + word.count_ones());
        }
        for &key in &self.keys {
            let (word, bit) = mark_of(key);
            ranks[(marked_before[word] + (marks[word] & (bit - 1)).count_ones()) as usize] = key;
        }
        marks.fill(0);
        marked as usize
    }

    /// As [`sort_by_marks`](Self::sort_by_marks), into zeroed words.
    #[inline(always)]
    fn sort_by_comparing<S: Simd>(&mut self, simd: S, start: usize) -> usize {
        let (ranks, len) = (&mut self.words[start..], self.keys.len());
        if len <= MOST_COUNTED {
            // A rank's place is the number of smaller ones. That has no branch to mispredict, and
            // leaves a zero for each repeat.
            let lanes = S::u32s::LEN;
            self.keys.resize(len.next_multiple_of(lanes), 0);
            for (first, keys) in (0..).step_by(lanes).zip(self.keys.chunks_exact(lanes)) {
                let (keys, mut places) = (S::u32s::from_slice(simd, keys), S::u32s::splat(simd, 0));
                for &other in &self.keys[..len] {
                    // Ranks lie below 2³¹, so this is the sign of their difference.
                    places += (S::u32s::splat(simd, other) - keys) >> 31;
                }
                for (&at, &key) in places.as_slice().iter().zip(&self.keys[first..len]) {
                    ranks[at as usize] = key;
                }
            }
        } else {
            ranks.copy_from_slice(&self.keys);
            ranks.sort_unstable();
        }
        let (mut kept, mut last) = (0, 0);
        for at in 0..len {
            let rank = ranks[at];
            ranks[kept] = rank;
            kept += usize::from(rank > last);
            last = last.max(rank);
        }
        kept
    }
}
