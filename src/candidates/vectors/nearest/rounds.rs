//! The rounds of a search for the nearest vectors.
//!
//! First the queries are searched where they lie, and then under each image of a periodic box that
//! may hold something nearer. Either search is followed by rounds for the rows that a GPU could not
//! certify: on the GPU with more effort if that may help, and last on the CPU.

use std::sync::Arc;

use rayon::prelude::*;

use super::hybrid::Hybrid;
use super::index::{Effort, NearestIndex};
use super::on_gpu::{LONGER_LISTS, MOST_DIMENSIONS, MOST_HELD_K, MOST_K};
use super::ranking::ByDefinition;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::candidates::ranking::{Ranking, keep_first};
use crate::candidates::search::{BestSearch, InPlace, Round, RowsSoFar, RunsARow};
use crate::data::vectors::periodic::PeriodicBox;
use crate::exec::sink::{Coverage, Part, Run};
use crate::exec::{Candidates, Pass, Processor, Queries, Rows};
use crate::gpu::memory::{Buffer, Scratch};
use crate::measures::common::criterion::Criterion;

/// The share of the progress that is kept for all rounds after the first.
const LATER_ROUNDS: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
enum Attempt {
    First,
    /// For the points that a self-join's [thinned](crate::candidates::vectors::layout::Thinned) blocks leave out.
    Copies,
    Again(Effort),
    /// On the CPU, by the definition.
    Exact,
}

const ATTEMPTS: [Attempt; 5] = [
    Attempt::First,
    Attempt::Copies,
    Attempt::Again(Effort::Thorough),
    Attempt::Again(Effort::Unfiltered),
    Attempt::Exact,
];

pub struct NearestSearch<'s> {
    pub index: NearestIndex<'s>,
    pub hybrid: Option<Hybrid>,
    /// Fewer unsettled queries than this go straight to the CPU.
    pub least_retried: u32,
}

impl<'s> NearestSearch<'s> {
    fn is_self_join(&self) -> bool {
        self.index.sides.points().0.is_none()
    }

    fn is_trial(&self) -> bool {
        self.hybrid.is_some_and(|hybrid| hybrid.is_trial())
    }

    fn imaged_box(&self) -> Option<&PeriodicBox> {
        self.index.points()[0].imaged_box().filter(|_| !self.is_trial())
    }

    fn suits_a_gpu(&self) -> bool {
        let NearestIndex { k, criterion, .. } = self.index;
        k <= MOST_K
            && self.index.points()[0].dimensions() <= MOST_DIMENSIONS
            && !criterion.is_folded()
    }

