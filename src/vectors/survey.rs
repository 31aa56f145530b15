//! Samples a radius join, and makes the job of the way that the planner chooses.

use std::any::Any;
use std::sync::Arc;

use super::bands::{self, Band};
use super::input::Points;
use super::job::{Queries, RadiusJob};
use super::layout::Layout;
use super::method::Method;
use super::profile::{self, Profile};
use super::query::{Inputs, Sides};
use super::strategies::Options;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::base::tuning::Wishes;
use crate::driver::{Job, Partitions, Strategy, Survey};

struct RadiusSurvey<'s, 'a> {
    inputs: Inputs<'s, 'a>,
    profile: Arc<Profile>,
    /// An index's layout, if it suits this join.
    built: Option<Arc<Layout>>,
    /// Where queries have their own radii: their bands, and their levels.
    bands: [Vec<Band>; 2],
    reorder: bool,
    short_circuit: bool,
    strategies: Vec<Strategy>,
}

pub fn survey<'s>(
    inputs: Inputs<'s, '_>,
    wishes: &Wishes,
    control: &Control,
) -> Result<Box<dyn Survey + 's>> {
    let (mut wishes, bands) = (wishes.clone(), bands::divide(inputs.own_radii().unwrap_or(&[])));
    let mut criterion = inputs.criterion;
    if let Some(usual) = bands[1].iter().max_by_key(|level| level.queries) {
        // All levels take the method that suits this one, and a rotation is fitted to one frame.
        (criterion, wishes.tuning.rotate) = (criterion.at_rank(usual.most), Some(false));
    }
    let (reach, reorder) = (
        reach_of(&inputs, criterion.sign() * criterion.threshold()),
        wishes.tuning.reorder_axes.unwrap_or(true),
    );
    let (left, right) = inputs.points();
    let sides: Vec<Points> = left.into_iter().chain([right]).collect();
    let built = inputs.built().filter(|layout| {
        layout.profile.suits(reach[0], reorder) && layout.profile.reach <= reach[0].max(reach[1])
    });
    let profile = match &built {
        Some(layout) => layout.profile.clone(),
        None => Arc::new(sample(&sides, reach, reorder, control)?),
    };
    // The device can scale points, but only the host can centre and fold them.
    let needs_host = |side: &Points| matches!(side, Points::Device(_, facts) if facts.precision_in(&profile.frame).is_none());
    if sides.iter().any(needs_host) {
        inputs.bring_to_host(control)?;
    }
    let method = built.as_ref().map(|layout| layout.method);
    let options =
        Options { left, right, criterion, profile: &profile, built: method, wishes: &wishes };
    Ok(Box::new(RadiusSurvey {
        strategies: options.strategies(control)?,
        inputs,
        profile,
        built,
        bands,
        reorder,
        short_circuit: wishes.tuning.short_circuit.unwrap_or(true),
    }))
}

/// The least and the most reach of a frame for the threshold of this rank, images included.
fn reach_of(inputs: &Inputs, rank: f64) -> [f64; 2] {
    let (criterion, dimensions) = (inputs.criterion.at_rank(rank), inputs.points().1.dimensions());
    match inputs.lens.period() {
        Some(period) => [
            period.blurring(criterion).radii(dimensions).outer,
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
        values.extend(side.sample(&ids, control)?);
    }
    let points = sides.iter().map(|side| u64::from(side.len())).sum();
    Ok(Profile::new(&values, (dimensions, points), reach, reorder))
}

impl RadiusSurvey<'_, '_> {
    /// Each band with a layout like the `usual` one.
    fn laid_out(&self, usual: &Arc<Layout>, control: &Control) -> Result<Vec<(Band, Arc<Layout>)>> {
        let ([bands, levels], (left, right)) = (&self.bands, self.inputs.points());
        let sides: Vec<Points> = left.into_iter().chain([right]).collect();
        let layout_of = |level: &Band| {
            let reach = reach_of(&self.inputs, level.most);
            if usual.profile.suits(reach[0], self.reorder) {
                return Ok(usual.clone());
            }
            let profile = Arc::new(sample(&sides, reach, self.reorder, control)?);
            Ok(Layout::new(profile, self.inputs.criterion.norm(), usual.method))
        };
        let layouts: Vec<_> = levels.iter().map(layout_of).collect::<Result<_>>()?;
        Ok(bands
            .iter()
            .map(|&band| (band, layouts[bands::holding(levels, band.most)].clone()))
            .collect())
    }
}

impl Survey for RadiusSurvey<'_, '_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategies
    }

    fn job(&self, strategy: &Strategy, control: &Control) -> Result<Box<dyn Job + '_>> {
        let parameters: &dyn Any = &*strategy.parameters;
        let method: Method = *parameters.downcast_ref().expect("the strategy is this survey's");
        let criterion = self.inputs.criterion;
        let layout = self.built.clone().filter(|layout| layout.method == method);
        let layout =
            layout.unwrap_or_else(|| Layout::new(self.profile.clone(), criterion.norm(), method));
        self.inputs.keep(&layout);
        if method.tiles.is_some() {
            // The host sorts and sketches for tiles.
            self.inputs.bring_to_host(control)?;
        }
        let (left, right) = self.inputs.points();
        let queries = Queries {
            listed: None,
            own_radii: self.inputs.own_radii().map(|radii| (radii, 0.0)),
            bands: self.laid_out(&layout, control)?,
        };
        Ok(Box::new(RadiusJob {
            left: left.unwrap_or(right),
            right,
            self_join: left.is_none(),
            criterion,
            short_circuit: self.short_circuit,
            work: strategy.work,
            layout,
            queries,
            bin_edges: &[],
            left_blocks: Partitions::default(),
            new_ledgers: Default::default(),
        }))
    }
}
