//! The way to run a join on sparse vectors, with its work on a sample.

use std::sync::Arc;

use super::prices;
use super::sample::Sample;
use super::survey::PackedSurvey;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::tuning::Overrides;
use crate::candidates::Workload;
use crate::candidates::packed::rounds::Shortcuts;
use crate::candidates::packed::{Method, Packed, PackedPair, Space, ThresholdStage};
use crate::candidates::postings::{self, Postings};
use crate::candidates::sized_space::SparseSpace;
use crate::exec::Side;
use crate::measures::common::rule::Rule;

pub fn add_ways(
    survey: &mut PackedSurvey,
    space: &SparseSpace,
    rule: &Rule,
    overrides: &Overrides,
) -> Result<()> {
    overrides.require(Algorithm::Postings, rule.definition.name)?;
    let sample = Sample::new(space, rule.k.is_none() && space.is_self_join())?;
    let left = Arc::new(Packed::plain(space.pack(Side::Left, &sample.ids[0])?));
    let right = Arc::new(postings::index(space, &sample.ids[1])?);
    let (packed_pair, method) =
        (PackedPair { left, right, later_only: false }, Postings { pruning: prices::pruning() });
    let search = method.search(space, packed_pair.clone())?;
    let [survivors, matches] = sample.outcome(space, &packed_pair, &*search, u32::MAX);
    let read: u64 = search.spans().iter().map(|span| span.candidates).sum();
    drop(search);
    let [left_entries, entries] =
        [Side::Left, Side::Right].map(|side| space.most_of(side, u32::MAX, u64::from) as f64);
    let usual_size = entries / sample.sizes[1].max(1.0);
    let work = Workload {
        copied_items: sample.sizes[1] + if sample.is_halved { 0.0 } else { sample.sizes[0] },
        item_words: 2.0 * usual_size,
        sorted_items: entries,
        host_lookups: left_entries,
        candidates: sample.scaled(read as f64, sample.ids[0].len()),
        compared_words: prices::POSTING_WORDS,
        survivors,
        steps: prices::sparse_steps(survivors, usual_size, rule.k.is_some()),
        matches: Some(matches),
        ..Workload::default()
    };
    let stage = ThresholdStage { space: space.clone(), method: Arc::new(method), work };
    match rule.k {
        Some(k) => {
            survey.add_nearest(vec![stage], Shortcuts::directed(prices::risk_of_guesses(k)), k)
        }
        None => survey.add(stage),
    }
    Ok(())
}
