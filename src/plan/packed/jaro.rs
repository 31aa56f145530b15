//! The way to run a join by the Jaro-Winkler similarity, with its work on a sample.

use super::prices;
use super::sample::Sample;
use super::survey::PackedSurvey;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::tuning::Overrides;
use crate::candidates::packed::Space;
use crate::candidates::packed::rounds::Shortcuts;
use crate::candidates::sized_space::JaroSpace;
use crate::exec::Side;
use crate::measures::common::jaro::JaroComparer;
use crate::measures::common::rule::Rule;

pub fn add_ways<'s>(
    survey: &mut PackedSurvey<'s>,
    space: &JaroSpace<'s>,
    rule: &Rule,
    overrides: &Overrides,
) -> Result<()> {
    overrides.require(Algorithm::Signatures, rule.definition.name)?;
    let sample = Sample::new(space, rule.k.is_none() && space.is_self_join())?;
    let steps = prices::jaro_steps(JaroComparer::steps(space.sizes(Side::Left).median()));
    let scan = sample.scan(space, &sample.packed_pair(space)?, steps, None)?;
    match rule.k {
        Some(k) => {
            survey.add_nearest(vec![scan], Shortcuts::directed(prices::risk_of_guesses(k)), k)
        }
        None => survey.add(scan),
    }
    Ok(())
}
