//! AllPairs, PPJoin and GroupJoin. The host filters on all cores; a GPU, if there is one, verifies each
//! chunk of candidates meanwhile.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::lists::{self, ListCursors, Listing, Prober};
use super::packed::{
    BuildContext, Feeding, Finder, Method, MethodBytes, Packed, PackedPair, Search, Space, Tiles,
};
use super::sized_space::OverlapSpace;
use crate::base::algorithm::Algorithm;
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::runtime::{Coroutine, lock};
use crate::base::tuning::{self, Tuning, VerifyKernel};
use crate::data::records::{Candidate, MOST_STEPS};
use crate::data::sets::ranking::RankedSets;
use crate::exec::{Side, Span};
use crate::gpu::compose::Variant;

/// From sets of this size on, a whole workgroup is the better team.
const LEAST_SIZE_FOR_A_GROUP: u32 = 256;
/// From here on, one thread would leave a pair to the host.
const LEAST_SIZE_FOR_PATH: u32 = 2 * MOST_STEPS;
/// Added to the overlap so far of a candidate that can no longer match.
const PRUNED: u32 = 1 << 30;

pub fn variant(kernel: VerifyKernel, team: u32) -> Variant {
    Variant::of("candidates/verify.wgsl")
        .with("TEAM", team)
        .with("HOLDS", kernel != VerifyKernel::PerQuery)
        .with("PATH", kernel == VerifyKernel::Path)
}

/// The pipeline, for a space whose records list ranked tokens and have no signatures. An entry
/// is a place, the set's size and the token's position.
pub struct Pipeline {
    algorithm: Algorithm,
    listing: Listing,
    /// The right side's sets.
    sets: Arc<RankedSets>,
    kernel: VerifyKernel,
    feeding: Feeding,
    groups_on_cpu: bool,
}

impl Pipeline {
    pub fn new(
        algorithm: Algorithm,
        listing: Listing,
        sets: Arc<RankedSets>,
        tuning: &Tuning,
        usual_size: u32,
    ) -> Result<Self> {
        if let Some(wrong) =
            tuning.team_size.filter(|size| !(4..=128).contains(size) || !size.is_power_of_two())
        {
            let message = format!("a team has a power of two from 4 to 128 threads, not {wrong}");
            return Err(Error::invalid_option(message));
        }
        let chunk =
            tuning::checked(tuning.chunk_size, 1024..=1 << 30, "a chunk holds", "candidates")?;
        let by_size = if usual_size < LEAST_SIZE_FOR_PATH {
            VerifyKernel::PerCandidate
        } else {
            VerifyKernel::Path
        };
        let (kernel, team) = (
            tuning.intersection.unwrap_or(by_size),
            tuning.team_size.unwrap_or(if usual_size < LEAST_SIZE_FOR_A_GROUP { 32 } else { 128 })
                as u32,
        );
        let (team, at_once) = match kernel {
            VerifyKernel::PerQuery => (1, 1),
            VerifyKernel::PerCandidate => (team, team),
            VerifyKernel::Path => (team, team.div_ceil(16)),
        };
        let feeding = Feeding { team, at_once, most_candidates: chunk.unwrap_or(usize::MAX) };
        Ok(Self {
            algorithm,
            listing,
            sets,
            kernel,
            feeding,
            groups_on_cpu: tuning.groups_on_cpu.unwrap_or(false),
        })
    }

    fn has_groups(&self) -> bool {
        self.algorithm == Algorithm::GroupJoin
    }

