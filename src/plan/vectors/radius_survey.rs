//! Samples a radius join, and sets up the way that the planner chooses.

use std::any::Any;
use std::sync::Arc;

use super::inputs::{Inputs, Planning};
use super::strategies::Options;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::base::tuning::Overrides;
use crate::candidates::vectors::arrangement::Arrangement;
use crate::candidates::vectors::layout::Layout;
use crate::candidates::vectors::own_radii::{self, Band};
use crate::candidates::vectors::profile::{self, Profile};
use crate::candidates::vectors::radius::index::RadiusIndex;
use crate::candidates::vectors::radius::passes::RadiusSearch;
use crate::candidates::vectors::radius::stretches::Stretches;
use crate::candidates::{PlannedJoin, SearchKind, Strategy, Survey};
use crate::data::vectors::input::{Points, Sides};
use crate::exec::Partitions;
use crate::measures::common::criterion::Criterion;
use crate::plan::choice::most_merged_queries;

pub struct RadiusSurvey<'s, 'a> {
    inputs: Inputs<'s, 'a>,
    profile: Arc<Profile>,
    /// An index's layout, if it suits this join.
    built: Option<Arc<Layout>>,
    planning: Planning,
    /// Where queries have their own radii.
    bands: Vec<Band>,
    reorder: bool,
    short_circuit: bool,
    strategies: Vec<Strategy>,
}

impl<'s, 'a> RadiusSurvey<'s, 'a> {
    /// `typical` stands for the queries' radii in the sample, if most are narrower than the inputs' criterion.
    pub fn new(
        inputs: Inputs<'s, 'a>,
        typical: Option<Criterion>,
        overrides: &Overrides,
        control: &Control,
    ) -> Result<Self> {
        let (mut overrides, bands) =
            (overrides.clone(), own_radii::divide(inputs.own_radii().unwrap_or(&[])));
        let mut criterion = inputs.criterion;
        if let Some(usual) = bands.iter().max_by_key(|band| band.queries) {
            // All bands take the method that suits this one, and a rotation is fitted to one frame.
            (criterion, overrides.tuning.rotate) = (criterion.at_rank(usual.most), Some(false));
        }
        let (reach, reorder) = (
            reach_of(&inputs, criterion.sign() * criterion.threshold()),
            overrides.tuning.reorder_axes.unwrap_or(true),
        );
        let (left, right) = inputs.points();
        let sides: Vec<Points> = left.into_iter().chain([right]).collect();
        let kept = inputs.kept_plan(|Layout { profile, method, .. }| {
            !method.order.is_for_nearest()
                && profile.suits(reach[0], reorder)
                && profile.reach <= reach[0].max(reach[1])
        });
        let built = kept.as_ref().map(|plan| plan.layout.clone());
        let profile = match &built {
            Some(layout) => layout.profile.clone(),
            None => Arc::new(sample(&sides, reach, reorder, control)?),
        };
        // The device can scale points, but only the host can centre and fold them.
        let needs_host = |side: &Points| matches!(side, Points::Device(_, facts) if facts.precision_in(&profile.frame).is_none());
        if sides.iter().any(needs_host) {
            inputs.bring_to_host(control)?;
        }
        let planning = inputs.planning(built.as_deref(), &overrides);
        let known = kept.and_then(|plan| inputs.strategies_by(&plan, &overrides));
        let short_circuit = overrides.tuning.short_circuit.unwrap_or(true);
        let radius_of = |criterion: Criterion| criterion.radii(right.dimensions()).outer;
        if let Some(typical) = typical.filter(|&it| radius_of(it) < radius_of(criterion)) {
            // A filter on some of the axes might suit that radius, and let everything through at wider ones.
            (criterion, overrides.tuning.short_circuit) = (typical, Some(false));
        }
        let options = Options {
            left,
            right,
            criterion,
            profile: &profile,
            built: built.as_ref().map(|layout| layout.method),
            left_len: planning.queries,
            overrides: &overrides,
        };
        Ok(Self {
            strategies: known.map_or_else(|| options.strategies(control), Ok)?,
            planning,
            inputs,
            profile,
            built,
            bands,
            reorder,
            short_circuit,
        })
    }

