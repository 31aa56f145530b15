//! The k nearest by rounds of threshold joins, under any method.
//! `schedule.rs` orders the rounds.

use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::index::{LeftBlocks, PackedIndex};
use super::layouts::{LayoutCache, PackedLayout};
use super::method::{Method, ThresholdStage};
use super::schedule::{self, Abilities, Hashes, Step};
use super::space::Space;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::sampling::scramble;
use crate::candidates::ranking::{MOST_PREFETCHED, Ranked, Ranking};
use crate::candidates::search::{BestSearch, Round, RowsSoFar, RunsARow};
use crate::data::copies::Distinct;
use crate::exec::sink::Coverage;
use crate::exec::{Partitions, Pass, Processor, Queries, Rows, Side};

/// A row of up to so many takes its matches one at a time. A longer one sorts them in.
const MOST_INSERTED_K: usize = 128;
/// For the progress: the share of a search that its early stages are taken to be.
const EARLY_SHARE: f64 = 0.1;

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

    /// The same, where a match also has to come before the k-th of its row. A row needs that
    /// bound only if it `takes_part`.
    fn bounded_by(
        &self,
        best: &dyn RowsSoFar,
        takes_part: impl Fn(u32) -> bool + Sync,
    ) -> Result<Self>;

    /// The same, where a pair may come before the k-th of [either end](Space::tests_both_ends).
    fn for_both_ends(self) -> Self;

    /// The bytes of a right item, which are equal only for equal items.
    fn content(&self, id: u32) -> &[u8];
}

/// What the last stage of a search may do to save work.
#[derive(Clone)]
pub struct Shortcuts<'p, S> {
    /// This gives each query a first bound, in place of many small rounds.
    pub scout: Option<Arc<dyn Method<S> + 'p>>,
    pub mirroring: Mirroring,
}

/// When a self-join meets each pair once. Its method has to [test both ends](Space::tests_both_ends).
#[derive(Clone, Copy, Default)]
pub struct Mirroring {
    pub on_gpu: bool,
    pub on_cpu: bool,
    /// The least share of the rows that the earlier stages leave open.
    pub least_open: f64,
}

/// Some left rows, which are packed once for all the rounds that they take part in.
#[derive(Default)]
struct QueryList {
    ids: Vec<u32>,
    blocks: Arc<Partitions>,
}

/// The rows that a stage has to serve, as its first round finds them.
struct OpenRows {
    all: QueryList,
    /// If the stage is mirrored: those of them that no slice holds.
    unmirrored: Option<QueryList>,
}

pub struct RoundPlan<'p, S> {
    stages: Vec<ThresholdStage<'p, S>>,
    shortcuts: Shortcuts<'p, S>,
    /// Each with the number of its stage.
    rounds: Vec<(usize, Step)>,
    k: usize,
    layouts: Arc<LayoutCache>,
    control: Control<'static>,
    useful_ids: OnceLock<Vec<u32>>,
    /// Of the stage that is running.
    open: Mutex<Option<Arc<OpenRows>>>,
}