    fn pass<'p>(
        &self,
        index: NearestIndex<'p>,
        queries: Queries,
        processor: Processor,
    ) -> Pass<'p> {
        let coverage = self.is_self_join().then_some(Coverage::WholeRows);
        Pass { candidates: Arc::new(index), queries, coverage, processor }
    }

    fn unshifted(&self, rows: Rows) -> Queries {
        match rows {
            Rows::Range(rows) => {
                Queries::of_range(rows, self.is_self_join().then(|| self.index.points()[1].len()))
            }
            listed => Queries::Rows(listed),
        }
    }

    fn all_queries(&self) -> Queries {
        self.unshifted(Rows::Range(0..self.index.points()[0].len()))
    }

    /// As [`BestSearch::round`], where only the `first_rows` are searched.
    pub fn round_on<'r>(
        &'r self,
        first_rows: impl FnOnce() -> Result<Rows>,
        number: usize,
        so_far: &'r dyn RowsSoFar,
        has_gpu: bool,
    ) -> Result<Option<Round<'r>>> {
        let (attempt, period) = (
            ATTEMPTS[number % ATTEMPTS.len()],
            self.imaged_box().filter(|_| number >= ATTEMPTS.len()),
        );
        let index: NearestIndex<'r> = self.index.clone();
        let mut index = NearestIndex { so_far: Some(so_far), ..index };
        let rows = match attempt {
            Attempt::First => first_rows()?,
            Attempt::Copies => {
                let shares_blocks = period.is_none()
                    && matches!(self.unshifted(Rows::Range(so_far.rows())), Queries::RightSide(_));
                match index.layout.thinned.as_ref().filter(|_| shares_blocks) {
                    Some(thinned) => thinned.left_out.try_clone()?,
                    None => return Ok(None),
                }
            }
            Attempt::Again(Effort::Unfiltered) if index.layout.sketcher.is_none() => {
                return Ok(None);
            }
            Attempt::Again(_) | Attempt::Exact => Rows::List(so_far.take_unsettled()),
        };
        if rows.len() == 0 {
            return Ok(None);
        }
        let mut queries = match period {
            Some(period) => Self::images(period, &mut index, &rows)?,
            None => self.unshifted(rows),
        };
        // The plan weighed the upload for the sums against all queries.
        let has_most = queries.len() > index.points()[0].len() / 2;
        index.summed_term.take_if(|_| attempt != Attempt::First || !has_most);
        let (has_gpu, mut meanwhile, mut redone_queries) = (has_gpu && self.suits_a_gpu(), None, 0);
        let processor = match (attempt, self.hybrid) {
            (Attempt::First | Attempt::Copies, None) if has_gpu => Processor::Planned,
            (Attempt::First, Some(hybrid)) if has_gpu && period.is_none() => {
                let [left, right] = index.points().map(|points| *points.table());
                let [for_gpu, for_cpu] =
                    hybrid.split(so_far.rows(), [&left, &right], &index.layout.profile, index.k)?;
                queries = Queries::Rows(Rows::List(for_gpu));
                meanwhile = Some(self.pass(
                    index.clone(),
                    Queries::Rows(Rows::List(for_cpu)),
                    Processor::Cpu,
                ));
                Processor::Planned
            }
            (Attempt::First | Attempt::Copies, _) => Processor::Cpu,
            (Attempt::Again(effort), None)
                if has_gpu
                    && queries.len() >= self.least_retried
                    && index.k + LONGER_LISTS <= MOST_K =>
            {
                index.effort = effort;
                Processor::PlannedIfItFits
            }
            (Attempt::Again(_) | Attempt::Exact, _) => {
                (index.uses_kiddo, redone_queries) = (false, queries.len());
                Processor::Cpu
            }
        };
        Ok(Some(Round {
            given_queries: if attempt == Attempt::First { queries.len() } else { 0 },
            pass: self.pass(index, queries, processor),
            meanwhile,
            runs: if period.is_some() { RunsARow::Many } else { RunsARow::One },
            redone_queries,
            done: 1.0 - LATER_ROUNDS / (number + 1) as f64,
        }))
    }

    /// The images that may hold something nearer for some of `rows`. `index` is narrowed to them.
    fn images(period: &PeriodicBox, index: &mut NearestIndex, rows: &Rows) -> Result<Queries> {
        let (left, criterion) = (*index.points()[0].table(), index.criterion.blurred_in(period));
        let reach_at = |rank| criterion.at_rank(rank).radii(left.dimensions).outer;
        let worst = index.so_far.and_then(RowsSoFar::worst_kth).unwrap_or(criterion.threshold());
        let reach_of = |id| reach_at(index.farthest(id));
        let segments = period.images(&left.given, rows, false, reach_at(worst), reach_of)?;
        let farthest = segments.par_iter().flat_map(|segment| {
            (0..segment.rows.len()).into_par_iter().map(|at| index.farthest(segment.rows.id(at)))
        });
        index.criterion = criterion.at_rank(farthest.reduce(|| 0.0, f64::max));
        Queries::of_segments(&segments)
    }
}

