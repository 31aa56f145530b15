//! A join on vectors before it is planned, and its inputs as the join reads them.

use std::sync::{Arc, OnceLock};

use super::condition::{Condition, Repeats};
use super::data::Vectors;
use super::index::{Kept, VectorIndex};
use super::input::{Input, Points, Sides};
use super::layout::Layout;
use super::metric::Criterion;
use super::view::Lens;
use super::{nearest, packed, survey};
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Wishes;
use crate::candidates::{Copies, Outline, Query, Survey};
use crate::gpu::Gpu;

pub struct VectorQuery<'a> {
    /// `None` in a self-join.
    left: Option<Vectors<'a>>,
    right: Vectors<'a>,
    condition: Condition,
    /// In a search for the nearest.
    k: Option<usize>,
    kept: Option<Arc<Kept>>,
}

impl<'a> VectorQuery<'a> {
    pub fn new(
        left: Option<&Vectors<'a>>,
        right: &Vectors<'a>,
        condition: Condition,
        k: Option<usize>,
    ) -> Self {
        Self { left: left.cloned(), right: right.clone(), condition, k, kept: None }
    }

    pub fn of_index(
        left: Option<&Vectors<'a>>,
        index: &VectorIndex,
        condition: Condition,
        k: Option<usize>,
    ) -> Self {
        Self { kept: Some(index.kept.clone()), ..Self::new(left, &index.vectors, condition, k) }
    }

    fn read(&self, lens: &Lens, device: Option<&Arc<Gpu>>, control: &Control) -> Result<Pair<'a>> {
        // A device packs only ranges of rows, and a band of radii lists them.
        let device = device.filter(|_| self.condition.own_radii.is_none());
        let read = |vectors| Input::read(vectors, lens, device, control);
        Ok((self.left.as_ref().map(read).transpose()?, read(&self.right)?))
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
        Outline { is_self_join: self.left.is_none(), is_directed, bound: self.condition.bound() }
    }

    fn survey(
        &self,
        wishes: &Wishes,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Box<dyn Survey + '_>> {
        self.check()?;
        if self.k.is_none() && packed::is_wished(wishes) {
            let (sides, kept) = ((self.left.as_ref(), &self.right), self.kept.as_deref());
            return packed::survey(sides, &self.condition, kept, wishes, control);
        }
        let lens = self.condition.lens(if self.k.is_some() {
            Repeats::Merged
        } else {
            Repeats::Forbidden
        });
        let inputs = Inputs {
            query: self,
            criterion: self.condition.criterion_under(&lens),
            read: self.read(&lens, device, control)?,
            lens,
            on_host: OnceLock::new(),
        };
        match self.k {
            Some(k) => nearest::survey(inputs, k, wishes, control),
            None => survey::survey(inputs, wishes, control),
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

type Pair<'a> = (Option<Input<'a>>, Input<'a>);

pub struct Inputs<'s, 'a> {
    query: &'s VectorQuery<'a>,
    pub(super) lens: Lens,
    /// For the points as that shows them.
    pub(super) criterion: Criterion,
    read: Pair<'a>,
    on_host: OnceLock<Pair<'a>>,
}

impl Inputs<'_, '_> {
    pub(super) fn own_radii(&self) -> Option<&[f64]> {
        self.query.condition.own_radii.as_deref().filter(|radii| !radii.is_empty())
    }

    /// An index's layout, once it has one under this lens.
    pub(super) fn built(&self) -> Option<Arc<Layout>> {
        let (lens, layout) = self.query.kept.as_deref()?.layout.get()?;
        (*lens == self.lens).then(|| layout.clone())
    }

    pub(super) fn keep(&self, layout: &Arc<Layout>) {
        if let Some(kept) = &self.query.kept {
            kept.layout.get_or_init(|| (self.lens.clone(), layout.clone()));
        }
    }
}

impl Sides for Inputs<'_, '_> {
    fn points(&self) -> (Option<Points<'_>>, Points<'_>) {
        let (left, right) = self.on_host.get().unwrap_or(&self.read);
        (left.as_ref().map(Input::points), right.points())
    }

    fn bring_to_host(&self, control: &Control) -> Result<()> {
        let (left, right) = self.points();
        if left.into_iter().chain([right]).any(|side| matches!(side, Points::Device(..))) {
            _ = self.on_host.set(self.query.read(&self.lens, None, control)?);
        }
        Ok(())
    }
}
