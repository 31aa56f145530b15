//! The k nearest by rounds of threshold joins, under any method.
//!
//! Each round takes three times as many items as all before it, drawn by a hash of their ids. About
//! 3k of them then beat a query's k-th so far, whatever the order of the input.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::index::PackedIndex;
use super::layouts::LayoutCache;
use super::method::ThresholdStage;
use super::space::Space;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::sampling::scramble;
use crate::candidates::ranking::{MOST_PREFETCHED, Ranked, Ranking};
use crate::candidates::search::{BestSearch, Round, RowsSoFar, RunsARow};
use crate::data::copies::Distinct;
use crate::exec::sink::Coverage;
use crate::exec::{Pass, Processor, Queries, Rows, Side};

/// A stage starts with few enough items to give a query about this many matches for each of its k.
/// That must not depend on the number of queries, or an index's rounds would not serve other joins.
const FIRST_MATCHES: f64 = 12.0;
const HASHES: u64 = 1 << 32;

/// A space whose queries can each have a threshold of their own.
pub trait Rankable: Space {
    /// Adds those of `ids` that are within the threshold.
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>);

    /// Starts loading what [`rank`](Self::rank) will read.
    fn prefetch(&self, left_id: u32, ids: &[u32]);

    /// What turns a rank into the value that a result holds: 1 or −1.
    fn sign(&self) -> f64;

    fn accepts_all(&self) -> bool;

    /// Whether the threshold takes in an entry of this query's row.
    fn covers(&self, left_id: u32, entry: Ranked) -> bool;

    /// The same, where a match also has to come before the k-th of its row.
    fn bounded_by(&self, best: &dyn RowsSoFar) -> Result<Self>;

    /// The bytes of a right item, which are equal only for equal items.
    fn content(&self, id: u32) -> &[u8];
}

pub struct RoundPlan<'p, S> {
    stages: Vec<ThresholdStage<'p, S>>,
    /// A stage's number, and the hashes of the ids that it takes.
    rounds: Vec<(usize, Range<u64>)>,
    k: usize,
    layouts: Arc<LayoutCache>,
    control: Control<'static>,
    useful_ids: OnceLock<Vec<u32>>,
}

impl<'p, S: Rankable> RoundPlan<'p, S> {
    pub fn new(
        stages: Vec<ThresholdStage<'p, S>>,
        k: usize,
        layouts: Arc<LayoutCache>,
        control: Control<'static>,
    ) -> Self {
        let space = &stages[0].space;
        let k =
            k.min((space.len(Side::Right) as usize).saturating_sub(space.is_self_join().into()));
        let mut rounds = Vec::new();
        for (number, stage) in stages.iter().enumerate() {
            let a_query =
                stage.work.matches.unwrap_or(0.0) / f64::from(space.len(Side::Left).max(1));
            let splits =
                (a_query / (FIRST_MATCHES * k.max(2) as f64)).max(1.0).log(4.0).ceil() as u32;
            let end = |later: u32| HASHES >> (2 * later);
            let start = |later| if later == splits { 0 } else { end(later + 1) };
            rounds.extend((0..=splits).rev().map(|later| (number, start(later)..end(later))));
        }
        Self { stages, rounds, k, layouts, control, useful_ids: OnceLock::new() }
    }

    fn space(&self) -> &S {
        &self.stages[self.stages.len() - 1].space
    }

    /// More than k + 1, in steps, so that an index's layouts serve other k too.
    fn most_copies(&self) -> usize {
        (self.k + 1).next_power_of_two().max(32)
    }

    /// The right side without the later copies of an item, which no row can hold. Masses of copies
    /// would otherwise take quadratic time.
    fn find_useful_ids(&self) -> Result<Vec<u32>> {
        let (space, len) = (self.space(), self.space().len(Side::Right));
        let missing = space.missing(Side::Right);
        let content_of = |id| missing.binary_search(&id).is_err().then(|| space.content(id));
        match Distinct::of(len, content_of)? {
            Some(distinct) => distinct.first_of_each(self.most_copies()),
            None => column::generate(len as usize, |id| id as u32),
        }
    }

    fn right_rows(&self, hashes: &Range<u64>) -> Result<Rows> {
        if self.useful_ids.get().is_none() {
            _ = self.useful_ids.set(self.find_useful_ids()?);
        }
        let ids = self.useful_ids.get().map_or(&[][..], Vec::as_slice);
        let is_drawn = |&id: &u32| hashes.contains(&scramble(id).into());
        Ok(Rows::List(ids.par_iter().with_min_len(1 << 14).copied().filter(is_drawn).collect()))
    }

    /// The pass of the round of that `number`, in `space`.
    fn pass(&self, number: usize, space: S, queries: Vec<u32>) -> Result<Pass<'_>> {
        let (stage_number, hashes) = &self.rounds[number];
        let (stage, len) = (&self.stages[*stage_number], space.len(Side::Right));
        let part = format!("{hashes:?}, {}", self.most_copies());
        let layout =
            self.layouts.get(stage.method.to_string(), part, len, || self.right_rows(hashes))?;
        let coverage = space.is_self_join().then_some(Coverage::WholeRows);
        let index =
            PackedIndex::new(ThresholdStage { space, ..stage.clone() }, layout, &self.control);
        let (candidates, queries) =
            (Arc::new(index.with_own_limits()), Queries::Rows(Rows::List(queries)));
        Ok(Pass { candidates, queries, coverage, processor: Processor::Planned })
    }
}

impl<S: Rankable> Ranking for &RoundPlan<'_, S> {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        self.space().rank(left_id, ids, ranked);
    }

    fn prefetch(&self, left_id: u32, ids: &[u32]) {
        self.space().prefetch(left_id, &ids[..ids.len().min(MOST_PREFETCHED)]);
    }

    fn sign(&self) -> f64 {
        self.space().sign()
    }
}

impl<S: Rankable> BestSearch for RoundPlan<'_, S> {
    fn k(&self) -> usize {
        self.k
    }

    fn rows_are_full(&self) -> bool {
        self.space().accepts_all()
    }

    fn keeps_ranks(&self) -> bool {
        true
    }

    fn ranking(&self, _: &Control) -> Result<Box<dyn Ranking + '_>> {
        Ok(Box::new(self))
    }

    fn round_count(&self) -> usize {
        self.rounds.len()
    }

    fn round<'r>(
        &'r self,
        number: usize,
        best: &'r dyn RowsSoFar,
        _: bool,
    ) -> Result<Option<Round<'r>>> {
        let stage_number = self.rounds[number].0;
        let before = self.stages[..stage_number].last();
        // A row is final once the threshold of an earlier stage takes in its k-th.
        let is_open = |&id: &u32| {
            before.is_none_or(|before| best.kth(id).is_none_or(|kth| !before.space.covers(id, kth)))
        };
        let queries = best.rows().into_par_iter().with_min_len(1 << 14).filter(is_open).collect();
        Ok(Some(Round {
            pass: self.pass(number, self.stages[stage_number].space.bounded_by(best)?, queries)?,
            meanwhile: None,
            runs: RunsARow::Many,
            given_queries: if number == 0 { best.rows().len() as u32 } else { 0 },
            redone_queries: 0,
            // Each round is taken to last as long as all before it.
            done: 0.5f64.powi((self.rounds.len() - 1 - number) as i32),
        }))
    }

    fn preparation(&self) -> Result<Vec<Pass<'_>>> {
        let pass = |(number, (stage, _)): (usize, &(usize, _))| {
            self.pass(number, self.stages[*stage].space.clone(), Vec::new())
        };
        self.rounds.iter().enumerate().map(pass).collect()
    }
}
