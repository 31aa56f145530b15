//! The inverted lists of the prefix filter: for each token, the sets that have it among their rarest.
//! A list is in the order of places, and so of sizes.

use std::ops::Range;

use rayon::prelude::*;

use super::list_numbers::ListNumbers;
use super::packed::{Packed, PackedPair};
use super::sized_space::OverlapSpace;
use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::fill_buckets;
use crate::data::records::Records;
use crate::data::sets::packing::tokens_of;
use crate::data::sets::ranking::RankedSets;
use crate::exec::Side;
use crate::measures::common::overlap_limit::OverlapLimit;

/// How many of a block's host tables [`Listing::fill`] returns. They come first.
pub const TABLES: usize = ListNumbers::TABLES + 1;

const SHARE: usize = 1 << 11;
const MOST_HINTS: usize = 1 << 14;
/// About the entries of a cache line.
const FIRST_STEP: usize = 4;

/// Which tokens of the right side's sets are listed: those of their prefixes that are not lacking.
#[derive(Clone)]
pub struct Listing {
    pub limit: OverlapLimit,
    /// The least rank that can have a list.
    first_rank: u32,
    /// The postings of all sets, if some tokens are lacking. That makes the join a self-join.
    postings: Option<u64>,
}

impl Listing {
    pub fn new(limit: OverlapLimit, sets: &RankedSets) -> Self {
        let of_set =
            |id| u64::from(limit.prefix_len(sets.sizes.of(id), 0).saturating_sub(sets.lacking(id)));
        let ids = (0..sets.sizes.len()).into_par_iter().with_min_len(SHARE);
        let postings = (sets.last_lacking > 0).then(|| ids.map(of_set).sum());
        Self { limit, first_rank: sets.last_lacking + 1, postings }
    }

    /// The listed tokens in the prefixes of all sets of a side.
    pub fn entries(&self, space: &OverlapSpace, side: Side) -> u64 {
        let of_size = |&(size, count): &(u32, u32)| {
            u64::from(count) * u64::from(self.limit.prefix_len(size, 0))
        };
        self.postings.unwrap_or_else(|| space.sizes(side).histogram.iter().map(of_size).sum())
    }

    /// The most listed tokens in the prefixes of any `len` sets of a side.
    pub fn most_entries(&self, space: &OverlapSpace, side: Side, len: u32) -> u64 {
        // A longer set's prefix, or one under a tighter limit, may be off by one from rounding.
        let by_sizes =
            space.most_of(side, len, |size| u64::from(self.limit.prefix_len(size, 0)) + 1);
        self.postings.map_or(by_sizes, |all| by_sizes.min(all + u64::from(len)))
    }

    pub fn prefix<'r>(&self, records: &'r Records, place: u32) -> &'r [u32] {
        listed(records, place, self.limit.prefix_len(records.head(place)[1], 0))
    }

    /// As [`prefix`](Self::prefix) for each place, which is quicker while their sizes stay the same.
    fn prefixes<'r>(
        &self,
        records: &'r Records,
        places: impl Iterator<Item = u32>,
    ) -> impl Iterator<Item = (u32, &'r [u32])> {
        let (mut size, mut len) = (u32::MAX, 0);
        places.map(move |place| {
            if std::mem::replace(&mut size, records.head(place)[1]) != size {
                len = self.limit.prefix_len(size, 0);
            }
            (place, listed(records, place, len))
        })
    }

    /// A token, a place and the token's position there, for the prefix of each place that `is_listed`.
    pub fn postings(
        &self,
        records: &Records,
        is_listed: impl Fn(u32) -> bool + Sync,
    ) -> Result<Vec<[u32; 3]>> {
        let share = column::share_of(records.len, SHARE);
        let prefixes = |first: usize| {
            let places = first as u32..records.len.min(first + share) as u32;
            self.prefixes(records, places.filter(|&place| is_listed(place)))
        };
        let firsts = (0..records.len).into_par_iter().step_by(share);
        let count = |first| prefixes(first).map(|(_, prefix)| prefix.len()).sum();
        let counts: Vec<usize> = firsts.clone().map(count).collect();
        let mut postings = column::zeroed(counts.iter().sum())?;
        firsts.zip(column::cut(&mut postings, counts)).for_each(|(first, mut room)| {
            for (place, prefix) in prefixes(first) {
                let own = room.split_off_mut(..prefix.len()).expect("each posting was counted");
                own.iter_mut()
                    .zip(prefix)
                    .zip(records.head(place)[3]..)
                    .for_each(|((to, &token), position)| *to = [token, place, position]);
            }
        });
        Ok(postings)
    }

    /// Sorts `postings` into `entries`. Returns the tables that [`ListCursors`] read.
    pub fn fill<E: Send>(
        &self,
        mut postings: Vec<[u32; 3]>,
        entries: &mut [E],
        entry: impl Fn([u32; 3]) -> E + Sync,
    ) -> Result<Vec<Vec<u32>>> {
        let mut tables = ListNumbers::tables(self.first_rank, &postings)?;
        let numbers = ListNumbers::new(&tables);
        postings.par_iter_mut().with_min_len(SHARE).for_each(|[token, ..]| {
            *token = numbers.of(*token).expect("each posting has a list") as u32;
        });
        let mut starts = column::zeroed(numbers.len() + 1)?;
        fill_buckets(postings, &mut starts, 0, entries, entry)?;
        tables.push(starts);
        Ok(tables)
    }
}

