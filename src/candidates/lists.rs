//! The inverted lists of the prefix filter: for each token, the sets that have it among their rarest.
//! A list is in the order of places, and so of sizes.

use std::ops::Range;

use rayon::prelude::*;

use super::packed::{Packed, PackedPair};
use super::sized_space::OverlapSpace;
use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::fill_buckets;
use crate::data::records::Records;
use crate::data::sets::packing::tokens_of;
use crate::exec::Side;
use crate::measures::common::overlap_limit::OverlapLimit;

const SHARE: usize = 1 << 11;
const MOST_HINTS: usize = 1 << 14;
/// About the entries of a cache line.
const FIRST_STEP: usize = 4;

/// The most tokens in the prefixes of any `len` sets of a side.
pub fn most_entries(space: &OverlapSpace, side: Side, len: u32) -> u64 {
    // A longer set's prefix may be shorter by one, from rounding.
    space.most_of(side, len, |size| u64::from(space.limit.prefix_len(size, 0)) + 1)
}

pub fn indexed_prefix<'r>(limit: &OverlapLimit, records: &'r Records, place: u32) -> &'r [u32] {
    &tokens_of(records, place)[..limit.prefix_len(records.head(place)[1], 0) as usize]
}

/// As [`indexed_prefix`] for each place, which is quicker while their sizes stay the same.
fn indexed_prefixes<'r>(
    limit: &OverlapLimit,
    records: &'r Records,
    places: impl Iterator<Item = u32>,
) -> impl Iterator<Item = (u32, &'r [u32])> {
    let (mut size, mut len) = (0, 0);
    places.map(move |place| {
        if std::mem::replace(&mut size, records.head(place)[1]) != size {
            len = indexed_prefix(limit, records, place).len();
        }
        (place, &tokens_of(records, place)[..len])
    })
}

/// A token, a place and the token's position there, for the prefix of each place that `is_listed`.
pub fn postings(
    limit: &OverlapLimit,
    records: &Records,
    is_listed: impl Fn(u32) -> bool + Sync,
) -> Result<Vec<[u32; 3]>> {
    let share = column::share_of(records.len, SHARE);
    let prefixes = |first: usize| {
        let places = first as u32..records.len.min(first + share) as u32;
        indexed_prefixes(limit, records, places.filter(|&place| is_listed(place)))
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
                .zip(0..)
                .for_each(|((to, &token), position)| *to = [token, place, position]);
        }
    });
    Ok(postings)
}

/// Sorts `postings` into `entries`. Returns the tokens that have a list, and where each list starts.
/// No tokens are named if the postings are enough to repay a start for every rank.
pub fn fill<E: Send>(
    last_rank: u32,
    mut postings: Vec<[u32; 3]>,
    entries: &mut [E],
    entry: impl Fn([u32; 3]) -> E + Sync,
) -> Result<Vec<Vec<u32>>> {
    let (mut tokens, mut lists) = (Vec::new(), last_rank as usize + 1);
    if lists > 2 * postings.len() {
        tokens = column::collect(postings.iter().map(|&[token, ..]| token))?;
        tokens.par_sort_unstable();
        tokens.dedup();
        let number =
            |[token, ..]: &mut [u32; 3]| *token = tokens.partition_point(|it| it < token) as u32;
        postings.par_iter_mut().with_min_len(SHARE).for_each(number);
        lists = tokens.len();
    }
    let mut starts = column::zeroed(lists + 1)?;
    fill_buckets(postings, &mut starts, 0, entries, entry)?;
    Ok(vec![tokens, starts])
}

/// What a query looks up.
pub struct PrefixProbe<'p> {
    /// The query's prefix, without the tokens that the right side lacks.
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
        let [id, size, _, lacking] = left.head(query);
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
        PrefixProbe {
            prefix: &tokens_of(left, query)[..len.saturating_sub(lacking) as usize],
            places: start..places.end.max(start),
        }
    }
}

/// Finds the parts of lists. Queries come in order, so a token's part lies just past its last one.
pub struct ListCursors<'c, const WORDS: usize> {
    tokens: &'c [u32],
    starts: &'c [u32],
    pub entries: &'c [[u32; WORDS]],
    /// Where some token's last part started and ended, by the token's low bits.
    hints: Vec<[u32; 2]>,
    /// 1 ÷ the number of places.
    per_place: f32,
}

impl<'c, const WORDS: usize> ListCursors<'c, WORDS> {
    /// The block's host tables start with what [`fill`] returned.
    pub fn new(block: &'c Packed, entries: &'c [[u32; WORDS]]) -> Self {
        let (tables, per_place) = (&block.host_tables, 1.0 / block.len as f32);
        let hints = vec![[u32::MAX; 2]; tables[1].len().next_power_of_two().min(MOST_HINTS)];
        Self { tokens: &tables[0], starts: &tables[1], entries, hints, per_place }
    }

    /// The entries of a token's list that lie in `places`. An entry starts with its place.
    #[inline(always)]
    pub fn part(&mut self, token: u32, places: &Range<u32>) -> Range<usize> {
        let list = if self.tokens.is_empty() {
            Ok(token as usize)
        } else {
            self.tokens.binary_search(&token)
        };
        let Some((list, &[start, end, ..])) =
            list.ok().and_then(|list| Some((list, self.starts.get(list..)?)))
        else {
            return 0..0;
        };
        let (start, end, entries, slot) =
            (start as usize, end as usize, self.entries, list & (self.hints.len() - 1));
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
