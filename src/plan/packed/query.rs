//! A join on text or bits before it is planned.

use std::marker::PhantomData;
use std::sync::Arc;

use rayon::prelude::*;

use super::index::{Kept, StringItems};
use super::limit::{Limit, Threshold};
use super::segments::MOST_KEY_SEGMENTS;
use super::space::StringSpace;
use super::study::{Study, rough_cost};
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::{self, Filter, Wishes};
use crate::driver::{Copies, Outline, Query, Survey};
use crate::gpu::Gpu;
use crate::metric;
use crate::packed::{PackedSurvey, Shelf, Space, Stage};

/// A search for the nearest first tries a tighter threshold if that costs at most this share of the rest.
const EARLY_SHARE: f64 = 0.1;
/// Below this cost, another stage's round trips would take longer than it saves.
const LEAST_COST_TO_STAGE: f64 = 1e9;
/// Each stage packs its items anew.
const PACKING_COST: f64 = 2000.0;

pub struct StringQuery<'a, T> {
    /// `None` in a self-join.
    left: Option<T>,
    right: T,
    threshold: Threshold,
    /// In a search for the nearest.
    k: Option<usize>,
    /// An index's.
    kept: Option<Arc<Kept>>,
    borrow: PhantomData<&'a ()>,
}

impl<'a, T: StringItems<'a>> StringQuery<'a, T> {
    pub fn new(
        (left, right): (Option<&T>, &T),
        (threshold, k): (Threshold, Option<usize>),
        kept: Option<Arc<Kept>>,
    ) -> Self {
        Self { left: left.cloned(), right: right.clone(), threshold, k, kept, borrow: PhantomData }
    }
}

impl<'a, T: StringItems<'a>> Copies for &StringQuery<'a, T> {
    fn len(&self) -> u32 {
        self.right.rows()
    }

    fn content(&self, id: u32) -> Option<&[u8]> {
        self.right.content(id)
    }

    fn only(&self, ids: &[u32]) -> Result<Box<dyn Query + '_>> {
        let items = self.right.subset(ids)?;
        Ok(Box::new(StringQuery::new((None, &items), (self.threshold, None), None)))
    }
}

impl<'a, T: StringItems<'a>> Query for StringQuery<'a, T> {
    fn outline(&self) -> Outline {
        let (is_self_join, is_directed) = (self.left.is_none(), self.k.is_some());
        Outline { is_self_join, is_directed, bound: self.threshold.bound() }
    }

    fn copies(&self, _: &Control) -> Result<Box<dyn Copies + '_>> {
        Ok(Box::new(self))
    }

    fn survey(
        &self,
        wishes: &Wishes,
        _: Option<&Arc<Gpu>>,
        _: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        let (kept, limit) = (self.kept.clone().unwrap_or_default(), Limit::of(self.threshold)?);
        let sides = [self.left.as_ref().unwrap_or(&self.right).clone(), self.right.clone()];
        let space = StringSpace::new(T::sequences(sides, &kept)?, limit, self.left.is_none());
        Ok(Box::new(survey(space, self.k, wishes, kept.shelf.clone())?))
    }
}

type StringStage<'s> = Stage<'s, StringSpace<'s>>;

fn survey<'s>(
    space: StringSpace<'s>,
    k: Option<usize>,
    wishes: &Wishes,
    shelf: Arc<Shelf>,
) -> Result<PackedSurvey<'s>> {
    use Algorithm::{Auto, Lc, NestedLoop, Segments, Signatures, Sss};
    let invalid = |message: String| Err(Error::new(ErrorKind::InvalidOption, message));
    if k == Some(0) {
        return invalid("k must be 1 or more, not 0".into());
    }
    if wishes.tuning.filter.is_some_and(|filter| filter != Filter::PerQuery) {
        return invalid("the tile filters are for vectors".into());
    }
    let study = Study::new(&space, k.is_none() && space.is_self_join())?;
    let ways = match wishes.algorithm {
        NestedLoop | Lc | Sss => {
            let non_metric = space.limit.is_relative().then_some("the normalised similarity");
            let mut stage = metric::stage(space.clone(), wishes, study.steps(&space), non_metric)?;
            stage.work.matches = study.signatures(&space).work.matches;
            vec![stage]
        }
        Auto | Signatures | Segments => filtered(&study, &space, wishes)?,
        other => {
            return invalid(format!(
                "`{other}` is for vectors; strings and bits have `signatures`, `segments`, `lc`, `sss` and `nested-loop`"
            ));
        }
    };
    let mut survey = PackedSurvey::new(shelf);
    let Some(k) = k else {
        ways.into_iter().for_each(|stage| survey.add(stage));
        return Ok(survey);
    };
    let least = ways.iter().map(cost).fold(f64::INFINITY, f64::min);
    let early = match wishes.algorithm {
        Auto | Signatures | Segments if least > LEAST_COST_TO_STAGE => {
            early_stages(&study, &space, wishes, least)?
        }
        _ => Vec::new(),
    };
    ways.into_iter().for_each(|last| survey.add_nearest([&early[..], &[last]].concat(), k));
    Ok(survey)
}

fn cost(stage: &StringStage) -> f64 {
    rough_cost(&stage.work, stage.method.algorithm() == Algorithm::Signatures)
        + PACKING_COST * stage.work.copied_items
}

/// The scan and the indexes of segments, as far as the caller allows them.
fn filtered<'s>(
    study: &Study,
    space: &StringSpace<'s>,
    wishes: &Wishes,
) -> Result<Vec<StringStage<'s>>> {
    let forced = tuning::checked(
        wishes.tuning.key_segments,
        1..=MOST_KEY_SEGMENTS,
        ("a key has", "segments"),
    )?;
    let (scan, is_forced) = (study.signatures(space), wishes.algorithm == Algorithm::Segments);
    let counts = (1..=MOST_KEY_SEGMENTS)
        .filter(|&count| wishes.allow(Algorithm::Segments) && forced.is_none_or(|it| it == count));
    let counts = counts.collect::<Vec<_>>().into_par_iter();
    let mut stages: Vec<_> =
        counts.filter_map(|count| study.segments(&scan, count, is_forced)).collect();
    stages.extend((!is_forced).then_some(scan));
    Ok(stages)
}

/// Most queries of a search for the best match have a close one, which a tight threshold finds cheaply.
fn early_stages<'s>(
    study: &Study,
    space: &StringSpace<'s>,
    wishes: &Wishes,
    whole_cost: f64,
) -> Result<Vec<StringStage<'s>>> {
    let (own, len) = (space.limit, study.usual_len().max(1));
    let budget = EARLY_SHARE * whole_cost;
    let mut stages = Vec::new();
    for step in 1..=3 {
        let limit = match own.is_relative() {
            true => Limit::new(step, 10),
            false => {
                Limit::new(step * len.div_ceil(if space.items.has_gaps() { 24 } else { 32 }), 0)
            }
        };
        let is_tighter = limit.most(1000) < own.most(1000);
        let cheapest = filtered(study, &space.under(limit), wishes)?
            .into_iter()
            .min_by(|a, b| cost(a).total_cmp(&cost(b)));
        match cheapest.filter(|stage| is_tighter && cost(stage) <= budget) {
            Some(stage) => stages.push(stage),
            None => break,
        }
    }
    Ok(stages)
}
