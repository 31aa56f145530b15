//! The ways to run a join whose measure is a formula of an overlap, each with its work on a sample.

use std::sync::Arc;

use rayon::prelude::*;

use super::prices;
use super::sample::Sample;
use super::survey::PackedSurvey;
use crate::base::algorithm::Algorithm;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Overrides;
use crate::candidates::Workload;
use crate::candidates::lists::Listing;
use crate::candidates::packed::rounds::{Mirroring, Shortcuts};
use crate::candidates::packed::{Method, Packed, PackedPair, Space, ThresholdStage};
use crate::candidates::pipeline::Pipeline;
use crate::candidates::prefixes::Prefixes;
use crate::candidates::sized_space::OverlapSpace;
use crate::data::records::MOST_STEPS;
use crate::data::sets::ranking::RankedSets;
use crate::exec::Side;
use crate::measures::common::rule::Rule;

const PIPELINES: [Algorithm; 3] = [Algorithm::AllPairs, Algorithm::PpJoin, Algorithm::GroupJoin];
const SIGNATURE_BITS: [usize; 4] = [64, 128, 256, 512];

type OverlapStage<'s> = ThresholdStage<'s, OverlapSpace<'s>>;

pub fn add_ways<'s>(
    survey: &mut PackedSurvey<'s>,
    space: &OverlapSpace<'s>,
    rule: &Rule,
    overrides: &Overrides,
) -> Result<()> {
    let counter = &space.comparer.counter;
    check(overrides, rule, counter.ranked_tokens().is_some())?;
    let (widest, space) = (64 * counter.shape().signature_columns, space.with_signature_columns(1));
    let sample = Sample::new(&space, rule.k.is_none() && space.is_self_join())?;
    let usual = sample.ids[0].get(sample.ids[0].len() / 2);
    let usual_size = usual.map_or(0, |&id| counter.sizes(Side::Left).of(id));
    let steps = prices::overlap_steps(counter.usual_steps(usual_size));
    let is_wanted = |&bits: &usize| {
        let is_useful = bits <= widest && prices::is_useful_signature(bits, usual_size);
        overrides.allow(Algorithm::Signatures)
            && overrides.tuning.signature_bits.map_or(is_useful, |forced| forced == bits)
    };
    let scan = |bits: usize| {
        let space = space.with_signature_columns(bits / 64);
        sample.scan(&space, &sample.packed_pair(&space)?, steps, None)
    };
    let sampled = OverlapSample { space: &space, sample: &sample, usual_size, steps };
    let (scans, by_prefixes) = rayon::join(
        || SIGNATURE_BITS.into_par_iter().filter(is_wanted).map(scan).collect::<Result<Vec<_>>>(),
        || counter.ranked_tokens().map(|sets| sampled.by_prefixes(sets, overrides)).transpose(),
    );
    for stage in scans?.into_iter().chain(by_prefixes?.into_iter().flatten()) {
        match rule.k {
            Some(k) => {
                let mirroring = prices::mirroring(&stage.work, stage.method.algorithm(), overrides);
                let mirroring = Mirroring { on_cpu: false, ..mirroring };
                survey.add_nearest(
                    vec![stage],
                    Shortcuts { scout: None, mirroring, risk: prices::risk_of_guesses(k) },
                    k,
                )
            }
            None => survey.add(stage),
        }
    }
    Ok(())
}

fn check(overrides: &Overrides, rule: &Rule, has_prefixes: bool) -> Result<()> {
    let (algorithm, name) = (overrides.algorithm, rule.definition.name);
    let may_scan = overrides.allow(Algorithm::Signatures);
    if !has_prefixes {
        overrides.require(Algorithm::Signatures, name)?;
    }
    let message = if !may_scan
        && algorithm != Algorithm::Prefixes
        && !PIPELINES.contains(&algorithm)
    {
        format!(
            "`{algorithm}` does not join sets; `signatures`, `prefixes`, `allpairs`, `ppjoin` and `groupjoin` do"
        )
    } else if let Some(bits) =
        overrides.tuning.signature_bits.filter(|it| !SIGNATURE_BITS.contains(it))
    {
        format!("a signature has 64, 128, 256 or 512 bits, not {bits}")
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::InvalidOption, message))
}

struct OverlapSample<'o, 's> {
    space: &'o OverlapSpace<'s>,
    sample: &'o Sample,
    usual_size: u32,
    /// The steps of a usual comparison.
    steps: f64,
}

impl<'s> OverlapSample<'_, 's> {
    /// The prefix filter and the pipeline's algorithms, as far as the caller allows them.
    fn by_prefixes(
        &self,
        sets: &Arc<RankedSets>,
        overrides: &Overrides,
    ) -> Result<Vec<OverlapStage<'s>>> {
        let Self { space, sample, usual_size, steps } = *self;
        let listing = Listing::new(space.limit, sets);
        let prefixes = Prefixes { listing: listing.clone() };
        let (work, mut stages) = (self.prefix_work(&prefixes)?, Vec::new());
        // A thread opens all of a query's probes, however its work is split.
        let is_bounded =
            [Side::Left, Side::Right].iter().all(|&side| space.sizes(side).largest() <= MOST_STEPS);
        if overrides.algorithm == Algorithm::Prefixes
            || (overrides.allow(Algorithm::Prefixes) && is_bounded)
        {
            stages.push(ThresholdStage { space: space.clone(), method: Arc::new(prefixes), work });
        }
        for algorithm in PIPELINES {
            let method = Arc::new(Pipeline::new(
                algorithm,
                listing.clone(),
                sets.clone(),
                &overrides.tuning,
                usual_size,
            )?);
            if overrides.allow(algorithm) {
                let work = prices::pipeline_work(&work, algorithm, sample.sizes[1], steps);
                stages.push(ThresholdStage {
                    space: space.with_signature_columns(0),
                    method,
                    work,
                });
            }
        }
        Ok(stages)
    }

    fn prefix_work(&self, method: &Prefixes) -> Result<Workload> {
        let Self { space, sample, steps, .. } = *self;
        let right = Arc::new(method.index(space, &sample.ids[1])?);
        let left = Arc::new(Packed::plain(space.pack(Side::Left, &sample.ids[0])?));
        let packed_pair = PackedPair { left, right, later_only: false };
        let search = method.search(space, packed_pair.clone())?;
        let [survivors, matches] = sample.outcome(space, &packed_pair, &*search, u32::MAX);
        let entries: u64 = search.spans().iter().map(|span| span.candidates).sum();
        let tokens = |side| method.listing.entries(space, side) as f64;
        let [fewer_probes, fewer_entries] = prices::prefix_shares(sample.is_halved);
        Ok(Workload {
            copied_items: sample.sizes[1] + if sample.is_halved { 0.0 } else { sample.sizes[0] },
            item_words: space.record_bytes(space.len(Side::Right)) as f64
                / 4.0
                / sample.sizes[1].max(1.0),
            sorted_items: tokens(Side::Right),
            lookups: fewer_probes * tokens(Side::Left),
            candidates: fewer_entries * sample.scaled(entries as f64, sample.ids[0].len()),
            compared_words: prices::PREFIX_ENTRY_WORDS,
            survivors,
            steps: survivors * steps,
            matches: Some(matches),
            ..Workload::default()
        })
    }
}
