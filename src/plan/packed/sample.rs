//! A sample of both sides, on which the planner tries its methods.

use std::sync::Arc;

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::candidates::Workload;
use crate::candidates::packed::block::{Packed, PackedPair};
use crate::candidates::packed::method::{Method, Search, ThresholdStage};
use crate::candidates::packed::signatures::{Sieve, Signatures};
use crate::candidates::packed::space::{Signed, Space};
use crate::data::records::MOST_STEPS;
use crate::data::sizes::near_pairs;
use crate::exec::Side;

/// A sample has about one pair for this many of the join's.
const PAIRS_A_SAMPLED_PAIR: f64 = 20_000.0;
const MOST_SAMPLED: usize = 2048;
const MOST_SAMPLED_BYTES: u64 = 1 << 20;
/// The sampled queries that are searched, and the survivors of each that are compared.
const TRIED_QUERIES: usize = 128;
const COMPARED_SURVIVORS: usize = 16;

pub struct Sample {
    /// The sampled ids of each side, in the space's order.
    pub ids: [Vec<u32>; 2],
    /// The queries and the items of the join. One that is halved does half of the work for each query.
    pub sizes: [f64; 2],
    pub is_halved: bool,
}

impl Sample {
    pub fn new(space: &impl Space, is_halved: bool) -> Result<Self> {
        let [queries, items] = [Side::Left, Side::Right].map(|side| space.len(side));
        let sizes = [f64::from(queries) / if is_halved { 2.0 } else { 1.0 }, f64::from(items)];
        let longer = queries.max(items).max(1);
        let affordable = MOST_SAMPLED_BYTES * u64::from(longer) / space.record_bytes(longer);
        let len =
            ((sizes[0] * sizes[1] / PAIRS_A_SAMPLED_PAIR).sqrt() as usize).clamp(32, MOST_SAMPLED);
        let len = len.min(affordable as usize).max(2);
        // Alternate ones, so that a self-join's item never meets itself.
        let ids_of = |side: Side| match space.is_self_join() {
            true => space.order(
                side,
                sampled_ids(items, 2 * len).into_iter().skip(side as usize).step_by(2).collect(),
            ),
            false => space.order(side, sampled_ids(space.len(side), len)),
        };
        Ok(Self { ids: [ids_of(Side::Left)?, ids_of(Side::Right)?], sizes, is_halved })
    }

    pub fn packed_pair(&self, space: &impl Space) -> Result<PackedPair> {
        let pack = |side: Side| {
            space.pack(side, &self.ids[side as usize]).map(Packed::plain).map(Arc::new)
        };
        let (left, right) = rayon::join(|| pack(Side::Left), || pack(Side::Right));
        Ok(PackedPair { left: left?, right: right?, later_only: false })
    }

    /// What a count on so many sampled queries stands for.
    pub fn scaled(&self, count: f64, queries: usize) -> f64 {
        count * self.sizes[0] * self.sizes[1] / (queries * self.ids[1].len()).max(1) as f64
    }

    pub fn some_queries(&self, most: usize) -> Vec<u32> {
        sampled_ids(self.ids[0].len() as u32, most.max(1))
    }

    /// The pairs of the whole join that would survive this search's filters, and those that would match.
    /// Its candidates are numbered up to `end`.
    pub fn outcome(
        &self,
        space: &impl Space,
        packed_pair: &PackedPair,
        search: &dyn Search,
        end: u32,
    ) -> [f64; 2] {
        let queries = self.some_queries(TRIED_QUERIES);
        let of_query = |&query: &u32| {
            let mut found = Vec::new();
            search.find(query, 0..end, &mut found);
            let survivors = found.len() as f64;
            if space.steps(packed_pair.left.records.head(query)) > MOST_STEPS {
                return [survivors, survivors];
            }
            let mut tried: Vec<_> = sampled_ids(found.len() as u32, COMPARED_SURVIVORS)
                .iter()
                .map(|&at| found[at as usize])
                .collect();
            let share = survivors / tried.len().max(1) as f64;
            space.retain_matches(packed_pair, query, &mut tried);
            search.retain_once(query, &mut tried);
            [survivors, share * tried.len() as f64]
        };
        let counts: Vec<_> = queries.par_iter().with_min_len(16).map(of_query).collect();
        [0, 1].map(|at| self.scaled(counts.iter().map(|counts| counts[at]).sum(), queries.len()))
    }

    /// The scan of signatures, where one comparison takes about `steps`.
    pub fn scan<'s, S: Signed>(
        &self,
        space: &S,
        packed_pair: &PackedPair,
        steps: f64,
        sieve: Option<Sieve>,
    ) -> Result<ThresholdStage<'s, S>> {
        let method =
            Signatures { columns: packed_pair.right.records.shape.signature_columns, sieve: None };
        let [survivors, matches] = self.outcome(
            space,
            packed_pair,
            &*method.search(space, packed_pair.clone())?,
            packed_pair.right.len,
        );
        let [left, right] = [Side::Left, Side::Right].map(|side| space.histogram(side));
        let pairs = near_pairs(left, right, |len| space.lengths_near(len));
        let work = Workload {
            copied_items: self.sizes[1] + if self.is_halved { 0.0 } else { self.sizes[0] },
            item_words: space.record_bytes(space.len(Side::Right)) as f64
                / 4.0
                / self.sizes[1].max(1.0),
            candidates: pairs / if self.is_halved { 2.0 } else { 1.0 },
            compared_words: 2.0 * method.columns as f64,
            survivors,
            steps: survivors * steps,
            matches: Some(matches),
            ..Workload::default()
        };
        let method = Arc::new(Signatures { sieve, ..method });
        Ok(ThresholdStage { space: space.clone(), method, work })
    }
}
