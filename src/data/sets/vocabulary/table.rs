//! The hash table from tokens to their numbers. It is cut into shards, which threads fill apart.

use std::hash::BuildHasher;

use bytemuck::Zeroable;
use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::arena::Arena;
use crate::base::column::{self, prefetch};
use crate::base::error::Result;
use crate::base::grouping::group_each;
use crate::base::stored::damaged;

/// A slot is asked for this many insertions early.
pub const AHEAD: usize = 16;
/// So many lookups take each step together, so that their cache misses overlap.
const BATCH: usize = 64;
/// A table of up to so many tokens stays in the cache.
const MOST_CACHED: usize = 1 << 14;
const LEAST_TOKENS_A_SHARD: usize = 1 << 15;
const MOST_SHARDS: usize = 256;
/// The tokens of an arena that are sorted into shards at a time.
const CHUNK: usize = 1 << 21;

#[derive(Clone, Copy, Default)]
pub struct Hash {
    pub shard: u32,
    /// This picks the slot, and is kept there to spare most comparisons.
    pub tag: u32,
}

/// A token in a shard.
#[derive(Clone, Copy, Zeroable)]
pub struct Entry {
    pub tag: u32,
    pub number: u32,
}

impl Entry {
    const FREE: Self = Self { tag: 0, number: u32::MAX };

    #[inline(always)]
    fn is_free(self) -> bool {
        self.number == Self::FREE.number
    }
}

/// An open-addressed table that is at most two thirds full.
#[derive(Default)]
pub struct Shard {
    slots: Vec<Entry>,
    len: usize,
}

/// The outcome of an insertion.
pub enum Claim {
    Added { slot: usize },
    Known { number: u32 },
}

impl Shard {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The number of tokens that it has room for.
    pub fn capacity(&self) -> usize {
        self.slots.len() / 3 * 2
    }

    /// Empties it, and makes room for `capacity` tokens.
    pub fn reset(&mut self, capacity: usize) -> Result<()> {
        let slots = (capacity / 2 + 1) * 3;
        self.slots.clear();
        self.len = 0;
        column::reserve(&mut self.slots, slots)?;
        self.slots.resize(slots, Entry::FREE);
        Ok(())
    }

    /// Slots are nearly in the order of their tags, so this reads and writes in order.
    pub fn grow(&mut self, capacity: usize) -> Result<()> {
        let mut grown = Self::default();
        grown.reset(capacity)?;
        for &entry in self.slots.iter().filter(|entry| !entry.is_free()) {
            grown.claim(entry, |_| false);
        }
        *self = grown;
        Ok(())
    }

    #[inline(always)]
    fn home(&self, tag: u32) -> usize {
        ((u128::from(tag) * self.slots.len() as u128) >> 32) as usize
    }

    /// The slot with this tag whose number `is_wanted`, or else the free one where that belongs.
    #[inline(always)]
    fn slot_of(&self, tag: u32, is_wanted: impl Fn(u32) -> bool) -> usize {
        let mut at = self.home(tag);
        loop {
            let entry = self.slots[at];
            if entry.is_free() || (entry.tag == tag && is_wanted(entry.number)) {
                return at;
            }
            at = if at + 1 < self.slots.len() { at + 1 } else { 0 };
        }
    }

    #[inline(always)]
    fn find(&self, tag: u32, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let entry = self.slots[self.slot_of(tag, is_wanted)];
        (!entry.is_free()).then_some(entry.number)
    }

    /// Adds `entry`, unless the token of some number `is_same`. There must be room for it.
    #[inline(always)]
    pub fn claim(&mut self, entry: Entry, is_same: impl Fn(u32) -> bool) -> Claim {
        let slot = self.slot_of(entry.tag, is_same);
        if !self.slots[slot].is_free() {
            return Claim::Known { number: self.slots[slot].number };
        }
        self.slots[slot] = entry;
        self.len += 1;
        Claim::Added { slot }
    }

    #[inline(always)]
    pub fn renumber(&mut self, slot: usize, number: u32) {
        self.slots[slot].number = number;
    }