    fn index(&self, space: &OverlapSpace, ids: &[u32]) -> Result<Packed> {
        let (mut ids, sets) = (column::collect(ids.iter().copied())?, &self.sets);
        if self.has_groups() {
            let of_sizes: Vec<_> =
                ids.chunk_by_mut(|&a, &b| sets.sizes.of(a) == sets.sizes.of(b)).collect();
            of_sizes
                .into_par_iter()
                .for_each(|ids| ids.par_sort_unstable_by_key(|&id| (sets.content(id), id)));
        }
        let records = space.pack(Side::Right, &ids)?;
        let group_of = |place: u32| (records.head(place)[1], self.listing.prefix(&records, place));
        let mut firsts = Vec::new();
        if self.has_groups() {
            let is_first = |place: u32| place == 0 || group_of(place) != group_of(place - 1);
            firsts =
                column::generate(
                    ids.len(),
                    |place| if is_first(place as u32) { place as u32 } else { 0 },
                )?;
            (1..firsts.len())
                .for_each(|place| firsts[place] = firsts[place].max(firsts[place - 1]));
        }
        let is_listed = |place: u32| firsts.get(place as usize).is_none_or(|&first| first == place);
        let postings = self.listing.postings(&records, is_listed)?;
        let mut entries = column::zeroed(3 * postings.len())?;
        let entry = |[_, place, position]: [u32; 3]| [place, records.head(place)[1], position];
        let mut host_tables = self.listing.fill(postings, entries.as_chunks_mut().0, entry)?;
        let mut members_before = Vec::new();
        if self.has_groups() {
            let mut members = column::filled(0u32, firsts.len())?;
            firsts.iter().for_each(|&first| members[first as usize] += 1);
            let sums = entries.iter().step_by(3).scan(0u32, |sum, &first| {
                *sum = sum.wrapping_add(members[first as usize]);
                Some(*sum)
            });
            members_before = column::collect([0].into_iter().chain(sums))?;
        }
        host_tables.extend([entries, firsts, members_before]);
        Ok(Packed { host_tables, ..Packed::plain(records) })
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "prefixes of {} for {}",
            if self.has_groups() { "groups" } else { "sets" },
            self.listing.limit
        )
    }
}

impl<'a> Method<OverlapSpace<'a>> for Pipeline {
    fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    fn bytes(&self, space: &OverlapSpace, len: u32) -> MethodBytes {
        let on_host = 24 * self.listing.most_entries(space, Side::Right, len) + 4 * u64::from(len);
        MethodBytes { on_host, ..MethodBytes::default() }
    }

    fn build<'b>(
        &'b self,
        space: &'b OverlapSpace<'a>,
        ids: &'b [u32],
        _: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move { self.index(space, ids) })
    }

    fn search<'s>(
        &'s self,
        space: &'s OverlapSpace<'a>,
        packed_pair: PackedPair,
    ) -> Result<Box<dyn Search + 's>> {
        Ok(Box::new(PipelineSearch {
            pipeline: self,
            space,
            packed_pair,
            idle_overlaps: Mutex::default(),
        }))
    }
}

struct PipelineSearch<'s> {
    pipeline: &'s Pipeline,
    space: &'s OverlapSpace<'s>,
    packed_pair: PackedPair,
    /// The scratch of filters that have finished, which is all zeros again.
    idle_overlaps: Mutex<Vec<Vec<u32>>>,
}

impl PipelineSearch<'_> {
    fn cursors(&self) -> ListCursors<'_, 3> {
        let tables = &self.packed_pair.right.host_tables;
        ListCursors::new(&self.packed_pair.right, tables[lists::TABLES].as_chunks().0)
    }

    /// Under GroupJoin: the first place of each place's group, which alone has entries.
    fn groups(&self) -> &[u32] {
        &self.packed_pair.right.host_tables[lists::TABLES + 1]
    }

    /// The sets that some entries of one list stand for.
    fn members(&self, entries: Range<usize>) -> u64 {
        match &self.packed_pair.right.host_tables[lists::TABLES + 2][..] {
            [] => entries.len() as u64,
            before => before[entries.end].wrapping_sub(before[entries.start]).into(),
        }
    }
}

/// One thread's filter.
struct ThreadFilter<'f> {
    search: &'f PipelineSearch<'f>,
    prober: Prober<'f>,
    cursors: ListCursors<'f, 3>,
    /// By place: the prefix tokens that the query shares with it so far.
    overlaps: Vec<u32>,
    /// The sets, or the groups, that passed; and the query and places that they passed for.
    passed: Vec<u32>,
    last: Option<(u32, &'f [u32], Range<u32>)>,
}

