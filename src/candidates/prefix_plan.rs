//! The part of its list that each probe of the prefix filter reads.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::lists::{ListCursors, Prober, list_starts};
use super::packed::PackedPair;
use super::sized_space::OverlapSpace;
use crate::base::column::{self, prefetch};
use crate::base::error::Result;
use crate::data::records::{AHEAD, Quad};
use crate::exec::Span;
use crate::gpu::GROUP_SIZE;

/// An entry of a larger set says only that it is larger.
pub const MOST_SIZE: u32 = 0xffff;
/// The queries that a thread takes at a time. Its cursors are of use only after the first few.
const SHARE: usize = 1 << 14;

pub struct PrefixPlan {
    /// As `candidates/prefixes.wgsl` describes them.
    pub quads: Vec<Quad>,
    /// The entries that each query reads in all.
    pub totals: Vec<u32>,
}

impl PrefixPlan {
    pub fn of(space: &OverlapSpace, packed_pair: &PackedPair) -> Result<Self> {
        let queries = packed_pair.left.len as usize;
        let share = column::share_of(queries, SHARE);
        let mut starts: Vec<u32> = column::zeroed(queries + 1)?;
        starts[1..].par_chunks_mut(share).enumerate().for_each(|(number, lens)| {
            let mut prober = Prober::new(space, packed_pair);
            for (query, words) in ((number * share) as u32..).zip(lens) {
                *words = 2 * prober.probe(query).prefix.len() as u32;
            }
        });
        starts[0] = queries as u32 + 1;
        (1..=queries).for_each(|query| starts[query] += starts[query - 1]);

        let len = starts[queries] as usize;
        let mut plan: Vec<Quad> = column::zeroed(len.div_ceil(4))?;
        let (own_starts, probes) = plan.as_flattened_mut()[..len].split_at_mut(queries + 1);
        own_starts.copy_from_slice(&starts);
        let heads = packed_pair.right.records.heads();
        let has_exact_sizes = heads.last().is_some_and(|head| head[1] < MOST_SIZE);
        let planner = Planner { space, packed_pair, starts: &starts };
        match packed_pair.later_only && has_exact_sizes && !space.has_own_limits() {
            true => planner.sweep_lists(probes),
            false => planner.look_up(probes, share),
        }
        let plan = Self { quads: plan, totals: Vec::new() };
        let total = |query| plan.probes(query as u32).iter().map(|[start, end]| end - start).sum();
        starts.pop();
        starts.par_iter_mut().enumerate().with_min_len(share).for_each(|(at, to)| *to = total(at));
        Ok(Self { totals: starts, ..plan })
    }

    /// The first entry and the end, for each token of a query's prefix.
    #[inline(always)]
    pub fn probes(&self, query: u32) -> &[[u32; 2]] {
        let words = self.quads.as_flattened();
        words[words[query as usize] as usize..words[query as usize + 1] as usize].as_chunks().0
    }

    pub fn spans(&self) -> Vec<Span> {
        let span = |(tile, totals): (usize, &[u32])| Span {
            tile: tile as u32,
            first: 0,
            len: totals.iter().copied().max().unwrap_or(0),
            candidates: totals.iter().copied().map(u64::from).sum(),
        };
        self.totals.par_chunks(GROUP_SIZE as usize).enumerate().map(span).collect()
    }
}

struct Planner<'p> {
    space: &'p OverlapSpace<'p>,
    packed_pair: &'p PackedPair,
    /// Where each query's probes start in the plan.
    starts: &'p [u32],
}

impl Planner<'_> {
    /// Where the probes of some queries lie among those of all.
    fn words_of(&self, queries: Range<usize>) -> Range<usize> {
        let [start, end] = [queries.start, queries.end].map(|it| self.starts[it] - self.starts[0]);
        start as usize..end as usize
    }

    fn look_up(&self, probes: &mut [u32], share: usize) {
        let (&Self { space, packed_pair, .. }, len) = (self, self.starts.len() - 1);
        let queries = |number: usize| number * share..len.min((number + 1) * share);
        let lens = (0..len.div_ceil(share)).map(|number| self.words_of(queries(number)).len());
        column::cut(probes, lens).into_par_iter().enumerate().for_each(|(number, room)| {
            let (mut prober, right) = (Prober::new(space, packed_pair), &packed_pair.right);
            let mut cursors = ListCursors::new(right, right.table());
            let mut room = room.as_chunks_mut().0.iter_mut();
            for query in queries(number) {
                let probe = prober.probe(query as u32);
                for (&token, to) in probe.prefix.iter().zip(&mut room) {
                    let part = cursors.part(token, &probe.places);
                    *to = [part.start as u32, part.end as u32];
                }
            }
        });
    }

    /// Where a block meets itself, each probe is an entry too, and its part starts right after that.
    /// So one pass along each list finds all parts, without a search.
    fn sweep_lists(&self, probes: &mut [u32]) {
        // SAFETY: `AtomicU32` has the layout of `u32` on every supported target, and the words are
        // borrowed exclusively for as long as the atomics are.
        let probes = unsafe { &*(std::ptr::from_mut(probes) as *const [AtomicU32]) };
        let (block, limit) = (&self.packed_pair.right, &self.space.limit);
        let (table, heads) = (block.table(), block.records.heads());
        list_starts(block).par_windows(2).with_min_len(64).for_each(|list| {
            let (mut size, mut prefix_len, mut end) = (0, 0, list[0]);
            for at in list[0]..list[1] {
                if let Some(&[later, ..]) = table.get(at as usize + 4 * AHEAD) {
                    prefetch(heads.as_ptr().wrapping_add(later as usize));
                    prefetch(self.starts.as_ptr().wrapping_add(later as usize));
                }
                let [place, sizes, ..] = table[at as usize];
                if std::mem::replace(&mut size, sizes >> 16) != size {
                    let largest = limit.partner_sizes(size)[1];
                    let rest = &table[end as usize..list[1] as usize];
                    end += rest.iter().take_while(|entry| entry[1] >> 16 <= largest).count() as u32;
                    prefix_len = limit.prefix_len(size, size);
                }
                let position = size - (sizes & MOST_SIZE);
                if position < prefix_len {
                    let (place, number) = (place as usize, position - heads[place as usize][3]);
                    let own = &probes[self.words_of(place..place + 1)][2 * number as usize..];
                    own[0].store(at + 1, Relaxed);
                    own[1].store(end.max(at + 1), Relaxed);
                }
            }
        });
    }
}
