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

/// A token's tag and number.
#[derive(Clone, Copy, Zeroable)]
pub struct Entry {
    pub tag: u32,
    pub number: u32,
}

#[derive(Clone, Copy, Default, Zeroable)]
pub struct Slot {
    tag: u32,
    /// The token's number plus 1, or 0 in a free slot.
    successor: u32,
}

impl Slot {
    #[inline(always)]
    fn number(self) -> Option<u32> {
        self.successor.checked_sub(1)
    }
}

/// The slots for so many tokens, which fill at most two thirds of them.
fn slots_for(capacity: usize) -> usize {
    (capacity / 2 + 1) * 3
}

#[inline(always)]
fn home(slots: &[Slot], tag: u32) -> usize {
    ((u128::from(tag) * slots.len() as u128) >> 32) as usize
}

/// The slot with this tag whose number `is_wanted`, or else the free one where that belongs.
#[inline(always)]
fn probe(slots: &[Slot], tag: u32, is_wanted: impl Fn(u32) -> bool) -> usize {
    let mut at = home(slots, tag);
    while slots[at].number().is_some_and(|number| slots[at].tag != tag || !is_wanted(number)) {
        at = if at + 1 < slots.len() { at + 1 } else { 0 };
    }
    at
}

#[inline(always)]
fn prefetch_home(slots: &[Slot], tag: u32) {
    prefetch(slots.as_ptr().wrapping_add(home(slots, tag)));
}

/// An open-addressed table, while one thread adds to it.
pub struct Shard<'s> {
    slots: &'s mut [Slot],
    len: usize,
}

/// The outcome of an insertion.
pub enum Claim {
    Added { slot: usize },
    Known { number: u32 },
}

impl<'s> Shard<'s> {
    /// An empty one in `scratch`, with room for `capacity` tokens.
    pub fn in_scratch(scratch: &'s mut Vec<Slot>, capacity: usize) -> Result<Self> {
        scratch.clear();
        column::grow(scratch, slots_for(capacity))?;
        scratch.resize(slots_for(capacity), Slot::default());
        Ok(Self { slots: scratch, len: 0 })
    }

    /// Adds an entry, unless the token of some number `is_same`. There must be room for it.
    #[inline(always)]
    pub fn claim(&mut self, Entry { tag, number }: Entry, is_same: impl Fn(u32) -> bool) -> Claim {
        let slot = probe(self.slots, tag, is_same);
        if let Some(number) = self.slots[slot].number() {
            return Claim::Known { number };
        }
        self.slots[slot] = Slot { tag, successor: number + 1 };
        self.len += 1;
        Claim::Added { slot }
    }

    #[inline(always)]
    pub fn renumber(&mut self, slot: usize, number: u32) {
        self.slots[slot].successor = number + 1;
    }

    #[inline(always)]
    pub fn prefetch(&self, tag: u32) {
        prefetch_home(self.slots, tag);
    }
}

pub struct Table {
    /// The shards lie end to end, because only a large allocation is sure to get huge pages.
    slots: Vec<Slot>,
    slots_a_shard: usize,
    /// The tokens in each shard. The number of shards is a power of two.
    lens: Vec<usize>,
    hasher: RandomState,
}

impl Table {
    /// An empty one, with shards enough for the threads to add up to so many tokens.
    pub fn new(most_tokens: usize) -> Self {
        let useful = (most_tokens / LEAST_TOKENS_A_SHARD).min(4 * rayon::current_num_threads());
        let (shards, slots_a_shard) = (useful.next_power_of_two().min(MOST_SHARDS), slots_for(0));
        let slots = vec![Slot::default(); shards * slots_a_shard];
        Self { slots, slots_a_shard, lens: vec![0; shards], hasher: RandomState::default() }
    }

