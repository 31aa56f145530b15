//! Samples a join by the inner product, as one by the distance between its lifted vectors.

use super::inputs::Inputs;
use super::nearest_survey::NearestSurvey;
use super::radius_survey::RadiusSurvey;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, Result};
use crate::base::sampling::sampled_ids;
use crate::base::tuning::Overrides;
use crate::candidates::vectors::products::best::ProductRounds;
use crate::candidates::vectors::products::length_range;
use crate::candidates::vectors::products::threshold::ProductSearch;
use crate::candidates::{PlannedJoin, SearchKind, Strategy, Survey};
use crate::data::vectors::input::{Points, Sides};
use crate::measures::common::criterion::{Criterion, Lengths};

/// The values of each side's sample for the usual radius.
const SAMPLED_VALUES: usize = 1 << 15;

enum OfLifted<'s, 'a> {
    Threshold(RadiusSurvey<'s, 'a>),
    Best(NearestSurvey<'s, 'a>),
}

struct ProductSurvey<'s, 'a> {
    of_lifted: OfLifted<'s, 'a>,
    is_self_join: bool,
    lens: [u32; 2],
}

/// The `inputs` have a left side even in a self-join.
pub fn survey<'s>(
    mut inputs: Inputs<'s, '_>,
    is_self_join: bool,
    k: Option<usize>,
    overrides: &Overrides,
    control: &Control,
) -> Result<Box<dyn Survey + 's>> {
    let (least, (left, right)) = (inputs.criterion.threshold(), inputs.points());
    let sides = [left.unwrap_or(right), right];
    let ([queries, bands], lens) = (sides.map(length_range), sides.map(|side| side.len()));
    let typical = k.is_none().then(|| typical_criterion(sides, least, is_self_join)).transpose()?;
    inputs.criterion = Criterion::Product(least, Lengths::loosest(least, queries, bands));
    let of_lifted = match k {
        Some(k) => {
            let k = k.min((lens[1] as usize).saturating_sub(is_self_join.into()));
            OfLifted::Best(NearestSurvey::new(inputs, k, overrides, control)?)
        }
        None => OfLifted::Threshold(RadiusSurvey::new(inputs, typical, overrides, control)?),
    };
    Ok(Box::new(ProductSurvey { of_lifted, is_self_join, lens }))
}

/// These rely on one distance for all pairs.
pub fn check_algorithm(overrides: &Overrides) -> Result<()> {
    match overrides.algorithm {
        forced @ (Algorithm::Lc | Algorithm::Sss | Algorithm::Hybrid) => {
            Err(Error::invalid_option(format!(
                "`{forced}` cannot serve the measure inner-product; `nested-loop` does"
            )))
        }
        _ => Ok(()),
    }
}

/// One radius for all lifted rows, within which about as many pairs of a sample lie as reach `least`.
fn typical_criterion(sides: [Points; 2], least: f64, is_self_join: bool) -> Result<Criterion> {
    let dimensions = sides[1].dimensions();
    let ids =
        sides.map(|side| sampled_ids(side.len(), (SAMPLED_VALUES / dimensions).clamp(2, 128)));
    let rows = [sides[0].rows(&ids[0], None)?, sides[1].rows(&ids[1], None)?];
    let [left, right] = [0, 1].map(|side| ids[side].iter().zip(rows[side].chunks(dimensions)));
    let divisor =
        |side: usize, id: u32| sides[side].table().row_divisors.map_or(1.0, |it| it[id as usize]);
    let (mut cosines, mut matches) = (Vec::new(), 0);
    for (&left_id, query) in left {
        for (&id, item) in right.clone().filter(|&(&id, _)| !is_self_join || id != left_id) {
            let cosine: f64 = query.iter().zip(item).map(|(a, b)| a * b).sum();
            matches += usize::from(cosine * divisor(0, left_id) * divisor(1, id) >= least);
            cosines.push(cosine);
        }
    }
    cosines.sort_unstable_by(|a, b| b.total_cmp(a));
    Ok(Criterion::CosineAtLeast(cosines.get(matches).copied().unwrap_or(-1.0)))
}

impl Survey for ProductSurvey<'_, '_> {
    fn strategies(&self) -> &[Strategy] {
        match &self.of_lifted {
            OfLifted::Threshold(survey) => survey.strategies(),
            OfLifted::Best(survey) => survey.strategies(),
        }
    }

    fn plan(&self, strategy: &Strategy, control: &Control) -> Result<PlannedJoin<'_>> {
        let Self { is_self_join, lens: [left_len, right_len], .. } = *self;
        let search = match &self.of_lifted {
            OfLifted::Threshold(survey) => SearchKind::Threshold(Box::new(ProductSearch::new(
                survey.index(strategy, control)?,
                is_self_join,
            )?)),
            OfLifted::Best(survey) => SearchKind::Best(Box::new(ProductRounds::new(
                survey.search(strategy, control)?,
                is_self_join,
            )?)),
        };
        Ok(PlannedJoin { left_len, right_len, search })
    }
}