/// The tokens among a record's first `len` that are not lacking.
#[inline(always)]
fn listed(records: &Records, place: u32, len: u32) -> &[u32] {
    &tokens_of(records, place)[..len.saturating_sub(records.head(place)[3]) as usize]
}

/// Where each of a block's lists starts among its entries, and where the last ends.
pub fn list_starts(block: &Packed) -> &[u32] {
    &block.host_tables[ListNumbers::TABLES]
}

/// What a query looks up.
pub struct PrefixProbe<'p> {
    /// The query's prefix, without the lacking tokens.
    pub prefix: &'p [u32],
    /// The places of the sets whose sizes are near enough.
    pub places: Range<u32>,
}

/// Finds probes quickly for queries that come in the order of their sizes.
pub struct Prober<'p> {
    space: &'p OverlapSpace<'p>,
    packed_pair: &'p PackedPair,
    // These are of the query before.
    size: u32,
    prefix_len: u32,
    partner_sizes: [u32; 2],
    places: Range<u32>,
}

impl<'p> Prober<'p> {
    pub fn new(space: &'p OverlapSpace<'p>, packed_pair: &'p PackedPair) -> Self {
        Self {
            space,
            packed_pair,
            size: u32::MAX,
            prefix_len: 0,
            partner_sizes: [0; 2],
            places: 0..0,
        }
    }

    /// In a block that meets itself, the later sets are no smaller, which shortens the prefix.
    pub fn probe(&mut self, query: u32) -> PrefixProbe<'p> {
        let [left, right] = self.packed_pair.sides();
        let [id, size, ..] = left.head(query);
        let Self { size: last_size, prefix_len: len, partner_sizes: last_sizes, places, .. } = self;
        if std::mem::replace(last_size, size) != size || self.space.has_own_limits() {
            let (limit, heads) = (self.space.limit_of(id), right.heads());
            let sizes @ [smallest, largest] = limit.partner_sizes(size);
            if std::mem::replace(last_sizes, sizes) != sizes {
                let end_of = |size| heads.partition_point(|head| head[1] < size) as u32;
                *places = end_of(smallest)..end_of(largest + 1);
            }
            *len = limit.prefix_len(size, if self.packed_pair.later_only { size } else { 0 });
        }
        let start = places.start.max(self.packed_pair.first_candidate(query));
        PrefixProbe { prefix: listed(left, query, *len), places: start..places.end.max(start) }
    }
}

/// Finds the parts of lists. Queries come in order, so a token's part lies just past its last one.
pub struct ListCursors<'c, const WORDS: usize> {
    numbers: ListNumbers<'c>,
    starts: &'c [u32],
    pub entries: &'c [[u32; WORDS]],
    /// Where some token's last part started and ended, by the token's low bits.
    hints: Vec<[u32; 2]>,
    /// 1 ÷ the number of places.
    per_place: f32,
}

impl<'c, const WORDS: usize> ListCursors<'c, WORDS> {
    pub fn new(block: &'c Packed, entries: &'c [[u32; WORDS]]) -> Self {
        let (tables, per_place) = (&block.host_tables, 1.0 / block.len as f32);
        let (numbers, starts) = (ListNumbers::new(tables), list_starts(block));
        let hints = vec![[u32::MAX; 2]; starts.len().next_power_of_two().min(MOST_HINTS)];
        Self { numbers, starts, entries, hints, per_place }
    }

    /// The entries of a token's list that lie in `places`. An entry starts with its place.
    #[inline(always)]
    pub fn part(&mut self, token: u32, places: &Range<u32>) -> Range<usize> {
        let Some(list) = self.numbers.of(token) else { return 0..0 };
        let [start, end] = [list, list + 1].map(|list| self.starts[list] as usize);
        let (entries, slot) = (self.entries, list & (self.hints.len() - 1));
        let (list, [from, to]) = (&entries[start..end], self.hints[slot].map(|it| it as usize));
        // Without a hint, the list is taken to be spread evenly over the places.
        let guess = |hint: usize, place: u32| match (start..=end).contains(&hint) {
            true => hint - start,
            false => (list.len() as f32 * place as f32 * self.per_place) as usize,
        };
        let part = start + first_from(list, places.start, guess(from, places.start))
            ..start + first_from(list, places.end, guess(to, places.end));
        self.hints[slot] = [part.start as u32, part.end as u32];
        part
    }
}

/// The first entry whose place is at least `place`, by steps that double from a `guess`.
#[inline(always)]
fn first_from<const WORDS: usize>(list: &[[u32; WORDS]], place: u32, guess: usize) -> usize {
    let is_before = |entry: &[u32; WORDS]| entry[0] < place;
    let (mut low, mut high, mut step) = (guess.min(list.len()), guess.min(list.len()), FIRST_STEP);
    while low > 0 && !is_before(&list[low - 1]) {
        (low, high, step) = (low.saturating_sub(step), low, 2 * step);
    }
    while list.get(high).is_some_and(is_before) {
        (low, high, step) = (high, list.len().min(high + step), 2 * step);
    }
    low + list[low..high].partition_point(is_before)
}