impl<'p, S: Rankable> RoundPlan<'p, S> {
    pub fn new(
        stages: Vec<ThresholdStage<'p, S>>,
        shortcuts: Shortcuts<'p, S>,
        k: usize,
        layouts: Arc<LayoutCache>,
        control: Control<'static>,
    ) -> Self {
        let (space, Mirroring { on_gpu, on_cpu, .. }) = (&stages[0].space, shortcuts.mirroring);
        let k =
            k.min((space.len(Side::Right) as usize).saturating_sub(space.is_self_join().into()));
        let of_last = Abilities {
            scouts: shortcuts.scout.is_some(),
            mirrors: (on_gpu || on_cpu) && space.is_self_join() && k <= MOST_INSERTED_K,
        };
        let mut rounds = Vec::new();
        for (number, stage) in stages.iter().enumerate() {
            let a_query =
                stage.work.matches.unwrap_or(0.0) / f64::from(space.len(Side::Left).max(1));
            let can = if number + 1 == stages.len() { of_last } else { Abilities::default() };
            rounds.extend(schedule::steps(a_query, k, can).into_iter().map(|step| (number, step)));
        }
        let (useful_ids, open) = Default::default();
        Self { stages, shortcuts, rounds, k, layouts, control, useful_ids, open }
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

    fn useful_ids(&self) -> Result<&[u32]> {
        if self.useful_ids.get().is_none() {
            _ = self.useful_ids.set(self.find_useful_ids()?);
        }
        Ok(self.useful_ids.get().map_or(&[], Vec::as_slice))
    }

    /// The right items that a step draws, under the `method` that searches them.
    fn layout(&self, method: &dyn Method<S>, step: &Step) -> Result<Arc<PackedLayout>> {
        let (Step::Scout(hashes)
        | Step::Seed(hashes)
        | Step::Rest(hashes)
        | Step::Mirrored { right: hashes, .. }) = step;
        let rows = || {
            let mut ids = select(self.useful_ids()?, |id| is_drawn(hashes, id))?;
            // Similar items often lie together, and each of a scout's windows needs its share of them.
            if matches!(step, Step::Scout(_)) {
                ids.par_sort_unstable_by_key(|&id| scramble(id));
            }
            Ok(Rows::List(ids))
        };
        let part = format!("{hashes:?}, {}", self.most_copies());
        self.layouts.get(method.to_string(), part, self.space().len(Side::Right), rows)
    }

    /// A pass of the round of that `number` in `space`, with no queries yet.
    fn pass(&self, number: usize, space: S, left_blocks: LeftBlocks) -> Result<Pass<'_>> {
        let (stage, step) = &self.rounds[number];
        let mut stage = ThresholdStage { space, ..self.stages[*stage].clone() };
        if let (Step::Scout(_), Some(scout)) = (step, &self.shortcuts.scout) {
            stage.method = scout.clone();
        }
        let layout = self.layout(&*stage.method, step)?;
        let coverage = stage.space.is_self_join().then_some(Coverage::WholeRows);
        let index = PackedIndex::new(stage, layout, &self.control).with_own_limits(left_blocks);
        let (candidates, queries) = (Arc::new(index), Queries::Rows(Rows::List(Vec::new())));
        Ok(Pass { candidates, queries, coverage, processor: Processor::Planned })
    }

    fn directed_pass(
        &self,
        number: usize,
        best: &dyn RowsSoFar,
        queries: &QueryList,
    ) -> Result<Pass<'_>> {
        let space = self.stages[self.rounds[number].0].space.bounded_by(best, |_| true)?;
        let pass = self.pass(number, space, LeftBlocks::Shared(queries.blocks.clone()))?;
        let ids = column::collect(queries.ids.iter().copied())?;
        Ok(Pass { queries: Queries::Rows(Rows::List(ids)), ..pass })
    }

    fn mirrored_pass(
        &self,
        number: usize,
        best: &dyn RowsSoFar,
        [left, right]: [&Hashes; 2],
    ) -> Result<Pass<'_>> {
        let ThresholdStage { space, method, .. } = &self.stages[self.rounds[number].0];
        let space = space.bounded_by(best, |id| is_drawn(left, id) || is_drawn(right, id))?;
        let own = self.layout(&**method, &Step::Rest(left.clone()))?;
        let queries = match left == right {
            true => Queries::RightSide(own.rows.len() as u32),
            false => Queries::Rows(own.rows.try_clone()?),
        };
        let pass = self.pass(number, space.for_both_ends(), LeftBlocks::OfLayout(own))?;
        Ok(Pass { queries, coverage: (left == right).then_some(Coverage::HalfPairs), ..pass })
    }

    fn open_rows(&self, stage: usize, best: &dyn RowsSoFar, has_gpu: bool) -> Result<OpenRows> {
        let (before, rows) = (self.stages[..stage].last(), best.rows());
        // A row is final once the threshold of an earlier stage takes in its k-th.
        let is_open = |id: u32| {
            before.is_none_or(|before| best.kth(id).is_none_or(|kth| !before.space.covers(id, kth)))
        };
        let ids = select(&column::generate(rows.len(), |at| rows.start + at as u32)?, is_open)?;
        let all = QueryList { ids, ..QueryList::default() };

        let Mirroring { on_gpu, on_cpu, least_open } = self.shortcuts.mirroring;
        let is_mirrored =
            |(of, step): &(usize, Step)| *of == stage && matches!(step, Step::Mirrored { .. });
        let may_mirror = self.rounds.iter().any(is_mirrored)
            && if has_gpu { on_gpu } else { on_cpu }
            && rows == (0..self.space().len(Side::Right));
        if !may_mirror {
            return Ok(OpenRows { all, unmirrored: None });
        }
        let useful = self.useful_ids()?;
        let ids = match useful.len() == rows.len() {
            true => Vec::new(),
            false => select(&all.ids, |id| useful.binary_search(&id).is_err())?,
        };
        let pays = (all.ids.len() - ids.len()) as f64 >= least_open * useful.len() as f64;
        Ok(OpenRows { all, unmirrored: pays.then(|| QueryList { ids, ..QueryList::default() }) })
    }

    /// The share of the search that is done after the round of that `number`.
    fn done_after(&self, number: usize, open: &OpenRows) -> f64 {
        let (stage, early_stages) = (self.rounds[number].0, self.stages.len() - 1);
        let share = |(of, step): &(usize, Step)| match (step, &open.unmirrored) {
            _ if *of != stage => 0.0,
            (Step::Mirrored { .. }, None) => 0.0,
            (Step::Rest(_), Some(rest)) => {
                step.share() * rest.ids.len() as f64 / open.all.ids.len().max(1) as f64
            }
            _ => step.share(),
        };
        let sum = |rounds: &[(usize, Step)]| rounds.iter().map(share).sum::<f64>();
        let of_stage = sum(&self.rounds[..=number]) / sum(&self.rounds);
        match early_stages {
            0 => of_stage,
            _ if stage == early_stages => EARLY_SHARE + (1.0 - EARLY_SHARE) * of_stage,
            _ => EARLY_SHARE * (stage as f64 + of_stage) / early_stages as f64,
        }
    }
}