    /// The index of the whole right side under that `strategy`.
    pub fn index(&self, strategy: &Strategy, control: &Control) -> Result<RadiusIndex<'_>> {
        let parameters: &dyn Any = &*strategy.parameters;
        let method: Arrangement =
            *parameters.downcast_ref().expect("the strategy is this survey's");
        let criterion = self.inputs.criterion;
        let layout = self.built.clone().filter(|layout| layout.method == method);
        let layout =
            layout.unwrap_or_else(|| Layout::new(self.profile.clone(), criterion.norm(), method));
        if method.tiles.is_some() {
            // The host sorts the points of tiles.
            self.inputs.bring_to_host(control)?;
        }
        let (left, right) = self.inputs.points();
        let Planning { is_kept, queries, own_share } = self.planning;
        if is_kept {
            // A self-join does half of the work for each query.
            self.inputs.keep(&layout, &strategy.work, left.map_or(queries / 2.0, |_| queries));
        }
        Ok(RadiusIndex {
            left: left.unwrap_or(right),
            right,
            criterion,
            own_radii: self.inputs.own_radii(),
            short_circuit: self.short_circuit,
            work: strategy.work.of_search(own_share),
            layout,
            bin_edges: &[],
            stretches: Stretches::Whole,
            left_blocks: Partitions::default(),
            new_ledgers: Default::default(),
            control: control.without_progress(),
        })
    }

    /// A layout like the `usual` one, that suits `band`.
    fn layout_for(
        &self,
        band: &Band,
        usual: &Arc<Layout>,
        control: &Control,
    ) -> Result<Arc<Layout>> {
        let reach = reach_of(&self.inputs, band.most);
        if usual.profile.suits(reach[0], self.reorder) {
            return Ok(usual.clone());
        }
        let (left, right) = self.inputs.points();
        let sides: Vec<Points> = left.into_iter().chain([right]).collect();
        let profile = Arc::new(sample(&sides, reach, self.reorder, control)?);
        Ok(Layout::new(profile, self.inputs.criterion.norm(), usual.method))
    }
}

/// The least and the most reach of a frame for the threshold of this rank, images included.
fn reach_of(inputs: &Inputs, rank: f64) -> [f64; 2] {
    let (criterion, dimensions) = (inputs.criterion.at_rank(rank), inputs.points().1.dimensions());
    match inputs.transform.period() {
        Some(period) => [
            criterion.blurred_in(period).radii(dimensions).outer,
            period.most_reach(criterion.norm()),
        ],
        None => [criterion.radii(dimensions).outer, f64::INFINITY],
    }
}

pub fn sample(
    sides: &[Points],
    reach: [f64; 2],
    reorder: bool,
    control: &Control,
) -> Result<Profile> {
    let (dimensions, mut values) = (sides[0].dimensions(), Vec::new());
    for side in sides {
        let ids = sampled_ids(side.len(), profile::sample_len(dimensions) / sides.len());
        let rows = side.sample(&ids, control)?;
        profile::check_room(values.len() + rows.len(), dimensions)?;
        values.extend(rows);
    }
    let points = sides.iter().map(|side| u64::from(side.len())).sum();
    Ok(Profile::new(&values, dimensions, points, reach, reorder))
}

impl Survey for RadiusSurvey<'_, '_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategies
    }

    fn plan(&self, strategy: &Strategy, control: &Control) -> Result<PlannedJoin<'_>> {
        let index = Arc::new(self.index(strategy, control)?);
        let (criterion, work, (left, right)) = (index.criterion, index.work, self.inputs.points());
        let index_for = |band: &Band| {
            let layout = self.layout_for(band, &index.layout, control)?;
            Ok(Arc::new(RadiusIndex { layout, ..index.under(criterion.at_rank(band.most)) }))
        };
        let band_indexes = self.bands.iter().map(index_for).collect::<Result<_>>()?;
        let (left_len, bands, is_self_join) =
            (index.left.len(), self.bands.clone(), left.is_none());
        let search = SearchKind::Threshold(Box::new(RadiusSearch {
            index,
            is_self_join,
            most_merged_queries: most_merged_queries(&work),
            bands,
            band_indexes,
            only_rows: None,
        }));
        Ok(PlannedJoin { left_len, right_len: right.len(), search })
    }
}
