//! Which lists each query reads, and the sum that a candidate has to reach.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::lists::list_of;
use crate::base::column;
use crate::base::error::Result;
use crate::candidates::packed::PackedPair;
use crate::candidates::sized_space::SparseSpace;
use crate::data::records::Quad;
use crate::data::sparse::packing::entries_of;
use crate::exec::Span;
use crate::gpu::GROUP_SIZE;

/// A GPU's workgroup has so many sums of 16 bits at a time. Each is for 2^spread adjacent places.
pub const CELLS: u32 = 32 * GROUP_SIZE;
const MOST_SPREAD: u32 = 5;
/// What stands for a product of 1 in a sum that has one place to itself.
const UNIT: f64 = (1 << 15) as f64;
/// Each posting is rounded up, and with more than so many of them, a sum could overflow.
const MOST_POSTINGS_A_CELL: usize = 1 << 13;
/// This outweighs the rounding of weights to f32, of their roots, and of the definition.
const SLACK: f64 = 1.0 / (1 << 18) as f64;
/// The queries that a thread takes at a time.
const SHARE: usize = 1 << 10;

/// How a query trades the reading of lists against the comparing of candidates.
#[derive(Clone, Copy)]
pub struct Pruning {
    /// The columns that are left out may give a candidate this share of the threshold.
    pub skipped_share: f64,
    /// Clearing and reading all of a workgroup's sums takes as long as so many comparisons.
    pub comparisons_a_sweep: f64,
}

/// What a query reads, as `candidates/postings.wgsl` describes it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Lookup {
    first_probe: u32,
    probe_count: u32,
    /// At 0, the query has too many probes, and is compared with every item.
    pub least_sum: u32,
    spread: u32,
}

/// One list of a query.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ListProbe {
    pub start: u32,
    pub end: u32,
    /// At least the magnitude of the query's weight, in the unit of the sums.
    pub factor: u32,
    /// A GPU's threads are dealt to the lists by their lengths. This list's end with this number.
    end_of_readers: u32,
}

pub struct Probes {
    /// A lookup for each query, and then the probes, with gaps.
    pub quads: Vec<Quad>,
    pub spans: Vec<Span>,
}

/// A list that the right block has for a column of the query.
struct Shared {
    postings: Range<u32>,
    magnitude: f32,
    /// What it costs to read, for the part of the query's squared length that it accounts for.
    burden: f32,
}

impl Probes {
    pub fn of(space: &SparseSpace, packed_pair: &PackedPair, pruning: Pruning) -> Result<Self> {
        let heads = packed_pair.left.records.heads();
        let share = column::share_of(heads.len(), SHARE);
        let room_of = |heads: &[Quad]| heads.iter().map(|head| head[1] as usize).sum::<usize>();
        let lens: Vec<usize> = heads.par_chunks(share).map(room_of).collect();
        let firsts: Vec<usize> = lens
            .iter()
            .scan(heads.len(), |next, len| Some(std::mem::replace(next, *next + len)))
            .collect();
        let mut quads: Vec<Quad> = column::zeroed(heads.len() + lens.iter().sum::<usize>())?;
        let mut spans = column::filled(Span::default(), heads.len())?;
        let (lookups, probes) = quads.split_at_mut(heads.len());
        let shares = (
            bytemuck::cast_slice_mut::<_, Lookup>(lookups).par_chunks_mut(share),
            spans.par_chunks_mut(share),
            column::cut(bytemuck::cast_slice_mut::<_, ListProbe>(probes), lens),
            firsts,
        );
        shares.into_par_iter().enumerate().try_for_each(
            |(number, (lookups, spans, room, first))| {
                let mut planner = Planner { space, packed_pair, pruning, shared: Vec::new() };
                let mut used = 0;
                for (query, (lookup, span)) in
                    ((number * share) as u32..).zip(lookups.iter_mut().zip(spans))
                {
                    (*lookup, *span) = planner.plan(query, &mut room[used..])?;
                    lookup.first_probe = (first + used) as u32;
                    used += lookup.probe_count as usize;
                }
                Ok(())
            },
        )?;
        Ok(Self { quads, spans })
    }

