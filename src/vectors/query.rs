//! A radius join before it is planned, and the index that such joins reuse.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::Vectors;
use super::input::{Input, Points};
use super::job::{Layout, RadiusJob};
use super::method::Method;
use super::metric::Criterion;
use super::profile::{self, Profile};
use super::strategies::Options;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Wishes;
use crate::driver::{Job, Partitions, Query, Strategy, Survey};
use crate::gpu::Gpu;

/// Owned vectors, and the layout that the first join on them chose.
#[derive(Clone)]
pub struct VectorIndex {
    vectors: Vectors<'static>,
    layout: Arc<OnceLock<Arc<Layout>>>,
}

impl VectorIndex {
    pub fn new(vectors: &Vectors, criterion: Criterion) -> Result<Self> {
        Ok(Self { vectors: vectors.to_shared()?.seen_under(criterion)?, layout: Arc::default() })
    }

    pub fn vectors(&self) -> &Vectors<'static> {
        &self.vectors
    }

    pub fn query<'a>(&self, left: Option<&Vectors<'a>>, criterion: Criterion) -> RadiusQuery<'a> {
        RadiusQuery {
            kept: Some(self.layout.clone()),
            ..RadiusQuery::new(left, &self.vectors, criterion)
        }
    }
}

pub struct RadiusQuery<'a> {
    /// `None` in a self-join.
    left: Option<Vectors<'a>>,
    right: Vectors<'a>,
    criterion: Criterion,
    kept: Option<Arc<OnceLock<Arc<Layout>>>>,
}

impl<'a> RadiusQuery<'a> {
    pub fn new(left: Option<&Vectors<'a>>, right: &Vectors<'a>, criterion: Criterion) -> Self {
        Self { left: left.cloned(), right: right.clone(), criterion, kept: None }
    }

    fn read(&self, device: Option<&Arc<Gpu>>, control: &Control) -> Result<Inputs<'a>> {
        let read = |vectors| Input::read(vectors, self.criterion, device, control);
        Ok(Inputs { left: self.left.as_ref().map(read).transpose()?, right: read(&self.right)? })
    }

    fn check(&self) -> Result<()> {
        self.criterion.check()?;
        let (left, right) =
            (self.left.as_ref().unwrap_or(&self.right).dimensions(), self.right.dimensions());
        if left != right {
            let message = format!("the left vectors have {left} dimensions, and the right {right}");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(())
    }
}

impl Query for RadiusQuery<'_> {
    fn survey(
        &self,
        wishes: &Wishes,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        self.check()?;
        let inputs = self.read(device, control)?;
        let (left, right) = inputs.points();
        let sides: Vec<Points> = left.into_iter().chain([right]).collect();

        let radius = self.criterion.radii(right.dimensions()).outer;
        let reorder = wishes.tuning.reorder_axes.unwrap_or(true);
        let built = self.kept.as_deref().and_then(OnceLock::get);
        let built = built.filter(|layout| layout.profile.suits(radius, reorder)).cloned();
        let profile = match &built {
            Some(layout) => layout.profile.clone(),
            None => Arc::new(sample(&sides, radius, reorder, control)?),
        };
        // The device can scale points, but only the host can centre and fold them.
        let needs_host = |side: &Points| matches!(side, Points::Device(_, facts) if facts.precision_in(&profile.frame).is_none());
        if sides.iter().any(needs_host) {
            return self.survey(wishes, None, control);
        }
        let (criterion, method) = (self.criterion, built.as_ref().map(|layout| layout.method));
        let options = Options { left, right, criterion, profile: &profile, built: method, wishes };
        Ok(Box::new(RadiusSurvey {
            strategies: options.strategies(control)?,
            query: self,
            inputs,
            on_host: OnceLock::new(),
            profile,
            built,
            short_circuit: wishes.tuning.short_circuit.unwrap_or(true),
        }))
    }
}

fn sample(sides: &[Points], radius: f64, reorder: bool, control: &Control) -> Result<Profile> {
    let (dimensions, mut values) = (sides[0].dimensions(), Vec::new());
    for side in sides {
        let ids = profile::sampled_ids(side.len(), profile::sample_len(dimensions) / sides.len());
        values.extend(side.sample(&ids, control)?);
    }
    let points = sides.iter().map(|side| u64::from(side.len())).sum();
    Ok(Profile::new(&values, dimensions, points, radius, reorder))
}

struct Inputs<'i> {
    left: Option<Input<'i>>,
    right: Input<'i>,
}

impl Inputs<'_> {
    fn points(&self) -> (Option<Points<'_>>, Points<'_>) {
        (self.left.as_ref().map(Input::points), self.right.points())
    }
}

struct RadiusSurvey<'s, 'a> {
    query: &'s RadiusQuery<'a>,
    inputs: Inputs<'a>,
    /// A copy of inputs that are on the device, for tiles, which the host sorts and sketches.
    on_host: OnceLock<Inputs<'a>>,
    profile: Arc<Profile>,
    /// An index's layout, if it suits this join.
    built: Option<Arc<Layout>>,
    short_circuit: bool,
    strategies: Vec<Strategy>,
}

impl Survey for RadiusSurvey<'_, '_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategies
    }

    fn job(&self, strategy: &Strategy, control: &Control) -> Result<Box<dyn Job + '_>> {
        let parameters: &dyn Any = &*strategy.parameters;
        let method: Method = *parameters.downcast_ref().expect("the strategy is this survey's");
        let criterion = self.query.criterion;
        let layout = self.built.clone().filter(|layout| layout.method == method);
        let layout =
            layout.unwrap_or_else(|| Layout::new(self.profile.clone(), criterion.norm(), method));
        if let Some(kept) = &self.query.kept {
            kept.get_or_init(|| layout.clone());
        }
        let mut inputs = &self.inputs;
        let is_on_device = |input: &Input| matches!(input, Input::Device(..));
        if method.tiles.is_some() && inputs.left.iter().chain([&inputs.right]).any(is_on_device) {
            let copy = self.query.read(None, control)?;
            inputs = self.on_host.get_or_init(|| copy);
        }
        let (left, right) = inputs.points();
        Ok(Box::new(RadiusJob {
            left: left.unwrap_or(right),
            right,
            self_join: left.is_none(),
            criterion,
            short_circuit: self.short_circuit,
            work: strategy.work,
            layout,
            left_blocks: Partitions::default(),
        }))
    }
}