fn is_drawn(hashes: &Hashes, id: u32) -> bool {
    hashes.contains(&scramble(id).into())
}

/// Those of `ids` that are wanted, in their order.
fn select(ids: &[u32], is_wanted: impl Fn(u32) -> bool + Sync) -> Result<Vec<u32>> {
    let of_share = |ids: &[u32]| column::collect(ids.iter().copied().filter(|&id| is_wanted(id)));
    let shares: Vec<_> = ids.par_chunks(1 << 14).map(of_share).collect::<Result<_>>()?;
    let mut all = Vec::new();
    column::reserve(&mut all, shares.iter().map(Vec::len).sum())?;
    shares.iter().for_each(|share| all.extend(share));
    Ok(all)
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
        has_gpu: bool,
    ) -> Result<Option<Round<'r>>> {
        let (stage, step) = &self.rounds[number];
        if number == 0 || self.rounds[number - 1].0 != *stage {
            *lock(&self.open) = None;
            let open = self.open_rows(*stage, best, has_gpu)?;
            *lock(&self.open) = Some(Arc::new(open));
        }
        let open = lock(&self.open).clone().expect("the rounds come in order");
        let runs = if self.k <= MOST_INSERTED_K { RunsARow::Short } else { RunsARow::Many };
        let (pass, runs) = match (step, &open.unmirrored) {
            (Step::Mirrored { .. }, None) => return Ok(None),
            (Step::Mirrored { left, right }, Some(_)) => {
                (self.mirrored_pass(number, best, [left, right])?, RunsARow::Mirrored)
            }
            (Step::Rest(_), Some(rest)) if rest.ids.is_empty() => return Ok(None),
            (Step::Rest(_), Some(rest)) => (self.directed_pass(number, best, rest)?, runs),
            _ => (self.directed_pass(number, best, &open.all)?, runs),
        };
        let is_skipped = |(_, step): &(usize, Step)| {
            matches!(step, Step::Mirrored { .. }) && open.unmirrored.is_none()
        };
        let is_first = *stage == 0 && self.rounds[..number].iter().all(is_skipped);
        Ok(Some(Round {
            pass,
            meanwhile: None,
            runs,
            given_queries: if is_first { best.rows().len() as u32 } else { 0 },
            redone_queries: 0,
            done: self.done_after(number, &open),
        }))
    }

    /// An index is there for other queries, so it keeps no slices ready.
    fn preparation(&self) -> Result<Vec<Pass<'_>>> {
        let directed = self.rounds.iter().enumerate();
        let directed = directed.filter(|(_, (_, step))| !matches!(step, Step::Mirrored { .. }));
        let pass = |(number, (stage, _)): (usize, &(usize, _))| {
            self.pass(number, self.stages[*stage].space.clone(), LeftBlocks::Shared(Arc::default()))
        };
        directed.map(pass).collect()
    }
}
