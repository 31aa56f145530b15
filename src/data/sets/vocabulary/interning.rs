//! Numbers the tokens of a corpus on all cores, in the order of their first occurrence.
//!
//! The corpus is cut into shares of equal length, and a round takes a few for each thread. Each share
//! looks its tokens up; those that the table lacks are its *misses*. Each shard of the table then takes
//! its misses in the order of the shares, so the first occurrence wins. Until the winners have been
//! counted, a miss has a *provisional* number, which tells its share and its place there.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::arena::{Arena, Span};
use super::corpus::Corpus;
use super::table::{AHEAD, Claim, Entry, Hash, Shard, Slot, Table};
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};

/// The positions of a share, where the end of a row counts as one.
const SHARE: usize = 1 << 15;
const MOST_SHARES_A_ROUND: usize = 256;
/// Stands for the earlier miss of one that has none.
const NONE: u32 = u32::MAX;

/// The tokens of all rows as numbers, and what those stand for.
pub struct Interned {
    pub arena: Arena,
    pub table: Table,
    pub numbers: Vec<u32>,
    /// Where each row starts among the numbers, and then where the last ends.
    pub offsets: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Place {
    row: usize,
    position: usize,
}

/// Where each share starts, and then where the last ends.
fn share_bounds(corpus: &dyn Corpus) -> Result<Vec<Place>> {
    let (mut bounds, mut position) = (Vec::new(), 0);
    for row in 0..corpus.rows() {
        let len = corpus.positions(row) + 1;
        while position < len {
            column::grow(&mut bounds, 1)?;
            bounds.push(Place { row, position });
            position += SHARE;
        }
        position -= len;
    }
    column::grow(&mut bounds, 1)?;
    bounds.push(Place { row: corpus.rows(), position: 0 });
    Ok(bounds)
}

pub fn intern(corpus: &dyn Corpus) -> Result<Interned> {
    let bounds = share_bounds(corpus)?;
    let total = bounds.len() - 1;
    let (table, mut offsets) = (Table::new(total * SHARE), vec![0]);
    column::reserve(&mut offsets, corpus.rows() + 1)?;
    let mut all = Interned { arena: Arena::default(), table, numbers: Vec::new(), offsets };
    let most = (4 * rayon::current_num_threads()).min(MOST_SHARES_A_ROUND);
    let (mut shares, mut claims, mut done) = (Vec::new(), Vec::new(), 0);
    claims.resize_with(all.table.shards(), Claims::default);
    while done < total {
        // The first rounds are short, so that the common tokens are missed by only a few shares.
        let len = (1 + 4 * done).min(most).min(total - done);
        shares.resize_with(len, Share::default);
        let rounds_left = (total - done).div_ceil(len);
        all.add_round(corpus, &mut shares, &mut claims, &bounds[done..=done + len], rounds_left)?;
        done += len;
    }
    all.numbers.shrink_to_fit();
    all.arena.text.shrink_to_fit();
    all.arena.spans.shrink_to_fit();
    Ok(all)
}

impl Interned {
    fn add_round<'c>(
        &mut self,
        corpus: &'c dyn Corpus,
        shares: &mut [Share<'c>],
        claims: &mut [Claims],
        bounds: &[Place],
        rounds_left: usize,
    ) -> Result<()> {
        let known = self.arena.len();
        if known + shares.len() * SHARE >= NONE as usize {
            let message = "there are too many different tokens for 32-bit numbers";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let look_up = |(at, share): (usize, &mut Share<'c>)| {
            share.first_provisional = (known + at * SHARE) as u32;
            share.cut(corpus, bounds[at]..bounds[at + 1])?;
            share.look_up(&self.table, &self.arena)
        };
        shares.par_iter_mut().enumerate().with_max_len(1).try_for_each(look_up)?;

        let round = Round { shares, known, rounds_left };
        let incoming = |at: usize| round.shares.iter().map(|share| share.by_shard[at].len()).sum();
        let incoming: Vec<usize> = (0..self.table.shards()).map(incoming).collect();
        self.table.make_room(&incoming, |len, more| round.capacity(len, more))?;
        self.table.edit_shards(claims, |at, shard, Claims(claims)| {
            empty_with_room(claims, incoming[at])?;
            round.claim_slots(at, shard, claims);
            Ok(())
        })?;

        shares.par_iter_mut().try_for_each(Share::keep_winners)?;
        let (mut tokens, mut bytes, mut numbers) =
            (known, self.arena.text.len(), self.numbers.len());
        for share in shares.iter_mut() {
            (share.first_number, share.first_byte) = (tokens as u32, bytes);
            self.offsets.extend(share.ends.iter().map(|&end| (numbers + end as usize) as u64));
            tokens += share.winners.len();
            bytes += share.winners.text.len();
            numbers += share.numbers.len();
        }

        let round = Round { shares, known, rounds_left };
        let rooms = (
            round.shares,
            round.extend(&mut self.numbers, |share| share.numbers.len())?,
            round.extend(&mut self.arena.text, |share| share.winners.text.len())?,
            round.extend(&mut self.arena.spans, |share| share.winners.len())?,
        );
        let store = |(share, numbers, text, spans): (&Share, _, &mut [u8], &mut [Span])| {
            round.write_numbers(share, numbers);
            text.copy_from_slice(&share.winners.text);
            for (to, span) in spans.iter_mut().zip(&share.winners.spans) {
                *to = span.after(share.first_byte);
            }
        };
        rooms.into_par_iter().for_each(store);
        self.table.edit_shards(claims, |_, shard, Claims(claims)| {
            for &ClaimedSlot { slot, provisional } in &*claims {
                shard.renumber(slot, round.number_of_winner(provisional));
            }
            Ok(())
        })
    }
}

/// The work on one share. Its buffers serve round after round. The alignment keeps two threads from
/// writing the lengths of their buffers to one cache line.
#[derive(Default)]
#[repr(align(128))]
struct Share<'c> {
    tokens: Vec<&'c [u8]>,
    /// Where each row that ends in this share does so among the tokens.
    ends: Vec<u32>,
    /// The number of each token, which is provisional if the table lacked it.
    numbers: Vec<u32>,
    first_provisional: u32,
    /// Each occurrence of a token that the table lacked.
    lacking: Vec<Lacking>,
    /// Finds the repeats among those, while they are in the cache.
    seen: Vec<Slot>,
    /// The different tokens among those.
    misses: Vec<Miss<'c>>,
    /// The tags and provisional numbers of the misses, for each shard.
    by_shard: Vec<Vec<Entry>>,
    /// The misses that no earlier share has.
    winners: Arena,
    /// For each miss, the winners before it.
    winners_before: Vec<u32>,
    /// Where the winners start in the vocabulary, and in its text.
    first_number: u32,
    first_byte: usize,
}

struct Lacking {
    at: u32,
    hash: Hash,
}

struct Miss<'c> {
    token: &'c [u8],
    /// The provisional number of the same token in an earlier share. Its shard's thread sets this.
    earlier: AtomicU32,
}