impl BestSearch for NearestSearch<'_> {
    fn k(&self) -> usize {
        self.index.k
    }

    fn rows_are_full(&self) -> bool {
        self.index.criterion.accepts_all() && self.index.own_radii.is_none() && !self.is_trial()
    }

    fn keeps_ranks(&self) -> bool {
        false
    }

    fn ranking(&self, control: &Control) -> Result<Box<dyn Ranking + '_>> {
        let NearestIndex { sides, criterion, own_radii, .. } = self.index;
        sides.bring_to_host(control)?;
        Ok(Box::new(ByDefinition {
            sides: self.index.points().map(|it| *it.table()),
            criterion,
            own_radii,
        }))
    }

    fn round_count(&self) -> usize {
        ATTEMPTS.len() * (1 + usize::from(self.imaged_box().is_some()))
    }

    fn round<'r>(
        &'r self,
        number: usize,
        so_far: &'r dyn RowsSoFar,
        has_gpu: bool,
    ) -> Result<Option<Round<'r>>> {
        self.round_on(|| Ok(Rows::Range(so_far.rows())), number, so_far, has_gpu)
    }

    fn preparation(&self) -> Result<Vec<Pass<'_>>> {
        Ok(vec![self.pass(self.index.clone(), self.all_queries(), Processor::Planned)])
    }

    fn in_place(&self) -> Option<&dyn InPlace> {
        let can_place = self.index.layout.method.order.curve().is_some()
            && self.rows_are_full()
            && (1..=MOST_HELD_K).contains(&self.index.k)
            && matches!(self.index.criterion, Criterion::Within(..))
            && self.imaged_box().is_none();
        can_place.then_some(self)
    }
}

impl InPlace for NearestSearch<'_> {
    fn placing_pass(&self, ids: Option<&Buffer>) -> Pass<'_> {
        let index =
            NearestIndex { placed_in: ids.map(|ids| Arc::new(ids.share())), ..self.index.clone() };
        self.pass(index, self.all_queries(), Processor::Planned)
    }

    fn redoing_pass(&self, unsettled: Vec<u32>, control: &Control) -> Result<Option<Pass<'_>>> {
        self.index.sides.bring_to_host(control)?;
        // Each of several blocks would give a row of its own.
        let is_one_block = self.index.host_block_len() >= self.index.points()[1].len();
        let (index, queries) = (self.index.clone(), Queries::Rows(Rows::List(unsettled)));
        Ok(is_one_block.then(|| self.pass(index, queries, Processor::Cpu)))
    }

    fn settle_rows(&self, Part { runs, ids, .. }: Part, scratch: Scratch) -> Result<Vec<u32>> {
        let ([left, right], NearestIndex { k, criterion, .. }) = (self.index.points(), &self.index);
        let (first, dimensions) = (runs.first().map_or(0, |run| run.start), left.dimensions());
        let ids = &ids[first as usize..runs.last().map_or(0, |run| run.start + run.len) as usize];
        let left_ids: Vec<u32> = runs.iter().map(|run| run.left_id).collect();
        let (queries, points) =
            (left.rows(&left_ids, Some(scratch))?, right.rows(ids, Some(scratch))?);
        let settle = |ranked: &mut Vec<_>, (settled, run, query): (&mut [u32], &Run, &[f64])| {
            let own = (run.start - first) as usize..(run.start - first + run.len) as usize;
            let point = |at: usize| &points[at * dimensions..][..dimensions];
            ranked.extend(own.map(|at| (criterion.value(query, point(at)), ids[at])));
            keep_first(ranked, *k);
            settled[0] = run.left_id;
            settled[1..].iter_mut().zip(ranked.drain(..)).for_each(|(place, (_, id))| *place = id);
        };
        let mut settled = column::zeroed(runs.len() * (k + 1))?;
        let each = (settled.par_chunks_mut(k + 1), runs, queries.par_chunks(dimensions));
        each.into_par_iter().with_min_len(64).for_each_init(Vec::new, settle);
        Ok(settled)
    }
}