    #[inline(always)]
    pub fn prefetch(&self, tag: u32) {
        prefetch(self.slots.as_ptr().wrapping_add(self.home(tag)));
    }
}

pub struct Table {
    /// Their number is a power of two.
    pub shards: Vec<Shard>,
    hasher: RandomState,
}

impl Table {
    /// An empty one, with shards enough for the threads to add up to so many tokens.
    pub fn new(most_tokens: usize) -> Result<Self> {
        let useful = (most_tokens / LEAST_TOKENS_A_SHARD).min(4 * rayon::current_num_threads());
        let mut shards = Vec::new();
        shards.resize_with(useful.next_power_of_two().min(MOST_SHARDS), Shard::default);
        shards.iter_mut().try_for_each(|shard| shard.reset(0))?;
        Ok(Self { shards, hasher: RandomState::default() })
    }

    /// The table of an arena's tokens. Only a damaged file can hold one twice.
    pub fn of(arena: &Arena) -> Result<Self> {
        let mut table = Self::new(arena.len())?;
        let (shards, even_share) = (table.shards.len(), arena.len() / table.shards.len());
        for first in (0..arena.len()).step_by(CHUNK) {
            let (mut entries, lens) = group_each(CHUNK.min(arena.len() - first), shards, |at| {
                let number = (first + at) as u32;
                let Hash { shard, tag } = table.hash(arena.get(number));
                (shard as usize, Entry { tag, number })
            })?;
            let add = |(shard, entries): (&mut Shard, &mut [Entry])| {
                let needed = shard.len() + entries.len();
                if needed > shard.capacity() {
                    shard.grow(needed.max(even_share) / 8 * 9 + 8)?;
                }
                for (at, &entry) in entries.iter().enumerate() {
                    entries.get(at + AHEAD).inspect(|later| shard.prefetch(later.tag));
                    let is_same = |number| arena.get(number) == arena.get(entry.number);
                    if let Claim::Known { .. } = shard.claim(entry, is_same) {
                        return Err(damaged("its vocabulary holds a token twice"));
                    }
                }
                Ok(())
            };
            table.shards.par_iter_mut().zip(column::cut(&mut entries, lens)).try_for_each(add)?;
        }
        Ok(table)
    }

    #[inline(always)]
    fn hash(&self, token: &[u8]) -> Hash {
        let hash = self.hasher.hash_one(token);
        Hash { shard: (hash >> 32) as u32 & (self.shards.len() as u32 - 1), tag: hash as u32 }
    }

    #[inline(always)]
    fn find(&self, arena: &Arena, token: &[u8], hash: Hash) -> Option<u32> {
        self.shards[hash.shard as usize].find(hash.tag, |number| arena.get(number) == token)
    }

    /// Gives `found` the hash of each token in turn, and its number if it has one.
    #[inline(always)]
    pub fn find_each(
        &self,
        arena: &Arena,
        tokens: &[&[u8]],
        mut found: impl FnMut(Hash, Option<u32>),
    ) {
        if arena.len() <= MOST_CACHED {
            for token in tokens {
                let hash = self.hash(token);
                found(hash, self.find(arena, token, hash));
            }
            return;
        }
        let (mut hashes, mut guesses) = ([Hash::default(); BATCH], [None; BATCH]);
        for tokens in tokens.chunks(BATCH) {
            let (hashes, guesses) = (&mut hashes[..tokens.len()], &mut guesses[..tokens.len()]);
            for (hash, token) in hashes.iter_mut().zip(tokens) {
                *hash = self.hash(token);
                self.shards[hash.shard as usize].prefetch(hash.tag);
            }
            for (guess, hash) in guesses.iter_mut().zip(&*hashes) {
                *guess = self.shards[hash.shard as usize].find(hash.tag, |_| true);
                guess.inspect(|&number| arena.prefetch_span(number));
            }
            guesses.iter().flatten().for_each(|&number| arena.prefetch_text(number));
            for ((&token, &hash), &guess) in tokens.iter().zip(&*hashes).zip(&*guesses) {
                let is_wrong = guess.is_some_and(|number| arena.get(number) != token);
                found(hash, if is_wrong { self.find(arena, token, hash) } else { guess });
            }
        }
    }
}
