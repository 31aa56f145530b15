//! The ways to run a join whose measure counts edits, each with its work on a sample.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::prices::{self, SegmentCounts};
use super::sample::Sample;
use super::survey::PackedSurvey;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sampling::sampled_ids;
use crate::base::tuning::{self, Overrides};
use crate::candidates::Workload;
use crate::candidates::metric::stage::metric_stage;
use crate::candidates::packed::rounds::{Mirroring, Shortcuts};
use crate::candidates::packed::scout::Scout;
use crate::candidates::packed::{PackedPair, Signed, Space, ThresholdStage};
use crate::candidates::segments::pieces::Pieces;
use crate::candidates::segments::{Profile, Scheme, Segments};
use crate::candidates::sized_space::EditSpace;
use crate::data::packer::{MOST_KEY_SEGMENTS, Probe};
use crate::exec::Side;
use crate::measures::common::comparer::Comparer;
use crate::measures::common::edit_limit::EditLimit;
use crate::measures::common::rule::Rule;
use crate::plan::rates::LEAST_DEVICE_ENTRIES;

const MOST_SAMPLED_PROBES: usize = 1 << 13;
/// The queries of a trial, and the items that they meet at a time.
const TRIED_QUERIES: usize = 16;
const TRIED_ITEMS: u32 = 1 << 12;

type EditStage<'s> = ThresholdStage<'s, EditSpace<'s>>;

pub fn add_ways<'s>(
    survey: &mut PackedSurvey<'s>,
    space: &EditSpace<'s>,
    rule: &Rule,
    overrides: &Overrides,
    control: &Control<'static>,
) -> Result<()> {
    use Algorithm::{Auto, Lc, NestedLoop, Segments, Signatures, Sss};
    let (measure, name) = (space.comparer.measure, rule.definition.name);
    let invalid = |message: String| Err(Error::new(ErrorKind::InvalidOption, message));
    let sample = EditSample::new(space, rule.k.is_none() && space.is_self_join(), control)?;
    let (ways, early) = match overrides.algorithm {
        NestedLoop | Lc | Sss => {
            let non_metric = match space.limit.is_relative() {
                true => Some("the normalised similarity"),
                false => (!measure.is_metric).then_some(name),
            };
            let mut stage =
                metric_stage(space.clone(), overrides, sample.steps(space), non_metric)?;
            stage.work.matches = sample.scan(space)?.work.matches;
            (vec![stage], Vec::new())
        }
        Segments if measure.segments.is_none() => {
            return invalid(format!("`segments` cannot serve the measure {name}"));
        }
        Auto | Signatures | Segments => {
            let ways = sample.filtered(space, overrides)?;
            let least = ways.iter().map(cost).fold(f64::INFINITY, f64::min);
            let text_len = measure.shifts().then_some(sample.usual_len);
            let budget = rule.k.zip(prices::early_stage_budget(least, text_len));
            let early = budget.map(|(k, budget)| sample.early_stages(space, overrides, k, budget));
            (ways, early.transpose()?.unwrap_or_default())
        }
        other => {
            return invalid(format!(
                "`{other}` is for vectors or sets; {name} has `signatures`, `segments`, `lc`, `sss` and `nested-loop`"
            ));
        }
    };
    for way in ways {
        match rule.k {
            Some(k) => {
                let shortcuts = shortcuts(&way, overrides, k);
                survey.add_nearest([&early[..], &[way]].concat(), shortcuts, k)
            }
            None => survey.add(way),
        }
    }
    Ok(())
}

/// The host tests a pair's two ends one after the other, which pays only if few pairs get that far.
fn shortcuts<'s>(
    stage: &EditStage<'s>,
    overrides: &Overrides,
    k: usize,
) -> Shortcuts<'s, EditSpace<'s>> {
    let (space, algorithm) = (&stage.space, stage.method.algorithm());
    let is_exact =
        algorithm == Algorithm::Signatures && space.comparer.counter.has_exact_signatures();
    let mirroring = prices::mirroring(&stage.work, algorithm, overrides);
    let windows = prices::scout_windows(k, space.len(Side::Right)).filter(|_| is_exact);
    Shortcuts {
        scout: windows.map(|windows| Arc::new(Scout { windows }) as _),
        mirroring: Mirroring { on_cpu: mirroring.on_cpu && is_exact, ..mirroring },
        risk: prices::risk_of_guesses(k),
    }
}

