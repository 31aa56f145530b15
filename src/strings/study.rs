//! Estimates the work of each method from a sample of both sides.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::census::Histogram;
use super::segments::{Probe, Scheme, Segments};
use super::space::StringSpace;
use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::driver::{Side, Workload};
use crate::packed::signatures::Signatures;
use crate::packed::{MOST_STEPS, Meeting, Method, Packed, Space, Stage};

/// A sample has about one pair for this many of the join's.
const PAIRS_A_SAMPLED_PAIR: f64 = 20_000.0;
const MOST_SAMPLED: usize = 2048;
const MOST_SAMPLED_BYTES: u64 = 1 << 20;
/// The sampled queries that scan signatures, and the survivors of each that are compared.
const SCANNING_QUERIES: usize = 128;
const COMPARED_SURVIVORS: usize = 16;
const MOST_SAMPLED_PROBES: usize = 1 << 13;
/// With more pairs of lengths, the probes would take too long to list.
const MOST_LENGTH_PAIRS: usize = 1 << 15;
/// About what a probe, and an entry that it finds, cost in signatures of a scan.
const PROBE_COST: f64 = 200.0;
const ENTRY_COST: f64 = 6.0;
/// Of telling whether an earlier probe has found a match too.
const STEPS_A_PROBE: f64 = 3.0;

/// For comparing the stages of a search for the nearest, before an engine is chosen.
pub fn rough_cost(work: &Workload, is_scan: bool) -> f64 {
    let filtering = if is_scan { work.candidates } else { ENTRY_COST * work.candidates };
    filtering + PROBE_COST * (work.lookups + work.sorted_items) + 5.0 * work.steps
}

pub struct Study {
    sample: Meeting,
    /// The queries and the items of the join; a self-join for pairs does half of the work for each query.
    sizes: [f64; 2],
    copied_items: f64,
    usual_len: u32,
}

impl Study {
    pub fn new(space: &StringSpace, is_halved: bool) -> Result<Self> {
        let [queries, items] = [Side::Left, Side::Right].map(|side| space.len(side));
        let sizes = [f64::from(queries) / if is_halved { 2.0 } else { 1.0 }, f64::from(items)];
        let longer = queries.max(items).max(1);
        let affordable = MOST_SAMPLED_BYTES * u64::from(longer) / space.record_bytes(longer);
        let len =
            ((sizes[0] * sizes[1] / PAIRS_A_SAMPLED_PAIR).sqrt() as usize).clamp(32, MOST_SAMPLED);
        let len = len.min(affordable as usize).max(2);
        // Alternate ones, so that a self-join's item never meets itself.
        let side = |side: Side| {
            let ids = match space.is_self_join() {
                true => {
                    sampled_ids(items, 2 * len).into_iter().skip(side as usize).step_by(2).collect()
                }
                false => sampled_ids(space.len(side), len),
            };
            Result::Ok(Arc::new(Packed::plain(space.pack(side, &space.order(side, ids)?)?)))
        };
        let (left, right) = rayon::join(|| side(Side::Left), || side(Side::Right));
        let sample = Meeting { left: left?, right: right?, later_only: false };
        let heads = sample.left.records.heads();
        let usual_len = heads.get(heads.len() / 2).map_or(0, |head| head[1]);
        let copied_items = sizes[1] + if is_halved { 0.0 } else { f64::from(queries) };
        Ok(Self { sample, sizes, copied_items, usual_len })
    }

    pub fn usual_len(&self) -> u32 {
        self.usual_len
    }

    /// Of one comparison.
    pub fn steps(&self, space: &StringSpace) -> f64 {
        4.0 + f64::from(space.items.steps(self.usual_len, space.limit.most(self.usual_len)))
    }

    /// What a count on so many sampled queries stands for.
    fn scaled(&self, count: f64, queries: usize) -> f64 {
        count * self.sizes[0] * self.sizes[1]
            / (queries as f64 * f64::from(self.sample.right.len)).max(1.0)
    }

    fn some_queries(&self, most: usize) -> Vec<u32> {
        sampled_ids(self.sample.left.len, most.max(1))
    }

