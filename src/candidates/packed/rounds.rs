//! The k nearest by rounds of threshold joins, under any method.
//! `schedule.rs` orders the rounds.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::guesses::{self, Guesses};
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

    /// The same, where a match of one of these `rows` also has to come before its `bound`, if it has one.
    fn bounded_by(
        &self,
        rows: Range<u32>,
        bound: impl Fn(u32) -> Option<Ranked> + Sync,
    ) -> Result<Self>;

    /// The same, where a pair may come before the k-th of [either end](Space::tests_both_ends).
    fn for_both_ends(self) -> Self;

    /// The bytes of a right item, which are equal only if no query can tell two items apart.
    fn content(&self, id: u32) -> &[u8];
}

/// What the last stage of a search may do to save work.
#[derive(Clone)]
pub struct Shortcuts<'p, S> {
    /// This gives each query a first bound, in place of many small rounds.
    pub scout: Option<Arc<dyn Method<S> + 'p>>,
    pub mirroring: Mirroring,
    /// The share of the rows that may have to be redone because of a guess. Without it, there are none.
    pub risk: Option<f64>,
}

impl<S> Shortcuts<'_, S> {
    /// For a method that has no scout, and tests only the query's end of a pair.
    pub fn directed(risk: Option<f64>) -> Self {
        Self { scout: None, mirroring: Mirroring::default(), risk }
    }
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
    /// From the first round after the sample on.
    guesses: OnceLock<Guesses>,
    /// Those whose guesses were too tight, from the first round that redoes them on.
    redone: OnceLock<QueryList>,
}

impl OpenRows {
    fn new(all: QueryList, unmirrored: Option<QueryList>) -> Self {
        Self { all, unmirrored, guesses: OnceLock::new(), redone: OnceLock::new() }
    }

    /// What the matches of a row have to come before, until it is redone.
    fn bound(&self, best: &dyn RowsSoFar, id: u32) -> Option<Ranked> {
        let kth = best.kth(id);
        self.guesses.get().and_then(|guesses| guesses.tighter_than(kth, id)).or(kth)
    }

    fn to_redo(&self, best: &dyn RowsSoFar) -> Result<&QueryList> {
        if let Some(redone) = self.redone.get() {
            return Ok(redone);
        }
        let ids = match self.guesses.get() {
            Some(it) => select(&self.all.ids, |id| it.tighter_than(best.kth(id), id).is_some())?,
            None => Vec::new(),
        };
        Ok(self.redone.get_or_init(|| QueryList { ids, ..QueryList::default() }))
    }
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
            guesses: shortcuts.risk.is_some(),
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
        let hashes = step.right();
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
        bound: impl Fn(u32) -> Option<Ranked> + Sync,
    ) -> Result<Pass<'_>> {
        let space = self.stages[self.rounds[number].0].space.bounded_by(best.rows(), bound)?;
        let pass = self.pass(number, space, LeftBlocks::Shared(queries.blocks.clone()))?;
        let ids = column::collect(queries.ids.iter().copied())?;
        Ok(Pass { queries: Queries::Rows(Rows::List(ids)), ..pass })
    }

    fn mirrored_pass(
        &self,
        number: usize,
        best: &dyn RowsSoFar,
        [left, right]: [&Hashes; 2],
        bound: impl Fn(u32) -> Option<Ranked> + Sync,
    ) -> Result<Pass<'_>> {
        let ThresholdStage { space, method, .. } = &self.stages[self.rounds[number].0];
        let takes_part = |id| is_drawn(left, id) || is_drawn(right, id);
        let space = space.bounded_by(best.rows(), |id| takes_part(id).then(|| bound(id))?)?;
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
            return Ok(OpenRows::new(all, None));
        }
        let useful = self.useful_ids()?;
        let ids = match useful.len() == rows.len() {
            true => Vec::new(),
            false => select(&all.ids, |id| useful.binary_search(&id).is_err())?,
        };
        let pays = (all.ids.len() - ids.len()) as f64 >= least_open * useful.len() as f64;
        Ok(OpenRows::new(all, pays.then(|| QueryList { ids, ..QueryList::default() })))
    }

    /// Makes the guesses of the last stage, once its sample has been met.
    fn guess(&self, stage: usize, open: &OpenRows, best: &dyn RowsSoFar) -> Result<()> {
        let steps = self.rounds.iter().filter(|(of, _)| *of == stage).map(|(_, step)| step);
        let (Some(first), Some(Step::Redo(_)), Some(risk), None) = (
            steps.clone().next(),
            steps.clone().next_back(),
            self.shortcuts.risk,
            open.guesses.get(),
        ) else {
            return Ok(());
        };
        let sampled = guesses::entries_before(self.k, schedule::sampled_share(first), risk);
        // The entries of earlier stages come from all items, so they tell nothing about the sample.
        let earlier = |id: u32| {
            let Some(stage) = self.stages[..stage].last() else { return 0 };
            let is_covered =
                |&at: &usize| best.entry(id, at).is_some_and(|it| stage.space.covers(id, it));
            (0..self.k).take_while(is_covered).count()
        };
        _ = open.guesses.set(Guesses::new(best, |id| earlier(id) + sampled.unwrap_or(self.k))?);
        Ok(())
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
    hashes.contains(&u64::from(scramble(id)))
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
        if matches!(step, Step::Mirrored { .. } | Step::Rest(_)) {
            self.guess(*stage, &open, best)?;
        }
        let bound = |id| open.bound(best, id);
        let (pass, runs) = match (step, &open.unmirrored) {
            (Step::Mirrored { .. }, None) => return Ok(None),
            (Step::Mirrored { left, right }, Some(_)) => {
                (self.mirrored_pass(number, best, [left, right], bound)?, RunsARow::Mirrored)
            }
            (Step::Rest(_), Some(rest)) if rest.ids.is_empty() => return Ok(None),
            (Step::Rest(_), Some(rest)) => (self.directed_pass(number, best, rest, bound)?, runs),
            (Step::Redo(_), _) => match open.to_redo(best)? {
                rows if rows.ids.is_empty() => return Ok(None),
                rows => (self.directed_pass(number, best, rows, |id| best.kth(id))?, runs),
            },
            _ => (self.directed_pass(number, best, &open.all, bound)?, runs),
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
        let directed = directed
            .filter(|(_, (_, step))| !matches!(step, Step::Mirrored { .. } | Step::Redo(_)));
        let pass = |(number, (stage, _)): (usize, &(usize, _))| {
            self.pass(number, self.stages[*stage].space.clone(), LeftBlocks::Shared(Arc::default()))
        };
        directed.map(pass).collect()
    }
}