fn empty_with_room<T>(column: &mut Vec<T>, len: usize) -> Result<()> {
    column.clear();
    column::grow(column, len)
}

impl<'c> Share<'c> {
    fn cut(&mut self, corpus: &'c dyn Corpus, Range { start, end }: Range<Place>) -> Result<()> {
        self.tokens.clear();
        empty_with_room(&mut self.ends, end.row - start.row)?;
        for row in start.row..end.row + usize::from(end.position > 0) {
            let first = if row == start.row { start.position } else { 0 };
            let starts = first..if row == end.row { end.position } else { corpus.positions(row) };
            column::grow(&mut self.tokens, starts.len())?;
            corpus.cut(row, starts, &mut self.tokens);
            self.ends.extend((row < end.row).then_some(self.tokens.len() as u32));
        }
        Ok(())
    }

    fn look_up(&mut self, table: &Table, arena: &Arena) -> Result<()> {
        let Self { tokens, numbers, lacking, seen, misses, by_shard, .. } = self;
        empty_with_room(numbers, tokens.len())?;
        empty_with_room(lacking, tokens.len())?;
        table.find_each(arena, tokens, |hash, number| {
            if number.is_none() {
                lacking.push(Lacking { at: numbers.len() as u32, hash });
            }
            numbers.push(number.unwrap_or(NONE));
        });

        // An emptier table has fewer collisions, each of which is a mispredicted branch.
        let mut seen = Shard::in_scratch(seen, 2 * lacking.len())?;
        empty_with_room(misses, lacking.len())?;
        by_shard.resize_with(table.shards(), Vec::new);
        by_shard.iter_mut().for_each(Vec::clear);
        for &Lacking { at, hash: Hash { shard, tag } } in &*lacking {
            let (token, next) = (tokens[at as usize], misses.len() as u32);
            let is_same = |miss: u32| misses[miss as usize].token == token;
            let miss = match seen.claim(Entry { tag, number: next }, is_same) {
                Claim::Known { number } => number,
                Claim::Added { .. } => {
                    let entries = &mut by_shard[shard as usize];
                    column::grow(entries, 1)?;
                    entries.push(Entry { tag, number: self.first_provisional + next });
                    misses.push(Miss { token, earlier: AtomicU32::new(NONE) });
                    next
                }
            };
            numbers[at as usize] = self.first_provisional + miss;
        }
        Ok(())
    }