    pub fn signatures<'s>(&self, space: &StringSpace<'s>) -> Stage<'s, StringSpace<'s>> {
        let (search, queries) =
            (Signatures.search(space, self.sample.clone()), self.some_queries(SCANNING_QUERIES));
        let of_query = |&query: &u32| {
            let mut found = Vec::new();
            search.find(query, 0..self.sample.right.len, &mut found);
            let survivors = found.len() as f64;
            if space.steps(self.sample.left.records.head(query)) > MOST_STEPS {
                return [survivors, survivors];
            }
            let mut tried: Vec<_> = sampled_ids(found.len() as u32, COMPARED_SURVIVORS)
                .iter()
                .map(|&at| found[at as usize])
                .collect();
            let share = survivors / tried.len().max(1) as f64;
            space.retain_matches(&self.sample, query, &mut tried);
            [survivors, share * tried.len() as f64]
        };
        let counts: Vec<_> = queries.par_iter().with_min_len(16).map(of_query).collect();
        let [survivors, matches] = [0, 1]
            .map(|at| self.scaled(counts.iter().map(|counts| counts[at]).sum(), queries.len()));

        let [left, right] = [Side::Left, Side::Right].map(|side| space.items.histogram(side));
        let ends: Vec<f64> = std::iter::once(0.0)
            .chain(right.iter().scan(0.0, |sum, &(_, count)| {
                *sum += f64::from(count);
                Some(*sum)
            }))
            .collect();
        let pairs_of = |&(len, count): &(u32, u32)| {
            let [shortest, longest] = space.lengths_near(space.limit, len);
            let below = |len: u32| ends[right.partition_point(|&(other, _)| other < len)];
            f64::from(count) * (below(longest + 1) - below(shortest))
        };
        let queries = f64::from(space.len(Side::Left)).max(1.0);
        let work = Workload {
            copied_items: self.copied_items,
            item_words: space.record_bytes(space.len(Side::Right)) as f64
                / 4.0
                / self.sizes[1].max(1.0),
            candidates: left.iter().map(pairs_of).sum::<f64>() * self.sizes[0] / queries,
            compared_words: 2.0 * space.items.shape().signature_columns as f64,
            survivors,
            steps: survivors * self.steps(space),
            matches: Some(matches),
            ..Workload::default()
        };
        Stage { space: space.clone(), method: Arc::new(Signatures), work }
    }

    /// `None` if the probes alone would cost more than the `scan`, unless the caller insists.
    pub fn segments<'s>(
        &self,
        scan: &Stage<'s, StringSpace<'s>>,
        key_segments: usize,
        is_forced: bool,
    ) -> Option<Stage<'s, StringSpace<'s>>> {
        let (space, [left, right]) = (&scan.space, self.sample.sides());
        let scheme = Scheme { key_segments, limit: space.limit, has_gaps: space.items.has_gaps() };
        let [all_left, all_right] =
            [Side::Left, Side::Right].map(|side| space.items.histogram(side));
        let probes_for = |len: u32, lengths: &Histogram| -> Vec<Probe> {
            scheme
                .near(lengths, len)
                .iter()
                .flat_map(|&(other, _)| scheme.probes(len, other))
                .collect()
        };
        let length_pairs: usize =
            all_left.iter().map(|&(len, _)| scheme.near(all_right, len).len()).sum();
        if !is_forced && length_pairs > MOST_LENGTH_PAIRS {
            return None;
        }
        let usual_probes = probes_for(self.usual_len, all_right).len().max(1);
        if !is_forced
            && self.sizes[0] * usual_probes as f64 * PROBE_COST > rough_cost(&scan.work, true)
        {
            return None;
        }

        let table_of = |probe: &Probe, records, at| {
            let key = space.items.key(records, at, probe);
            u64::from(probe.candidate_len << 6 | probe.table) << 32 | u64::from(key)
        };
        let (mut keys, mut tables) = (Vec::new(), HashMap::new());
        for (at, &[_, len, ..]) in (0..).zip(right.heads()) {
            let tables = tables.entry(len).or_insert_with(|| scheme.tables(len));
            keys.extend(tables.iter().map(|own| table_of(own, right, at)));
        }
        keys.sort_unstable();
        let queries = self.some_queries(MOST_SAMPLED_PROBES / usual_probes);
        let (mut probes, mut lookups, mut entries) = ((u32::MAX, Vec::new()), 0, 0);
        for &query in &queries {
            let len = left.head(query)[1];
            if probes.0 != len {
                probes = (len, probes_for(len, all_right));
            }
            lookups += probes.1.len();
            for probe in &probes.1 {
                let first = table_of(probe, left, query);
                let end = first + if probe.segment_count == 0 { 1 << 32 } else { 1 };
                let from = &keys[keys.partition_point(|&key| key < first)..];
                entries += from.iter().take_while(|&&key| key < end).count();
            }
        }
        // A self-join skips the shorter lengths, but probes all of its own.
        let share = if self.sizes[0] < f64::from(space.len(Side::Left)) { 1.3 } else { 1.0 };
        let lookups = share * self.sizes[0] * lookups as f64 / queries.len().max(1) as f64;
        let candidates = share * self.scaled(entries as f64, queries.len()) + 2.0 * lookups;
        let matches = scan.work.matches.unwrap_or(0.0);
        let earlier_probes =
            usual_probes as f64 / scheme.near(all_right, self.usual_len).len().max(1) as f64;
        // Strings that share a key pass the filter more often than others, and a match has several keys.
        let survivors =
            (3.0 * matches + 0.3 * scan.work.survivors.min(candidates / 4.0)).min(candidates);
        let work = Workload {
            sorted_items: self.sizes[1] * keys.len() as f64 / right.len.max(1) as f64,
            lookups,
            candidates,
            compared_words: 2.0 * ENTRY_COST,
            survivors,
            steps: survivors * self.steps(space) + 3.0 * matches * earlier_probes * STEPS_A_PROBE,
            ..scan.work
        };
        Some(Stage { space: space.clone(), method: Arc::new(Segments::new(scheme)), work })
    }
}
