//! Two blocks under the inverted lists, and the host's way to add the lists up.

use std::ops::Range;

use super::lists::{WEIGHT_BITS, times_weight};
use super::probes::{CELLS, Probes};
use crate::candidates::packed::{Finder, PackedPair, Search, Tiles, queueing_up_to};
use crate::data::records::{Candidate, Quad};
use crate::exec::Span;
use crate::gpu::GROUP_SIZE;
use crate::gpu::compose::Variant;

/// The host's sums for so many places stay in the first level of its cache.
const HOST_CELLS: usize = 1 << 14;
/// Up to so many postings, their sums are cleared one by one.
const MOST_CLEARED_ALONE: usize = HOST_CELLS / 32;

pub fn variant() -> Variant {
    // The sums take most of the workgroup's memory, so its queue is short.
    queueing_up_to("candidates/postings.wgsl", GROUP_SIZE)
        .with("CELLS", CELLS)
        .with("WEIGHT_BITS", WEIGHT_BITS)
}

pub struct Accumulation {
    pub packed_pair: PackedPair,
    pub probes: Probes,
}

/// A list while the host reads it.
struct Cursor<'c> {
    rest: &'c [u32],
    /// Those that went into the present sums.
    added: &'c [u32],
    factor: u32,
}

impl Accumulation {
    /// The `sums` are all zero before and after.
    fn accumulate<'c>(
        &'c self,
        query: u32,
        window: Range<u32>,
        (sums, cursors): (&mut [u16; HOST_CELLS], &mut Vec<Cursor<'c>>),
        candidates: &mut Vec<Candidate>,
    ) {
        let Span { first, len, .. } = self.probes.spans[query as usize];
        let window = window.start.max(first)..window.end.min(first + len);
        let (lookup, probes) = self.probes.of_query(query);
        if lookup.least_sum == 0 {
            return candidates.extend(window.map(Candidate::at));
        }
        let (postings, place_of) =
            (self.packed_pair.right.table_words(), |it: u32| it >> WEIGHT_BITS);
        let cell_of = |posting: u32| place_of(posting) as usize % HOST_CELLS;
        cursors.clear();
        cursors.extend(probes.iter().map(|probe| {
            let list = &postings[probe.start as usize..probe.end as usize];
            let rest = &list[list.partition_point(|&it| place_of(it) < window.start)..];
            Cursor { rest, added: &[], factor: probe.factor }
        }));
        loop {
            cursors.retain(|it| it.rest.first().is_some_and(|&next| place_of(next) < window.end));
            let Some(start) = cursors.iter().map(|it| place_of(it.rest[0])).min() else { return };
            let (end, mut total) = (window.end.min(start + HOST_CELLS as u32), 0);
            for cursor in cursors.iter_mut() {
                let mut count = 0;
                for &posting in cursor.rest.iter().take_while(|&&it| place_of(it) < end) {
                    let (sum, term) =
                        (&mut sums[cell_of(posting)], times_weight(cursor.factor, posting));
                    // A place is named once: when its sum reaches the least.
                    if (lookup.least_sum - 1).wrapping_sub(u32::from(*sum)) < term {
                        candidates.push(Candidate::at(place_of(posting)));
                    }
                    (*sum, count) = (*sum + term as u16, count + 1);
                }
                (cursor.added, cursor.rest) = cursor.rest.split_at(count);
                total += count;
            }
            match total <= MOST_CLEARED_ALONE {
                true => {
                    cursors.iter().flat_map(|it| it.added).for_each(|&it| sums[cell_of(it)] = 0)
                }
                false => sums.fill(0),
            }
        }
    }
}

impl Search for Accumulation {
    fn tiles(&self) -> Tiles {
        Tiles::OneQuery
    }

    fn spans(&self) -> Vec<Span> {
        self.probes.spans.clone()
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        self.finder()(query, window, candidates)
    }

    fn finder(&self) -> Finder<'_> {
        let (mut sums, mut cursors) = ([0; HOST_CELLS], Vec::new());
        Box::new(move |query, window, candidates| {
            self.accumulate(query, window, (&mut sums, &mut cursors), candidates);
            0
        })
    }

    fn kernel(&self) -> Variant {
        variant()
    }

    fn plan(&self) -> &[Quad] {
        &self.probes.quads
    }
}
