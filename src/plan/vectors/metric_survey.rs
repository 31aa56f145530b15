//! Sets up a join on vectors by one of the algorithms that know only a metric.

use std::sync::Arc;

use super::index::IndexCache;
use super::radius_survey::sample;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::lock;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::Survey;
use crate::candidates::metric::stage::metric_stage;
use crate::candidates::vectors::metric_space::{MetricCache, PRECISIONS, VectorSpace};
use crate::candidates::vectors::profile::Profile;
use crate::data::vectors::input::Points;
use crate::data::vectors::items::Vectors;
use crate::data::vectors::norm::Radii;
use crate::measures::common::condition::{Condition, Repeats};
use crate::measures::common::margin::Margin;
use crate::plan::packed::survey::PackedSurvey;

pub fn is_forced(overrides: &Overrides) -> bool {
    let walks = overrides.tuning.filter == Some(Filter::PerQuery);
    matches!(
        (overrides.algorithm, walks),
        (Algorithm::Lc | Algorithm::Sss, _) | (Algorithm::NestedLoop, true)
    )
}

/// `left` is `None` in a self-join.
pub fn survey<'s>(
    left: Option<&Vectors<'s>>,
    right: &Vectors<'s>,
    condition: &Condition,
    index: Option<&IndexCache>,
    overrides: &Overrides,
    control: &Control,
) -> Result<Box<dyn Survey + 's>> {
    if overrides.tuning.filter.is_some_and(|filter| filter != Filter::PerQuery) {
        let message =
            format!("`{}` compares no tiles, so it takes no such filter", overrides.algorithm);
        return Err(Error::new(ErrorKind::InvalidOption, message));
    }
    let transform = condition.transform(Repeats::Impossible);
    let criterion = condition.criterion_under(&transform);
    let read = |vectors: &Vectors<'s>| vectors.on_host(control)?.transformed_by(&transform);
    let (left, right) = (left.map(read).transpose()?, read(right)?);
    let dimensions = right.table().dimensions;
    let radii = criterion.radii(dimensions);
    let suits = |kept: &Arc<MetricCache>| kept.transform == transform && radii.outer <= kept.reach;
    let kept = match index.and_then(|index| lock(&index.packed).clone()).filter(suits) {
        Some(kept) => kept,
        None => {
            let sides: Vec<_> =
                left.iter().chain([&right]).map(|it| Points::Host(it.table())).collect();
            let reorder = overrides.tuning.reorder_axes.unwrap_or(true);
            let Profile { frame, reach, .. } =
                sample(&sides, [radii.outer, f64::INFINITY], reorder, control)?;
            Arc::new(MetricCache { transform, frame, reach, layouts: Arc::default() })
        }
    };
    index.inspect(|index| *lock(&index.packed) = Some(kept.clone()));

    let own_radii = condition.own_radii.clone();
    let least = own_radii.as_ref().map(|radii| radii.iter().copied().fold(f64::INFINITY, f64::min));
    let inner = least.map_or(radii, |least| criterion.at_rank(least).radii(dimensions)).inner;
    let radii = Radii { inner: inner.min(radii.inner), ..radii }.scaled(kept.frame.scale);
    let margins = PRECISIONS.map(|it| Margin::new(criterion.norm(), radii, dimensions, it));
    let layouts = kept.layouts.clone();
    let space = VectorSpace { margins, left, right, criterion, own_radii, kept };
    let (steps, non_metric) =
        (1.0 + dimensions as f64 / 8.0, criterion.is_cosine().then_some("the cosine"));
    let mut survey = PackedSurvey::new(layouts);
    survey.add(metric_stage(space, overrides, steps, non_metric)?);
    Ok(Box::new(survey))
}
