//! A join on vectors before it is planned.

use std::sync::Arc;

use super::index::VectorIndex;
use super::inputs::Inputs;
use super::{metric_survey, nearest_survey, radius_survey};
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Overrides;
use crate::candidates::vectors::grid::MOST_INDEXED_AXES;
use crate::candidates::{Copies, Outline, Query, Survey};
use crate::data::vectors::items::Vectors;
use crate::gpu::Gpu;
use crate::measures::common::condition::{Condition, Repeats};

pub struct VectorQuery<'a> {
    /// `None` in a self-join.
    left: Option<Vectors<'a>>,
    right: Vectors<'a>,
    condition: Condition,
    /// In a search for the nearest.
    k: Option<usize>,
    /// If the right side is one.
    index: Option<VectorIndex>,
}

impl<'a> VectorQuery<'a> {
    pub fn new(
        left: Option<&Vectors<'a>>,
        right: &Vectors<'a>,
        condition: Condition,
        k: Option<usize>,
    ) -> Self {
        Self { left: left.cloned(), right: right.clone(), condition, k, index: None }
    }

    pub fn of_index(
        left: Option<&Vectors<'a>>,
        index: &VectorIndex,
        condition: Condition,
        k: Option<usize>,
    ) -> Self {
        Self { index: Some(index.clone()), ..Self::new(left, &index.vectors, condition, k) }
    }

    fn check(&self) -> Result<()> {
        if self.k == Some(0) {
            return Err(Error::new(ErrorKind::InvalidOption, "k must be 1 or more, not 0"));
        }
        let queries = self.left.as_ref().unwrap_or(&self.right);
        let (left, right) = (queries.dimensions(), self.right.dimensions());
        if left != right {
            let message = format!("the left vectors have {left} dimensions, and the right {right}");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        self.condition.check(right)?;
        self.condition.check_queries(queries.len())
    }
}

impl Query for VectorQuery<'_> {
    fn outline(&self) -> Outline {
        let is_directed = self.k.is_some() || self.condition.own_radii.is_some();
        Outline {
            is_self_join: self.left.is_none(),
            is_directed,
            bound: self.condition.bound(),
            is_packed: false,
            fits_a_grid: self.right.dimensions() <= MOST_INDEXED_AXES,
        }
    }

    fn survey(
        &self,
        overrides: &Overrides,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        self.check()?;
        let (left, kept) = (self.left.as_ref(), self.index.as_ref().map(|index| &*index.kept));
        if self.k.is_none() && metric_survey::is_forced(overrides) {
            return metric_survey::survey(
                left,
                &self.right,
                &self.condition,
                kept,
                overrides,
                control,
            );
        }
        let transform = self.condition.transform(if self.k.is_some() {
            Repeats::Merged
        } else {
            Repeats::Forbidden
        });
        let right = match &self.index {
            Some(index) => index.vectors_under(&transform)?,
            None => self.right.clone(),
        };
        let inputs = Inputs::new(left, right, &self.condition, kept, transform, device, control)?;
        match self.k {
            Some(k) => nearest_survey::survey(inputs, k, overrides, control),
            None => radius_survey::survey(inputs, overrides, control),
        }
    }

    fn copies(&self, control: &Control) -> Result<Box<dyn Copies + '_>> {
        self.check()?;
        Ok(Box::new(VectorCopies(self.right.on_host(control)?, &self.condition)))
    }
}

struct VectorCopies<'s>(Vectors<'s>, &'s Condition);

impl Copies for VectorCopies<'_> {
    fn len(&self) -> u32 {
        self.0.len() as u32
    }

    fn content(&self, id: u32) -> Option<&[u8]> {
        let bytes = self.0.plain_table().values.bytes();
        bytes.chunks_exact(bytes.len() / self.0.len()).nth(id as usize)
    }

    fn only(&self, ids: &[u32]) -> Result<Box<dyn Query + '_>> {
        Ok(Box::new(VectorQuery::new(None, &self.0.only(ids)?, self.1.clone(), None)))
    }
}
