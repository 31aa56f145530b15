//! The inputs of a join on vectors, as its survey and its searches read them.

use std::sync::{Arc, OnceLock};

use super::index::IndexCache;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::candidates::vectors::layout::Layout;
use crate::data::vectors::input::{Input, Points, Sides};
use crate::data::vectors::items::Vectors;
use crate::data::vectors::transform::Transform;
use crate::gpu::Gpu;
use crate::measures::common::condition::Condition;
use crate::measures::common::criterion::Criterion;

pub type Pair<'a> = (Option<Input<'a>>, Input<'a>);

pub struct Inputs<'s, 'a> {
    /// `None` in a self-join.
    left: Option<&'s Vectors<'a>>,
    right: &'s Vectors<'a>,
    condition: &'s Condition,
    kept: Option<&'s IndexCache>,
    pub transform: Transform,
    /// For the points as that shows them.
    pub criterion: Criterion,
    read: Pair<'a>,
    on_host: OnceLock<Pair<'a>>,
}

fn read<'a>(
    left: Option<&Vectors<'a>>,
    right: &Vectors<'a>,
    transform: &Transform,
    device: Option<&Arc<Gpu>>,
    control: &Control,
) -> Result<Pair<'a>> {
    let read = |vectors| Input::read(vectors, transform, device, control);
    Ok((left.map(read).transpose()?, read(right)?))
}

impl<'s, 'a> Inputs<'s, 'a> {
    /// Vectors that are on `device` stay there, if they can.
    pub fn new(
        left: Option<&'s Vectors<'a>>,
        right: &'s Vectors<'a>,
        condition: &'s Condition,
        kept: Option<&'s IndexCache>,
        transform: Transform,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Self> {
        // A device packs only ranges of rows, and a band of radii lists them.
        let device = device.filter(|_| condition.own_radii.is_none());
        let read = read(left, right, &transform, device, control)?;
        let (criterion, on_host) = (condition.criterion_under(&transform), OnceLock::new());
        Ok(Self { left, right, condition, kept, transform, criterion, read, on_host })
    }

    pub fn own_radii(&self) -> Option<&[f64]> {
        self.condition.own_radii.as_deref().filter(|radii| !radii.is_empty())
    }

    /// An index's layout, once it has one under this transform.
    pub fn built(&self) -> Option<Arc<Layout>> {
        let (transform, layout) = self.kept?.layout.get()?;
        (*transform == self.transform).then(|| layout.clone())
    }

    pub fn keep(&self, layout: &Arc<Layout>) {
        if let Some(kept) = self.kept {
            kept.layout.get_or_init(|| (self.transform.clone(), layout.clone()));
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
            _ = self.on_host.set(read(self.left, self.right, &self.transform, None, control)?);
        }
        Ok(())
    }
}
