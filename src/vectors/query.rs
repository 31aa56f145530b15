//! A join on vectors before it is planned, and the index that such joins reuse.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::Vectors;
use super::input::{Input, Points};
use super::job::RadiusJob;
use super::layout::Layout;
use super::method::Method;
use super::metric::Criterion;
use super::nearest;
use super::packed;
use super::profile::{self, Profile};
use super::strategies::Options;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sampling::sampled_ids;
use crate::base::tuning::Wishes;
use crate::driver::{Job, Partitions, Query, Strategy, Survey};
use crate::gpu::Gpu;

/// Owned vectors, and the layout that the first join on them chose.
#[derive(Clone)]
pub struct VectorIndex {
    vectors: Vectors<'static>,
    layout: Arc<OnceLock<Arc<Layout>>>,
    packed: Arc<packed::Kept>,
}

impl VectorIndex {
    pub fn new(vectors: &Vectors, criterion: Criterion) -> Result<Self> {
        let vectors = vectors.to_shared()?.seen_under(criterion)?;
        Ok(Self { vectors, layout: Arc::default(), packed: Arc::default() })
    }

    pub fn vectors(&self) -> &Vectors<'static> {
        &self.vectors
    }

    pub fn query<'a>(
        &self,
        left: Option<&Vectors<'a>>,
        criterion: Criterion,
        k: Option<usize>,
    ) -> VectorQuery<'a> {
        VectorQuery {
            kept: Some(self.layout.clone()),
            packed: Some(self.packed.clone()),
            ..VectorQuery::new(left, &self.vectors, criterion, k)
        }
    }
}

pub struct VectorQuery<'a> {
    /// `None` in a self-join.
    left: Option<Vectors<'a>>,
    right: Vectors<'a>,
    pub(super) criterion: Criterion,
    /// In a search for the nearest.
    k: Option<usize>,
    kept: Option<Arc<OnceLock<Arc<Layout>>>>,
    packed: Option<Arc<packed::Kept>>,
}

impl<'a> VectorQuery<'a> {
    pub fn new(
        left: Option<&Vectors<'a>>,
        right: &Vectors<'a>,
        criterion: Criterion,
        k: Option<usize>,
    ) -> Self {
        Self { left: left.cloned(), right: right.clone(), criterion, k, kept: None, packed: None }
    }

    fn read(&self, device: Option<&Arc<Gpu>>, control: &Control) -> Result<Pair<'a>> {
        let read = |vectors| Input::read(vectors, self.criterion, device, control);
        Ok((self.left.as_ref().map(read).transpose()?, read(&self.right)?))
    }

    /// An index's layout, once it has one.
    pub(super) fn built(&self) -> Option<Arc<Layout>> {
        self.kept.as_deref()?.get().cloned()
    }

    pub(super) fn keep(&self, layout: &Arc<Layout>) {
        if let Some(kept) = &self.kept {
            kept.get_or_init(|| layout.clone());
        }
    }

    fn check(&self) -> Result<()> {
        if self.k == Some(0) {
            return Err(Error::new(ErrorKind::InvalidOption, "k must be 1 or more, not 0"));
        }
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

impl Query for VectorQuery<'_> {
    fn survey(
        &self,
        wishes: &Wishes,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        self.check()?;
        if self.k.is_none() && packed::is_wished(wishes) {
            let sides = (self.left.as_ref(), &self.right);
            return packed::survey(sides, self.criterion, self.packed.as_deref(), wishes, control);
        }
        let inputs =
            Inputs { query: self, read: self.read(device, control)?, on_host: OnceLock::new() };
        if let Some(k) = self.k {
            return nearest::survey(inputs, k, wishes, control);
        }
        let (left, right) = inputs.points();
        let sides: Vec<Points> = left.into_iter().chain([right]).collect();

        let radius = self.criterion.radii(right.dimensions()).outer;
        let reorder = wishes.tuning.reorder_axes.unwrap_or(true);
        let built = self.built().filter(|layout| layout.profile.suits(radius, reorder));
        let profile = match &built {
            Some(layout) => layout.profile.clone(),
            None => Arc::new(sample(&sides, radius, reorder, control)?),
        };
        // The device can scale points, but only the host can centre and fold them.
        let needs_host = |side: &Points| matches!(side, Points::Device(_, facts) if facts.precision_in(&profile.frame).is_none());
        if sides.iter().any(needs_host) {
            inputs.bring_to_host(control)?;
        }
        let (criterion, method) = (self.criterion, built.as_ref().map(|layout| layout.method));
        let options = Options { left, right, criterion, profile: &profile, built: method, wishes };
        Ok(Box::new(RadiusSurvey {
            strategies: options.strategies(control)?,
            inputs,
            profile,
            built,
            short_circuit: wishes.tuning.short_circuit.unwrap_or(true),
        }))
    }
}

pub(super) fn sample(
    sides: &[Points],
    radius: f64,
    reorder: bool,
    control: &Control,
) -> Result<Profile> {
    let (dimensions, mut values) = (sides[0].dimensions(), Vec::new());
    for side in sides {
        let ids = sampled_ids(side.len(), profile::sample_len(dimensions) / sides.len());
        values.extend(side.sample(&ids, control)?);
    }
    let points = sides.iter().map(|side| u64::from(side.len())).sum();
    Ok(Profile::new(&values, dimensions, points, radius, reorder))
}

type Pair<'a> = (Option<Input<'a>>, Input<'a>);

/// The left side, unless a join is with itself, and the right.
pub trait Sides {
    fn points(&self) -> (Option<Points<'_>>, Points<'_>);

    /// From now on, the points are a copy on the host of any that were on the device.
    fn bring_to_host(&self, control: &Control) -> Result<()>;
}

pub struct Inputs<'s, 'a> {
    pub(super) query: &'s VectorQuery<'a>,
    read: Pair<'a>,
    on_host: OnceLock<Pair<'a>>,
}

impl Sides for Inputs<'_, '_> {
    fn points(&self) -> (Option<Points<'_>>, Points<'_>) {
        let (left, right) = self.on_host.get().unwrap_or(&self.read);
        (left.as_ref().map(Input::points), right.points())
    }

    fn bring_to_host(&self, control: &Control) -> Result<()> {
        let (left, right) = self.points();
        if left.into_iter().chain([right]).any(|side| matches!(side, Points::Device(..))) {
            _ = self.on_host.set(self.query.read(None, control)?);
        }
        Ok(())
    }
}

struct RadiusSurvey<'s, 'a> {
    inputs: Inputs<'s, 'a>,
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
        let criterion = self.inputs.query.criterion;
        let layout = self.built.clone().filter(|layout| layout.method == method);
        let layout =
            layout.unwrap_or_else(|| Layout::new(self.profile.clone(), criterion.norm(), method));
        self.inputs.query.keep(&layout);
        if method.tiles.is_some() {
            // The host sorts and sketches for tiles.
            self.inputs.bring_to_host(control)?;
        }
        let (left, right) = self.inputs.points();
        Ok(Box::new(RadiusJob {
            left: left.unwrap_or(right),
            right,
            self_join: left.is_none(),
            criterion,
            short_circuit: self.short_circuit,
            work: strategy.work,
            layout,
            left_blocks: Partitions::default(),
            counted_spans: Default::default(),
        }))
    }
}