impl ThreadFilter<'_> {
    fn probe(&mut self, query: u32, prefix: &[u32], places: &Range<u32>) {
        let [id, size, _, lacking] = self.search.packed_pair.left.records.head(query);
        let (limit, by_position) =
            (self.search.space.limit_of(id), self.search.pipeline.algorithm != Algorithm::AllPairs);
        let (mut last_size, mut needed) = (0, 0);
        self.passed.clear();
        for (own_position, &token) in (lacking..).zip(prefix) {
            let (entries, mut len) =
                (&self.cursors.entries[self.cursors.part(token, places)], self.passed.len());
            self.passed.resize(len + entries.len(), 0);
            // About half of the entries pass, so this has no branch on that.
            for &[place, other_size, position] in entries {
                if by_position && other_size != last_size {
                    (last_size, needed) = (other_size, limit.least_overlap([size, other_size]));
                }
                let overlap = &mut self.overlaps[place as usize];
                let (so_far, rest) = (*overlap, (size - own_position).min(other_size - position));
                let can_match = so_far + rest >= needed;
                // One that fails at once needs no mark, since a later token leaves even less to share.
                *overlap = (so_far + u32::from(can_match))
                    | (PRUNED * u32::from(!can_match & (so_far > 0)));
                self.passed[len] = place;
                len += usize::from(can_match & (so_far == 0));
            }
            self.passed.truncate(len);
        }
        self.passed.retain(|&place| std::mem::take(&mut self.overlaps[place as usize]) < PRUNED);
    }

    fn find(&mut self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) {
        let (prefix, search) = (self.prober.probe(query).prefix, self.search);
        if !search.pipeline.has_groups() {
            self.probe(query, prefix, &window);
            return candidates.extend(self.passed.iter().copied().map(Candidate::at));
        }
        let (groups, left) = (search.groups(), &search.packed_pair.left.records);
        let places =
            groups.get(window.start as usize).map_or(window.end, |&first| first)..window.end;
        // The queries of a group probe once.
        let shape = |query: u32| [left.head(query)[1], left.head(query)[3]];
        let is_known = self.last.as_ref().is_some_and(|(last, last_prefix, known)| {
            (shape(*last), *last_prefix, known.end) == (shape(query), prefix, places.end)
                && known.start <= places.start
        });
        if !is_known || search.space.has_own_limits() {
            self.probe(query, prefix, &places);
            self.last = Some((query, prefix, places));
        }
        for &first in &self.passed {
            let members = (first.max(window.start)..window.end)
                .take_while(|&place| groups[place as usize] == first);
            let tag = |place| {
                if search.pipeline.groups_on_cpu && place != first { Feeding::ON_HOST } else { 0 }
            };
            candidates.extend(members.map(|place| Candidate { place, tag: tag(place) }));
        }
    }
}

impl Drop for ThreadFilter<'_> {
    fn drop(&mut self) {
        lock(&self.search.idle_overlaps).push(std::mem::take(&mut self.overlaps));
    }
}

impl Search for PipelineSearch<'_> {
    fn tiles(&self) -> Tiles {
        Tiles::OneQuery
    }

    /// A span is of places, and its candidates are the sets that the entries there stand for.
    fn spans(&self) -> Vec<Span> {
        let span = |(prober, cursors): &mut (Prober, ListCursors<3>), query: u32| {
            let probe = prober.probe(query);
            let Range { start: first, end } = probe.places;
            let places =
                self.groups().get(first as usize).filter(|_| first < end).map_or(first, |&it| it)
                    ..end;
            let candidates =
                probe.prefix.iter().map(|&token| self.members(cursors.part(token, &places))).sum();
            let len = if candidates == 0 { 0 } else { end - first };
            Span { tile: query, first, len, candidates }
        };
        let queries = (0..self.packed_pair.left.len)
            .into_par_iter()
            .with_min_len(column::share_of(self.packed_pair.left.len as usize, 2048));
        queries
            .map_init(|| (Prober::new(self.space, &self.packed_pair), self.cursors()), span)
            .collect()
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        self.finder()(query, window, candidates)
    }

    fn finder(&self) -> Finder<'_> {
        let overlaps = lock(&self.idle_overlaps)
            .pop()
            .unwrap_or_else(|| vec![0; self.packed_pair.right.len as usize]);
        let (prober, cursors) = (Prober::new(self.space, &self.packed_pair), self.cursors());
        let mut filter = ThreadFilter {
            search: self,
            prober,
            cursors,
            overlaps,
            passed: Vec::new(),
            last: None,
        };
        Box::new(move |query, window, candidates| {
            filter.find(query, window, candidates);
            0
        })
    }

    fn feeding(&self) -> Option<Feeding> {
        Some(self.pipeline.feeding)
    }

    fn kernel(&self) -> Variant {
        self.space.complete(variant(self.pipeline.kernel, self.pipeline.feeding.team))
    }
}