/// Whether the threshold may take in the k best of many queries. Where a distance is cheap, a few
/// queries are tried against all items; the sample has too few items to tell.
fn may_finish_rows(space: &EditSpace, k: usize) -> bool {
    let [queries, items] = [Side::Left, Side::Right].map(|side| space.len(side));
    if !space.comparer.counter.has_exact_signatures() || queries < prices::LEAST_QUERIES_FOR_A_TRIAL
    {
        return true;
    }
    let tried = sampled_ids(queries, TRIED_QUERIES);
    let count = |first: u32| {
        let ids: Vec<u32> = (first..items.min(first.saturating_add(TRIED_ITEMS))).collect();
        let mut counts = [0; TRIED_QUERIES];
        for (&query, count) in tried.iter().zip(&mut counts) {
            space.comparer.each_value(&space.limit, query, &ids, |_, _| *count += 1);
        }
        counts
    };
    let counts = (0..items).into_par_iter().step_by(TRIED_ITEMS as usize).map(count);
    let counts = counts.reduce(Default::default, |a, b| std::array::from_fn(|at| a[at] + b[at]));
    counts.iter().any(|&count: &usize| count >= k.saturating_add(space.is_self_join().into()))
}

fn cost(stage: &EditStage) -> f64 {
    prices::stage_cost(&stage.work, stage.method.algorithm())
}

struct EditSample {
    sample: Sample,
    packed_pair: PackedPair,
    usual_len: u32,
    profile: Arc<Profile>,
    control: Control<'static>,
}

impl EditSample {
    fn new(space: &EditSpace, is_halved: bool, control: &Control<'static>) -> Result<Self> {
        let sample = Sample::new(space, is_halved)?;
        let (packed_pair, profile) =
            rayon::join(|| sample.packed_pair(space), || Profile::of(space));
        let packed_pair = packed_pair?;
        let heads = packed_pair.left.records.heads();
        Ok(Self {
            usual_len: heads.get(heads.len() / 2).map_or(0, |head| head[1]),
            sample,
            packed_pair,
            profile: Arc::new(profile?),
            control: control.clone(),
        })
    }

    /// The steps of a usual comparison.
    fn steps(&self, space: &EditSpace) -> f64 {
        let most = space.comparer.most_at(&space.limit, self.usual_len);
        prices::edit_steps(space.comparer.counter.steps(self.usual_len, most))
    }

