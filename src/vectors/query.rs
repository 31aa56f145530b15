//! A radius join before it is planned, and the index that such joins reuse.

use std::sync::{Arc, OnceLock};

use super::Vectors;
use super::grid::Grid;
use super::input::{Input, Points, with_scratch};
use super::job::{Layout, RadiusJob};
use super::profile::{self, EVERYWHERE, Profile};
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::driver::{Job, Partitions, Query, Strategy, Survey};
use crate::gpu::Gpu;

/// Owned vectors, and the layout that the first join on them chose.
#[derive(Clone)]
pub struct VectorIndex {
    vectors: Vectors<'static>,
    layout: Arc<OnceLock<Arc<Layout>>>,
}

impl VectorIndex {
    pub fn new(vectors: &Vectors) -> Result<Self> {
        Ok(Self { vectors: vectors.to_shared()?, layout: Arc::default() })
    }

    pub fn vectors(&self) -> &Vectors<'static> {
        &self.vectors
    }

    pub fn query<'a>(&self, left: Option<&Vectors<'a>>, radius: f64) -> RadiusQuery<'a> {
        RadiusQuery {
            kept: Some(self.layout.clone()),
            ..RadiusQuery::new(left, &self.vectors, radius)
        }
    }
}

pub struct RadiusQuery<'a> {
    /// `None` in a self-join.
    left: Option<Vectors<'a>>,
    right: Vectors<'a>,
    radius: f64,
    kept: Option<Arc<OnceLock<Arc<Layout>>>>,
}

impl<'a> RadiusQuery<'a> {
    pub fn new(left: Option<&Vectors<'a>>, right: &Vectors<'a>, radius: f64) -> Self {
        Self { left: left.cloned(), right: right.clone(), radius, kept: None }
    }

    fn check(&self) -> Result<()> {
        if self.radius.is_nan() || self.radius < 0.0 {
            let message = format!("the radius must be 0 or more, not {}", self.radius);
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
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
    fn survey(&self, device: Option<&Arc<Gpu>>, control: &Control) -> Result<Box<dyn Survey + '_>> {
        self.check()?;
        let right = Input::read(&self.right, device, control)?;
        let left = self.left.as_ref().map(|left| Input::read(left, device, control)).transpose()?;
        let sides: Vec<Points> = left.iter().chain([&right]).map(Input::points).collect();

        let (radius, kept) = (self.radius.abs().min(EVERYWHERE), self.kept.as_deref());
        let profile =
            match kept.and_then(OnceLock::get).filter(|layout| layout.profile.suits(radius)) {
                Some(layout) => layout.profile.clone(),
                None => Arc::new(sample(&sides, radius, control)?),
            };
        // The device can scale points, but only the host can centre and fold them.
        let needs_host = |side: &Points| matches!(side, Points::Device(_, facts) if facts.precision_in(&profile.frame).is_none());
        if sides.iter().any(needs_host) {
            return self.survey(None, control);
        }
        Ok(Box::new(RadiusSurvey { left, right, radius, profile, kept }))
    }
}

fn sample(sides: &[Points], radius: f64, control: &Control) -> Result<Profile> {
    let (dimensions, mut values) = (sides[0].dimensions(), Vec::new());
    for side in sides {
        let ids = profile::sampled_ids(side.len(), dimensions, sides.len());
        values.extend(match side {
            Points::Host(_) => side.rows(&ids, None)?,
            Points::Device(source, _) => with_scratch(&source.gpu, control, |allocator, bytes| {
                side.rows(&ids, Some((allocator, bytes)))
            })?,
        });
    }
    Ok(Profile::new(
        &values,
        dimensions,
        sides.iter().map(|side| u64::from(side.len())).sum(),
        radius,
    ))
}

struct RadiusSurvey<'s> {
    left: Option<Input<'s>>,
    right: Input<'s>,
    radius: f64,
    profile: Arc<Profile>,
    kept: Option<&'s OnceLock<Arc<Layout>>>,
}

impl RadiusSurvey<'_> {
    fn sides(&self) -> (Points<'_>, Points<'_>) {
        (self.left.as_ref().unwrap_or(&self.right).points(), self.right.points())
    }

    fn kept_layout(&self, grid_axes: usize) -> Option<&Arc<Layout>> {
        let fits = |layout: &&Arc<Layout>| {
            Arc::ptr_eq(&layout.profile, &self.profile) && layout.grid.axes.len() == grid_axes
        };
        self.kept?.get().filter(fits)
    }
}

impl Survey for RadiusSurvey<'_> {
    fn strategies(&self) -> Vec<Strategy> {
        let (left, right) = (f64::from(self.sides().0.len()), f64::from(self.sides().1.len()));
        let (queries, own_items) =
            if self.left.is_none() { (left / 2.0, 0.0) } else { (left, left) };
        let strategy = |(grid_axes, share): (usize, &f64)| Strategy {
            algorithm: if grid_axes == 0 { Algorithm::NestedLoop } else { Algorithm::Grid },
            grid_axes,
            items_to_index: own_items
                + if self.kept_layout(grid_axes).is_some() { 0.0 } else { right },
            lookups: if grid_axes == 0 {
                0.0
            } else {
                queries * f64::from(Grid::rows_for(grid_axes))
            },
            candidates: queries * right * share,
            item_words: self.profile.frame.record_words() as f64,
        };
        self.profile.candidate_shares.iter().enumerate().map(strategy).collect()
    }

    fn job(&self, strategy: &Strategy) -> Box<dyn Job + '_> {
        let new_layout = || Layout::new(self.profile.clone(), strategy.grid_axes);
        if let Some(kept) = self.kept {
            kept.get_or_init(new_layout);
        }
        let (left, right) = self.sides();
        Box::new(RadiusJob {
            left,
            right,
            self_join: self.left.is_none(),
            radius: self.radius,
            estimated_candidates: strategy.candidates as u64,
            layout: self.kept_layout(strategy.grid_axes).cloned().unwrap_or_else(new_layout),
            left_blocks: Partitions::default(),
        })
    }
}