    #[inline(always)]
    pub fn of_query(&self, query: u32) -> (Lookup, &[ListProbe]) {
        let lookup: Lookup = bytemuck::cast(self.quads[query as usize]);
        let probes = &self.quads[lookup.first_probe as usize..][..lookup.probe_count as usize];
        (lookup, bytemuck::cast_slice(probes))
    }
}

struct Planner<'p> {
    space: &'p SparseSpace,
    packed_pair: &'p PackedPair,
    pruning: Pruning,
    shared: Vec<Shared>,
}

impl Planner<'_> {
    /// Writes a query's probes to the start of `room`.
    fn plan(&mut self, query: u32, room: &mut [ListProbe]) -> Result<(Lookup, Span)> {
        let (first, end) = (self.packed_pair.first_candidate(query), self.packed_pair.right.len);
        let least = self.choose_lists(query)?;
        let postings: u64 = self.shared.iter().map(|list| list.postings.len() as u64).sum();
        let len = if postings > 0 { end - first } else { 0 };
        if self.shared.len() > MOST_POSTINGS_A_CELL || len == 0 {
            return Ok((
                Lookup::zeroed(),
                Span { tile: query, first, len, candidates: len.into() },
            ));
        }

        // Places that share a sum are all compared if one is, so sharing suits only short lists.
        let sweeping = f64::from(end) / f64::from(CELLS) * self.pruning.comparisons_a_sweep;
        let sharing = ((sweeping / postings as f64).sqrt() as usize)
            .min(MOST_POSTINGS_A_CELL / self.shared.len());
        let spread = sharing.max(1).ilog2().min(MOST_SPREAD);
        let unit = UNIT / f64::from(1 << spread);
        let probe_count = self.shared.len() as u32;
        let spare_readers =
            (probe_count + GROUP_SIZE / 4).next_multiple_of(GROUP_SIZE) - probe_count;
        let mut before = 0;
        for (readers, (probe, list)) in (1..).zip(room.iter_mut().zip(&self.shared)) {
            before += list.postings.len() as u64;
            *probe = ListProbe {
                start: list.postings.start,
                end: list.postings.end,
                factor: (f64::from(list.magnitude) * unit) as u32 + 1,
                end_of_readers: readers + (u64::from(spare_readers) * before / postings) as u32,
            };
        }
        let least_sum = ((least * unit) as u32).max(1);
        let candidates =
            postings * u64::from(len) / u64::from(end) + u64::from(len >> spread) / 16 + 1;
        Ok((
            Lookup { first_probe: 0, probe_count, least_sum, spread },
            Span { tile: query, first, len, candidates },
        ))
    }

    /// Keeps the lists that the query has to read, and returns what a match gets from them at least.
    fn choose_lists(&mut self, query: u32) -> Result<f64> {
        let (left, right) = (&self.packed_pair.left.records, &*self.packed_pair.right);
        let [id, size, ..] = left.head(query);
        self.shared.clear();
        column::grow(&mut self.shared, size as usize)?;
        self.shared.extend(entries_of(left, query).filter_map(|(column, weight)| {
            let postings = Some(list_of(right, column)).filter(|it| !it.is_empty())?;
            let burden = postings.len() as f32 / (weight * weight);
            Some(Shared { postings, magnitude: weight.abs(), burden })
        }));
        let least = self.space.limit_of(id).least() - SLACK;
        let most_square = (least.max(0.0) * self.pruning.skipped_share).powi(2);
        let mut square = 0.0;
        if most_square > 0.0 {
            self.shared.sort_unstable_by(|a, b| b.burden.total_cmp(&a.burden));
            self.shared.retain(|list| {
                let with_it = square + f64::from(list.magnitude).powi(2);
                square = if with_it < most_square { with_it } else { square };
                with_it >= most_square
            });
        }
        Ok(least - square.sqrt())
    }
}