    fn scan<'s>(&self, space: &EditSpace<'s>) -> Result<EditStage<'s>> {
        let sieve = space.comparer.measure.shifts().then_some(prices::SIEVE);
        self.sample.scan(space, &self.packed_pair, self.steps(space), sieve)
    }

    /// The scan and the indexes of segments, as far as the caller allows them.
    fn filtered<'s>(
        &self,
        space: &EditSpace<'s>,
        overrides: &Overrides,
    ) -> Result<Vec<EditStage<'s>>> {
        let forced = tuning::checked(
            overrides.tuning.key_segments,
            1..=MOST_KEY_SEGMENTS,
            "a key has",
            "segments",
        )?;
        let (scan, is_forced) = (self.scan(space)?, overrides.algorithm == Algorithm::Segments);
        let scheme = |key_segments| {
            let is_wanted =
                overrides.allow(Algorithm::Segments) && forced.is_none_or(|it| it == key_segments);
            Some(Scheme {
                key_segments,
                limit: space.limit,
                scale: space.comparer.measure.scale,
                bound: space.comparer.measure.segments.filter(|_| is_wanted)?,
                entries_a_probe: (!is_forced).then_some(prices::ENTRIES_A_PROBE),
                profile: self.profile.clone(),
            })
        };
        let may_cut_pieces = overrides.allow(Algorithm::Segments) && forced.is_none();
        let pieces = may_cut_pieces.then(|| self.pieces(&scan)).transpose()?.flatten();
        let mut schemes: Vec<_> = (1..=MOST_KEY_SEGMENTS).filter_map(scheme).collect();
        schemes.retain(|it| pieces.is_none() || it.has_keys(space.sizes(Side::Right).median()));
        let mut stages: Vec<_> =
            schemes.into_par_iter().filter_map(|scheme| self.segments(&scan, scheme)).collect();
        stages.extend(pieces);
        stages.extend((!is_forced).then_some(scan));
        Ok(stages)
    }

    /// Most queries of a search for the best match have a close one, which a tight threshold finds
    /// cheaply. Each such stage costs at most `budget`.
    fn early_stages<'s>(
        &self,
        space: &EditSpace<'s>,
        overrides: &Overrides,
        k: usize,
        budget: f64,
    ) -> Result<Vec<EditStage<'s>>> {
        let shift = space.comparer.measure.segments.map_or(1, |bound| bound.shift_per_edit);
        let (edits, mut stages) = (prices::early_stage_edits(self.usual_len, shift), Vec::new());
        for step in 1..=3 {
            let limit = match space.limit.is_relative() {
                true => EditLimit::relative(step, 10),
                false => EditLimit::absolute(step * edits),
            };
            let is_tighter = limit.most(1000) < space.limit.most(1000);
            let ways = self.filtered(&space.under(limit), overrides)?;
            let cheapest = ways.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
            match cheapest.filter(|stage| is_tighter && cost(stage) <= budget) {
                Some(stage) => stages.push(stage),
                None => break,
            }
        }
        let useful = stages.iter().rev().take_while(|it| may_finish_rows(&it.space, k)).count();
        Ok(stages.split_off(stages.len() - useful))
    }

    /// The index of pieces, if the usual text on the right is long enough for one.
    fn pieces<'s>(&self, scan: &EditStage<'s>) -> Result<Option<EditStage<'s>>> {
        let (Self { sample, .. }, space) = (self, &scan.space);
        let usual_len = space.sizes(Side::Right).median();
        let (limit, scale) = (space.limit, space.comparer.measure.scale);
        let edits = limit.most(scale.of([usual_len, space.lengths_near(usual_len)[1]]));
        let bound = space.comparer.measure.segments.filter(|bound| bound.shift_per_edit > 0);
        let Some(len) = bound.and_then(|bound| prices::piece_len(usual_len, edits, bound.gap))
        else {
            return Ok(None);
        };
        let method = Pieces {
            len,
            bands: prices::piece_bands(usual_len, edits),
            limit,
            control: self.control.clone(),
        };
        let right = Arc::new(method.index(space, &sample.ids[1])?);
        let (packed_pair, end) =
            (PackedPair { right, ..self.packed_pair.clone() }, sample.ids[1].len() as u32);
        let search = method.counting(space, packed_pair.clone());
        let [survivors, _] = sample.outcome(space, &packed_pair, &search, end);
        let queries = sample.some_queries(TRIED_QUERIES);
        let entries: u64 =
            queries.par_iter().map(|&it| search.each_shared(it, 0..end, |_| {})).sum();
        let characters = |side| space.most_of(side, u32::MAX, u64::from) as f64;
        let work = Workload {
            host_lookups: characters(Side::Left) + characters(Side::Right) / f64::from(len),
            host_entries: sample.scaled(entries as f64, queries.len()),
            candidates: survivors,
            survivors,
            steps: survivors * self.steps(space),
            ..scan.work
        };
        Ok(Some(ThresholdStage { space: space.clone(), method: Arc::new(method), work }))
    }

    /// Gives nothing if the index cannot compete with the `scan`, unless the caller has forced it.
    fn segments<'s>(&self, scan: &EditStage<'s>, scheme: Scheme) -> Option<EditStage<'s>> {
        let (space, [left, right]) = (&scan.space, self.packed_pair.sides());
        let (packer, is_forced) =
            (space.comparer.counter.packer(), scheme.entries_a_probe.is_none());
        let [all_left, all_right] = [Side::Left, Side::Right].map(|side| space.histogram(side));
        let probes_for = |len: u32| -> Vec<Probe> {
            scheme.probes(len, all_right).flat_map(|(_, probes)| probes).collect()
        };
        let length_pairs = all_left.iter().map(|&(len, _)| scheme.near(all_right, len).len()).sum();
        if !is_forced && !prices::repays_listing_probes(&scan.work, length_pairs) {
            return None;
        }
        let usual_probes = probes_for(self.usual_len).len().max(1);
        if !is_forced
            && !prices::repays_probes(&scan.work, self.sample.sizes[0] * usual_probes as f64)
        {
            return None;
        }

        let table_of = |probe: &Probe, records, at| {
            let key = packer.key(records, at, probe);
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
        let usual_lengths = scheme.near(all_right, self.usual_len).len().max(1);
        let counts = SegmentCounts {
            keys: self.sample.sizes[1] * keys.len() as f64 / right.len.max(1) as f64,
            lookups: self.sample.sizes[0] * lookups as f64 / queries.len().max(1) as f64,
            entries: self.sample.scaled(entries as f64, queries.len()),
            probes_a_length: usual_probes as f64 / usual_lengths as f64,
            steps_a_comparison: self.steps(space),
            is_halved: self.sample.is_halved,
        };
        let work = prices::segment_work(&scan.work, &counts);
        (is_forced || prices::prunes_enough(&scan.work, work.candidates)).then(|| ThresholdStage {
            space: space.clone(),
            method: Arc::new(Segments::new(scheme, LEAST_DEVICE_ENTRIES)),
            work,
        })
    }
}
