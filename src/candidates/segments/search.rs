//! Probes the tables of one block with the queries of another. A query's candidates are the entries
//! of its probes' buckets, end to end.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::scheme::Scheme;
use super::tables::{TableLayout, histogram_of};
use crate::base::column::prefetch;
use crate::candidates::packed::{PackedPair, Search, Signed, Tiles, queueing};
use crate::candidates::sized_space::EditSpace;
use crate::data::packer::{PROBE_QUADS, Probe, SequencePacker};
use crate::data::records::{Candidate, Quad};
use crate::exec::{Side, Span};
use crate::gpu::GROUP_SIZE;
use crate::gpu::compose::Variant;

/// Probes whose cache misses are taken together.
const AT_ONCE: usize = 16;

/// The kernel that joins, and the one that counts its candidates.
pub fn variants() -> [Variant; 2] {
    [queueing("candidates/segments.wgsl"), Variant::of("candidates/segment_cost.wgsl")]
}

pub struct Probing<'s> {
    space: &'s EditSpace<'s>,
    packer: &'s dyn SequencePacker,
    packed_pair: PackedPair,
    /// For each of the queries' lengths: that length, and where its probes start and end. Then the probes.
    plan: Vec<Quad>,
    lengths: usize,
    entries_at: usize,
    level: Level,
}

impl<'s> Probing<'s> {
    pub fn new(space: &'s EditSpace<'s>, scheme: &Scheme, packed_pair: PackedPair) -> Self {
        let layout = TableLayout::of(scheme, &packed_pair.right.records);
        let lengths = histogram_of(packed_pair.left.records.heads());
        let probes_of = |&(len, _): &(u32, u32)| {
            let mut all = Vec::new();
            for (other, probes) in scheme.probes(len, space.histogram(Side::Right)) {
                if let Ok(class) = layout.histogram.binary_search_by_key(&other, |&(len, _)| len)
                    && (other >= len || !packed_pair.later_only)
                {
                    all.extend(probes.into_iter().enumerate().map(|(number, mut probe)| {
                        probe.segments[0].back = (number * PROBE_QUADS) as u32;
                        layout.classes[class].place(probe)
                    }));
                }
            }
            all
        };
        let probes: Vec<Vec<Probe>> = lengths.par_iter().with_min_len(16).map(probes_of).collect();
        let mut plan = vec![[0; 4]; lengths.len()];
        for (number, probes) in probes.iter().enumerate() {
            let start = plan.len() as u32;
            plan.extend(bytemuck::cast_slice::<_, Quad>(probes));
            plan[number] = [lengths[number].0, start, plan.len() as u32, 0];
        }
        Self {
            space,
            packer: space.comparer.counter.packer(),
            packed_pair,
            plan,
            lengths: lengths.len(),
            entries_at: layout.entries_at,
            level: Level::new(),
        }
    }

    fn probes_of(&self, query: u32) -> &[Probe] {
        let len = self.packed_pair.left.records.head(query)[1];
        let [_, start, end, _] =
            self.plan[self.plan[..self.lengths].partition_point(|it| it[0] < len)];
        bytemuck::cast_slice(&self.plan[start as usize..end as usize])
    }

    /// The entries of each of up to [`AT_ONCE`] probes.
    #[inline(always)]
    fn buckets(&self, query: u32, probes: &[Probe]) -> [[u32; 2]; AT_ONCE] {
        let (directories, mut buckets) = (self.packed_pair.right.table_words(), [[0; 2]; AT_ONCE]);
        for (probe, bucket) in probes.iter().zip(&mut buckets) {
            let own = self.packer.key(&self.packed_pair.left.records, query, probe) % probe.buckets;
            let numbers =
                if probe.segment_count == 0 { [0, probe.buckets] } else { [own, own + 1] };
            *bucket = numbers.map(|number| probe.table + number);
            prefetch(directories.as_ptr().wrapping_add(bucket[0] as usize));
        }
        for bucket in &mut buckets[..probes.len()] {
            *bucket = bucket.map(|word| directories[word as usize]);
        }
        buckets
    }

    #[inline(always)]
    fn walk(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) {
        let entries: &[[u32; 2]] =
            bytemuck::cast_slice(&self.packed_pair.right.table()[self.entries_at..]);
        let (head, least_place) =
            (self.packed_pair.left.records.head(query), self.packed_pair.first_candidate(query));
        let (mut to_skip, mut to_take) = (window.start, window.end - window.start);
        for (first, probes) in (0..).step_by(AT_ONCE).zip(self.probes_of(query).chunks(AT_ONCE)) {
            let buckets = self.buckets(query, probes);
            buckets[..probes.len()]
                .iter()
                .for_each(|&[start, _]| prefetch(&entries[start as usize]));
            for ((tag, probe), [start, end]) in (first..).zip(probes).zip(buckets) {
                let skipped = to_skip.min(end - start);
                let taken = to_take.min(end - start - skipped);
                (to_skip, to_take) = (to_skip - skipped, to_take - taken);
                let most = self.space.most_differing_bits(head, [probe.candidate_len; 2]);
                for &[place, signature] in &entries[(start + skipped) as usize..][..taken as usize]
                {
                    if ((signature ^ head[3]).count_ones() as i32 <= most) & (place >= least_place)
                    {
                        candidates.push(Candidate { place, tag });
                    }
                }
            }
            if to_take == 0 {
                break;
            }
        }
    }
}

impl Search for Probing<'_> {
    fn tiles(&self) -> Tiles {
        Tiles::ManyQueries
    }

    fn spans(&self) -> Vec<Span> {
        let count = |query| -> u32 {
            let buckets = self
                .probes_of(query)
                .chunks(AT_ONCE)
                .flat_map(|probes| self.buckets(query, probes));
            buckets.map(|[start, end]| end - start).sum()
        };
        let span = |tile| {
            let counts = self.tiles().queries_of(tile, &self.packed_pair.left).map(count);
            counts.fold(Span { tile, ..Span::default() }, |span, own| Span {
                len: span.len.max(own),
                candidates: span.candidates + u64::from(own),
                ..span
            })
        };
        (0..self.packed_pair.left.len.div_ceil(GROUP_SIZE)).into_par_iter().map(span).collect()
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        dispatch!(self.level, _ => self.walk(query, window, candidates));
        0
    }

    /// A pair belongs to the first probe whose key it shares.
    fn retain_once(&self, query: u32, matches: &mut Vec<Candidate>) {
        let probes = self.probes_of(query);
        matches.retain(|&Candidate { place, tag }| {
            let earlier = probes[tag as usize].segments[0].back as usize / PROBE_QUADS;
            let up_to_own = &probes[tag as usize - earlier..=tag as usize];
            let (sides, pair) = (self.packed_pair.sides(), [query, place]);
            self.packer.first_shared(sides, pair, up_to_own) == Some(earlier)
        });
    }

    fn kernel(&self) -> Variant {
        variants()[0].clone()
    }

    fn counting_kernel(&self) -> Option<Variant> {
        Some(variants()[1].clone())
    }

    fn counts(&self) -> Quad {
        [self.entries_at as u32, self.lengths as u32, 0, 0]
    }

    fn plan(&self) -> &[Quad] {
        &self.plan
    }
}