    /// The table of an arena's tokens. Only a damaged file can hold one twice.
    pub fn of(arena: &Arena) -> Result<Self> {
        let mut table = Self::new(arena.len());
        let (shards, even_share) = (table.shards(), arena.len() / table.shards());
        for first in (0..arena.len()).step_by(CHUNK) {
            let (mut entries, lens) = group_each(CHUNK.min(arena.len() - first), shards, |at| {
                let number = (first + at) as u32;
                let Hash { shard, tag } = table.hash(arena.get(number));
                (shard as usize, Entry { tag, number })
            })?;
            table.make_room(&lens, |len, more| (len + more).max(even_share + even_share / 16))?;
            table.edit_shards(&mut column::cut(&mut entries, lens), |_, shard, entries| {
                for (at, &entry) in entries.iter().enumerate() {
                    entries.get(at + AHEAD).inspect(|later| shard.prefetch(later.tag));
                    let is_same = |number| arena.get(number) == arena.get(entry.number);
                    if let Claim::Known { .. } = shard.claim(entry, is_same) {
                        return Err(damaged("its vocabulary holds a token twice"));
                    }
                }
                Ok(())
            })?;
        }
        Ok(table)
    }

    pub fn shards(&self) -> usize {
        self.lens.len()
    }

    /// Grows, unless each shard has room for its `incoming` tokens. `capacity` gets the tokens that
    /// the fullest shard has and those that it is to get, and returns at least their sum.
    pub fn make_room(
        &mut self,
        incoming: &[usize],
        capacity: impl Fn(usize, usize) -> usize,
    ) -> Result<()> {
        let fullest = self.lens.iter().zip(incoming).max_by_key(|&(len, more)| len + more);
        let (&len, &more) = fullest.expect("a table has a shard");
        if slots_for(len + more) <= self.slots_a_shard {
            return Ok(());
        }
        let slots_a_shard = slots_for(capacity(len, more));
        let mut slots: Vec<Slot> = column::zeroed(self.shards() * slots_a_shard)?;
        // Slots are nearly in the order of their tags, so this reads and writes in order.
        let shards =
            slots.par_chunks_mut(slots_a_shard).zip(self.slots.par_chunks(self.slots_a_shard));
        shards.for_each(|(grown, former)| {
            for &slot in former.iter().filter(|slot| slot.number().is_some()) {
                grown[probe(grown, slot.tag, |_| false)] = slot;
            }
        });
        (self.slots, self.slots_a_shard) = (slots, slots_a_shard);
        Ok(())
    }

    /// Gives `edit` each shard, after its number and before its own of `states`, on all cores.
    pub fn edit_shards<T: Send>(
        &mut self,
        states: &mut [T],
        edit: impl Fn(usize, &mut Shard, &mut T) -> Result<()> + Sync,
    ) -> Result<()> {
        let shards = (self.slots.par_chunks_mut(self.slots_a_shard), &mut self.lens[..], states);
        shards.into_par_iter().enumerate().try_for_each(|(at, (slots, len, state))| {
            let mut shard = Shard { slots, len: *len };
            edit(at, &mut shard, state).map(|()| *len = shard.len)
        })
    }

    #[inline(always)]
    fn slots_of(&self, hash: Hash) -> &[Slot] {
        &self.slots[hash.shard as usize * self.slots_a_shard..][..self.slots_a_shard]
    }

    #[inline(always)]
    fn number_of(&self, hash: Hash, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let slots = self.slots_of(hash);
        slots[probe(slots, hash.tag, is_wanted)].number()
    }

    #[inline(always)]
    fn hash(&self, token: &[u8]) -> Hash {
        let hash = self.hasher.hash_one(token);
        Hash { shard: (hash >> 32) as u32 & (self.shards() as u32 - 1), tag: hash as u32 }
    }

    #[inline(always)]
    fn find(&self, arena: &Arena, token: &[u8], hash: Hash) -> Option<u32> {
        self.number_of(hash, |number| arena.get(number) == token)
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
                prefetch_home(self.slots_of(*hash), hash.tag);
            }
            for (guess, hash) in guesses.iter_mut().zip(&*hashes) {
                *guess = self.number_of(*hash, |_| true);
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
