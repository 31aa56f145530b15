//! A radius join before it is planned, and the index that such joins reuse.

use std::sync::{Arc, OnceLock};

use super::Vectors;
use super::grid::Grid;
use super::job::{Layout, RadiusJob};
use super::profile::{EVERYWHERE, Profile};
use super::table::Table;
use crate::base::algorithm::Algorithm;
use crate::base::error::{Error, ErrorKind, Result};
use crate::driver::{Job, Partitions, Query, Strategy, Survey};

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
}

impl Query for RadiusQuery<'_> {
    fn survey(&self) -> Result<Box<dyn Survey + '_>> {
        if self.radius.is_nan() || self.radius < 0.0 {
            let message = format!("the radius must be 0 or more, not {}", self.radius);
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        let (left, right) = (self.left.as_ref().unwrap_or(&self.right).table(), self.right.table());
        if left.dimensions != right.dimensions {
            let message = format!(
                "the left vectors have {} dimensions, and the right {}",
                left.dimensions, right.dimensions
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let (radius, self_join) = (self.radius.abs().min(EVERYWHERE), self.left.is_none());
        let kept = self.kept.as_deref();
        let profile = match kept
            .and_then(OnceLock::get)
            .filter(|layout| layout.profile.suits(radius))
        {
            Some(layout) => layout.profile.clone(),
            None => Arc::new(Profile::new(&[right, left][..if self_join { 1 } else { 2 }], radius)),
        };
        Ok(Box::new(RadiusSurvey { left, right, self_join, radius, profile, kept }))
    }
}

struct RadiusSurvey<'s> {
    left: Table<'s>,
    right: Table<'s>,
    self_join: bool,
    radius: f64,
    profile: Arc<Profile>,
    kept: Option<&'s OnceLock<Arc<Layout>>>,
}

impl RadiusSurvey<'_> {
    fn kept_layout(&self, grid_axes: usize) -> Option<&Arc<Layout>> {
        let fits = |layout: &&Arc<Layout>| {
            Arc::ptr_eq(&layout.profile, &self.profile) && layout.grid.axes.len() == grid_axes
        };
        self.kept?.get().filter(fits)
    }
}

impl Survey for RadiusSurvey<'_> {
    fn strategies(&self) -> Vec<Strategy> {
        let (left, right) = (f64::from(self.left.len), f64::from(self.right.len));
        let (queries, own_items) = if self.self_join { (left / 2.0, 0.0) } else { (left, left) };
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
        let layout = self.kept_layout(strategy.grid_axes).cloned().unwrap_or_else(new_layout);
        let Self { left, right, self_join, radius, .. } = *self;
        Box::new(RadiusJob {
            left,
            right,
            self_join,
            radius,
            layout,
            left_blocks: Partitions::default(),
        })
    }
}
