//! Two packed blocks on the host: it cuts their work into items, and finds each query's candidates,
//! for itself to compare or for a GPU.

use std::ops::Range;

use rayon::prelude::*;

use super::block::PackedPair;
use super::method::{Feeding, Finder, Search, Tiles};
use super::space::Space;
use crate::data::records::{Candidate, MOST_STEPS};
use crate::exec::sink::{Detail, Run};
use crate::exec::{CpuSearch, Feed, Keep, Ledger, RunBuffer, Span, WorkItem};
use crate::gpu::GROUP_SIZE;

/// What one thread may have to do for a work item if every candidate passes the filter.
const STEPS_A_THREAD: u32 = 1 << 19;
/// Candidates a thread of one item: enough to repay its start, and few enough to balance.
const WINDOWS: Range<u64> = 512..8192;
/// Items that keep a large GPU busy.
const ENOUGH_ITEMS: u64 = 4096;
/// Marks a candidate in a chunk as a match, as `candidates/verify.wgsl` does.
const VERIFIED: u32 = 1 << 30;

/// Those of `doubts` that the definition accepts.
pub fn accepted(space: &impl Space, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
    doubts.par_iter().copied().filter(|&[left, right]| space.accepts(left, right)).collect()
}

pub struct PackedSearchOnCpu<'s, S> {
    pub space: &'s S,
    pub packed_pair: PackedPair,
    pub search: Box<dyn Search + 's>,
    pub keep: Keep,
}

impl<S: Space> PackedSearchOnCpu<'_, S> {
    /// Cuts `spans` into items whose threads each end soon, whatever the filter passes.
    pub fn ledger_of(&self, spans: Vec<Span>, feeding: Option<Feeding>) -> Ledger {
        let (tiles, left) = (self.search.tiles(), &self.packed_pair.left);
        let candidates: u64 = spans.iter().map(|span| span.candidates).sum();
        let useful =
            (candidates / u64::from(GROUP_SIZE) / ENOUGH_ITEMS).clamp(WINDOWS.start, WINDOWS.end);
        let window = |span: &Span| {
            // A tile of several queries is in the order of their lengths.
            let longest = left.records.head(tiles.queries_of(span.tile, left).end - 1);
            let a_thread = useful
                .min((STEPS_A_THREAD / self.space.steps(longest).clamp(1, MOST_STEPS)).into());
            if tiles == Tiles::ManyQueries {
                return a_thread as u32;
            }
            // Not every place of such a span need be a candidate.
            let threads = u64::from(feeding.map_or(GROUP_SIZE, |feeding| feeding.at_once));
            let places =
                (a_thread * threads).saturating_mul(span.len.into()) / span.candidates.max(1);
            places.clamp(1, span.len.max(1).into()) as u32
        };
        let most = self.search.most_window();
        let windows: Vec<u32> =
            spans.par_iter().with_min_len(1 << 12).map(|span| window(span).min(most)).collect();
        Ledger::with_windows(spans, |tile| windows[tile as usize])
    }

    /// Calls `each` with every query that has candidates in `items`. Returns the distances that it took.
    fn each_query(
        &self,
        items: &[WorkItem],
        mut each: impl FnMut(u32, &mut Vec<Candidate>),
    ) -> u64 {
        let ([left, right], mut found, mut evaluations) = (self.packed_pair.sides(), Vec::new(), 0);
        let mut find: Finder = self.search.finder();
        for item in items {
            for query in self.search.tiles().queries_of(item.tile, &self.packed_pair.left) {
                found.clear();
                evaluations += find(query, item.skip..item.skip + item.take, &mut found);
                let (first_left_out, left_out) = self.keep.left_out(left.head(query)[0]);
                if left_out > 0 {
                    found.retain(|it| {
                        right.head(it.place)[0].wrapping_sub(first_left_out) >= left_out
                    });
                }
                if !found.is_empty() {
                    each(query, &mut found);
                }
            }
        }
        evaluations
    }

    pub fn chunk(&self, items: &[WorkItem], feeding: Feeding) -> Feed {
        let filter = |items: &[WorkItem]| {
            let (mut probes, mut places, mut own) = (Vec::new(), Vec::new(), Vec::new());
            self.each_query(items, |query, found| {
                own.clear();
                own.extend(found.extract_if(.., |it| it.tag == Feeding::ON_HOST));
                self.space.retain_matches(&self.packed_pair, query, &mut own);
                places.extend(
                    found.iter().map(|it| it.place).chain(own.iter().map(|it| it.place | VERIFIED)),
                );
                probes.push([query, places.len() as u32]);
            });
            (probes, places)
        };
        let share = items.len().div_ceil(4 * rayon::current_num_threads());
        let parts: Vec<_> = items.par_chunks(share).with_max_len(1).map(filter).collect();
        let probes: usize = parts.iter().map(|(probes, _)| probes.len()).sum();
        let mut words = vec![probes as u32];
        let mut start = 1 + 2 * probes as u32;
        for (probes, places) in &parts {
            words.extend(probes.iter().flat_map(|&[query, end]| [query, start.wrapping_add(end)]));
            start = start.wrapping_add(places.len() as u32);
        }
        let parts =
            [words].into_iter().chain(parts.into_iter().map(|(_, places)| places)).collect();
        Feed { parts, most_words: feeding.most_candidates }
    }
}

impl<S: Space> CpuSearch for PackedSearchOnCpu<'_, S> {
    fn ledger(&self) -> Ledger {
        self.ledger_of(self.search.spans(), None)
    }

    fn search(&self, items: &[WorkItem], detail: Detail, out: &mut RunBuffer) {
        let [left, right] = self.packed_pair.sides();
        out.ids.clear();
        let of_finding = self.each_query(items, |query, found| {
            out.evaluations += found.len() as u64;
            out.rechecks += self.space.retain_matches(&self.packed_pair, query, found);
            self.search.retain_once(query, found);
            out.matches += found.len();
            if !found.is_empty() && detail > Detail::Total {
                let (start, len) = (out.ids.len() as u32, found.len() as u32);
                out.runs.push(Run { left_id: left.head(query)[0], start, len });
            }
            if detail >= Detail::Ids {
                out.ids.extend(found.iter().map(|it| right.head(it.place)[0]));
            }
        });
        out.evaluations += of_finding;
    }
}
