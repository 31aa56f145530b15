//! Estimates the work of each method from a sample of both sides.

use std::collections::HashMap;
use std::sync::Arc;

use super::segments::{Probe, Scheme, Segments};
use super::space::StringSpace;
use crate::base::error::Result;
use crate::driver::{Side, Workload};
use crate::packed::{Meeting, Sample, Stage};

const MOST_SAMPLED_PROBES: usize = 1 << 13;
/// With more pairs of lengths, the probes would take too long to list.
const MOST_LENGTH_PAIRS: usize = 1 << 15;
/// About what a probe, and an entry that it finds, cost in signatures of a scan.
const PROBE_COST: f64 = 200.0;
const ENTRY_COST: f64 = 6.0;
/// A scan has to cost this much for each pair of lengths to repay listing their probes.
const LENGTH_PAIR_COST: f64 = 1e6;
/// Of telling whether an earlier probe has found a match too.
const STEPS_A_PROBE: f64 = 3.0;

/// For comparing the stages of a search for the nearest, before an engine is chosen.
pub fn rough_cost(work: &Workload, is_scan: bool) -> f64 {
    let filtering = if is_scan { work.candidates } else { ENTRY_COST * work.candidates };
    filtering + PROBE_COST * (work.lookups + work.sorted_items) + 5.0 * work.steps
}

pub struct Study {
    sample: Sample,
    meeting: Meeting,
    usual_len: u32,
}

impl Study {
    pub fn new(space: &StringSpace, is_halved: bool) -> Result<Self> {
        let sample = Sample::new(space, is_halved)?;
        let meeting = sample.meeting(space)?;
        let heads = meeting.left.records.heads();
        Ok(Self {
            usual_len: heads.get(heads.len() / 2).map_or(0, |head| head[1]),
            sample,
            meeting,
        })
    }

    pub fn usual_len(&self) -> u32 {
        self.usual_len
    }

    /// Of one comparison.
    pub fn steps(&self, space: &StringSpace) -> f64 {
        4.0 + f64::from(space.items.steps(self.usual_len, space.limit.most(self.usual_len)))
    }

    pub fn signatures<'s>(&self, space: &StringSpace<'s>) -> Stage<'s, StringSpace<'s>> {
        self.sample.scan(space, &self.meeting, self.steps(space))
    }

    /// `None` if the probes alone would cost more than the `scan`, or find as much, unless the caller insists.
    pub fn segments<'s>(
        &self,
        scan: &Stage<'s, StringSpace<'s>>,
        key_segments: usize,
        is_forced: bool,
    ) -> Option<Stage<'s, StringSpace<'s>>> {
        let (space, [left, right]) = (&scan.space, self.meeting.sides());
        let scheme = Scheme {
            key_segments,
            limit: space.limit,
            has_gaps: space.items.has_gaps(),
            always_probes: is_forced,
        };
        let [all_left, all_right] =
            [Side::Left, Side::Right].map(|side| space.items.histogram(side));
        let probes_for = |len: u32| -> Vec<Probe> {
            scheme.probes(len, all_right).flat_map(|(_, probes)| probes).collect()
        };
        let length_pairs: usize =
            all_left.iter().map(|&(len, _)| scheme.near(all_right, len).len()).sum();
        let affordable = (rough_cost(&scan.work, true) / LENGTH_PAIR_COST) as usize;
        if !is_forced && length_pairs > affordable.min(MOST_LENGTH_PAIRS) {
            return None;
        }
        let usual_probes = probes_for(self.usual_len).len().max(1);
        if !is_forced
            && self.sample.sizes[0] * usual_probes as f64 * PROBE_COST
                > rough_cost(&scan.work, true)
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
        let queries = self.sample.some_queries(MOST_SAMPLED_PROBES / usual_probes);
        let (mut probes, mut lookups, mut entries) = ((u32::MAX, Vec::new()), 0, 0);
        for &query in &queries {
            let len = left.head(query)[1];
            if probes.0 != len {
                probes = (len, probes_for(len));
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
        let share = if self.sample.is_halved { 1.3 } else { 1.0 };
        let lookups = share * self.sample.sizes[0] * lookups as f64 / queries.len().max(1) as f64;
        let candidates = share * self.sample.scaled(entries as f64, queries.len()) + 2.0 * lookups;
        if !is_forced && candidates > scan.work.candidates / 2.0 {
            return None;
        }
        let matches = scan.work.matches.unwrap_or(0.0);
        let earlier_probes =
            usual_probes as f64 / scheme.near(all_right, self.usual_len).len().max(1) as f64;
        // Strings that share a key pass the filter more often than others, and a match has several keys.
        let survivors =
            (3.0 * matches + 0.3 * scan.work.survivors.min(candidates / 4.0)).min(candidates);
        let work = Workload {
            sorted_items: self.sample.sizes[1] * keys.len() as f64 / right.len.max(1) as f64,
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