    fn keep_winners(&mut self) -> Result<()> {
        let has_won = |miss: &&Miss| miss.earlier.load(Relaxed) == NONE;
        empty_with_room(&mut self.winners_before, self.misses.len())?;
        let mut count = 0;
        self.winners_before.extend(self.misses.iter().map(|miss| {
            let before = count;
            count += u32::from(has_won(&miss));
            before
        }));
        self.winners.refill(self.misses.iter().filter(has_won).map(|miss| miss.token))
    }
}

/// The slots that one shard has given out in a round. It is aligned as a [`Share`] is.
#[derive(Default)]
#[repr(align(128))]
struct Claims(Vec<ClaimedSlot>);

struct ClaimedSlot {
    slot: usize,
    provisional: u32,
}

struct Round<'r, 'c> {
    shares: &'r [Share<'c>],
    /// The tokens of earlier rounds. Provisional numbers start here.
    known: usize,
    /// About how many rounds are left, with this one.
    rounds_left: usize,
}

impl Round<'_, '_> {
    /// The share of a miss, and its place among that share's.
    #[inline(always)]
    fn locate(&self, provisional: u32) -> (&Share<'_>, usize) {
        let at = provisional as usize - self.known;
        (&self.shares[at / SHARE], at % SHARE)
    }

    #[inline(always)]
    fn miss(&self, provisional: u32) -> &Miss<'_> {
        let (share, at) = self.locate(provisional);
        &share.misses[at]
    }

    #[inline(always)]
    fn number_of_winner(&self, provisional: u32) -> u32 {
        let (share, at) = self.locate(provisional);
        share.first_number + share.winners_before[at]
    }

    /// The room for a column or shard of `len` that is too small for this round's `more`. New tokens
    /// mostly come ever more slowly, so what is sized by their present rate seldom grows again.
    fn capacity(&self, len: usize, more: usize) -> usize {
        let (needed, expected) = (len + more, len + more * self.rounds_left / 8 * 9);
        if self.rounds_left == 1 { needed } else { expected.clamp(needed + needed / 4, 4 * needed) }
    }

    /// Lengthens `column` by a room for each share.
    fn extend<'v, T: Zeroable + Copy + Send + Sync>(
        &self,
        column: &'v mut Vec<T>,
        len_of: impl Fn(&Share) -> usize,
    ) -> Result<Vec<&'v mut [T]>> {
        let (len, more) = (column.len(), self.shares.iter().map(&len_of).sum());
        if len + more > column.capacity() {
            // Growing in place would split the huge pages, which lookups need.
            let mut grown = column::with_room(self.capacity(len, more))?;
            grown.par_extend(column.par_iter().with_min_len(2 * SHARE).copied());
            *column = grown;
        }
        column.par_extend(rayon::iter::repeat_n(T::zeroed(), more).with_min_len(2 * SHARE));
        Ok(column::cut(&mut column[len..], self.shares.iter().map(len_of)))
    }

    /// Adds the misses of the shard `at` to it, and tells each loser who won.
    fn claim_slots(&self, at: usize, shard: &mut Shard, claims: &mut Vec<ClaimedSlot>) {
        let entries = || self.shares.iter().flat_map(|share| &share.by_shard[at]);
        let mut later = entries().skip(AHEAD);
        for &entry @ Entry { number: provisional, .. } in entries() {
            later.next().inspect(|later| shard.prefetch(later.tag));
            let is_same = |other: u32| {
                other as usize >= self.known
                    && self.miss(other).token == self.miss(provisional).token
            };
            match shard.claim(entry, is_same) {
                Claim::Added { slot } => claims.push(ClaimedSlot { slot, provisional }),
                Claim::Known { number } => self.miss(provisional).earlier.store(number, Relaxed),
            }
        }
    }

    fn write_numbers(&self, share: &Share, room: &mut [u32]) {
        room.copy_from_slice(&share.numbers);
        for &Lacking { at, .. } in &share.lacking {
            let provisional = room[at as usize];
            room[at as usize] = match self.miss(provisional).earlier.load(Relaxed) {
                NONE => self.number_of_winner(provisional),
                earlier => self.number_of_winner(earlier),
            };
        }
    }
}
