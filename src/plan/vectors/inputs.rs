//! The inputs of a join on vectors, as its survey and its searches read them.

use std::sync::{Arc, OnceLock};

use super::index::{IndexCache, KeptPlan};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::vectors::arrangement::Arrangement;
use crate::candidates::vectors::layout::Layout;
use crate::candidates::vectors::panel::TileShape;
use crate::candidates::{Strategy, Workload};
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
    right: Vectors<'a>,
    condition: &'s Condition,
    kept: Option<&'s IndexCache>,
    pub transform: Transform,
    /// For the points as that shows them.
    pub criterion: Criterion,
    read: Pair<'a>,
    on_host: OnceLock<Pair<'a>>,
}

/// Whom a survey plans for.
#[derive(Clone, Copy)]
pub struct Planning {
    /// Whether an index will keep the plan. It is then made for at least a query for each item.
    pub is_kept: bool,
    pub queries: f64,
    /// The share of those that the join has.
    pub own_share: f64,
}

fn read<'a>(
    left: Option<&Vectors<'a>>,
    right: &Vectors<'a>,
    transform: &Transform,
    device: Option<&Arc<Gpu>>,
    control: &Control,
) -> Result<Pair<'a>> {
    let left = left.map(|left| Input::read(left, &transform.of_queries(), device, control));
    Ok((left.transpose()?, Input::read(right, transform, device, control)?))
}

impl<'s, 'a> Inputs<'s, 'a> {
    /// Vectors that are on `device` stay there, if they can.
    pub fn new(
        left: Option<&'s Vectors<'a>>,
        right: Vectors<'a>,
        condition: &'s Condition,
        kept: Option<&'s IndexCache>,
        transform: Transform,
        device: Option<&Arc<Gpu>>,
        control: &Control,
    ) -> Result<Self> {
        // A device packs only ranges of rows, and a band of radii lists them.
        let device = device.filter(|_| condition.own_radii.is_none());
        let read = read(left, &right, &transform, device, control)?;
        let (criterion, on_host) = (condition.criterion_under(&transform), OnceLock::new());
        Ok(Self { left, right, condition, kept, transform, criterion, read, on_host })
    }

    pub fn own_radii(&self) -> Option<&[f64]> {
        self.condition.own_radii.as_deref().filter(|radii| !radii.is_empty())
    }

    /// An index's plan whose layout `suits` this join.
    pub fn kept_plan(&self, suits: impl Fn(&Layout) -> bool) -> Option<KeptPlan> {
        self.kept?.plan(&self.transform, suits)
    }

    /// `built` is any layout of an index that suits the join.
    pub fn planning(&self, built: Option<&Layout>, overrides: &Overrides) -> Planning {
        let is_kept = self.kept.is_some() && built.is_none() && !overrides.forces_anything();
        let queries = self.left.unwrap_or(&self.right).len() as f64;
        let planned = if is_kept { queries.max(self.right.len() as f64) } else { queries };
        Planning { is_kept, queries: planned, own_share: queries / planned.max(1.0) }
    }

    /// Lets an index keep a `layout`, on which so many `queries` take that `work`.
    pub fn keep(&self, layout: &Arc<Layout>, work: &Workload, queries: f64) {
        if let Some(kept) = self.kept {
            let (transform, layout) = (self.transform.clone(), layout.clone());
            let work_a_query = work.of_search(1.0 / queries.max(1.0));
            kept.keep(KeptPlan { transform, layout, work_a_query });
        }
    }

    /// The ways to go on with an index's `plan`, if the join needs no survey. A plan is made as for a
    /// query for each item, so only more queries than that could repay another.
    pub fn strategies_by(&self, plan: &KeptPlan, overrides: &Overrides) -> Option<Vec<Strategy>> {
        let queries = self.left.filter(|left| left.len() <= self.right.len())?.len() as f64;
        if overrides.forces_anything() || self.own_radii().is_some() {
            return None;
        }
        let (method, one) = (plan.layout.method, plan.work_a_query);
        let work = Workload {
            copied_items: queries,
            scanned_words: method.tiles.map_or(0.0, |_| one.candidates * one.compared_words),
            ..one.of_search(queries)
        };
        // Matrix units may yet fail their probe on another of the engine's devices, and a plan for the
        // CPU may meet a join whose result has to stay on a GPU.
        let needs_spare = |shape: &TileShape| shape.filter == Filter::Matrices || work.is_for_cpu;
        let spare = method.tiles.filter(needs_spare).map(|shape| {
            let tiles = Some(TileShape { filter: Filter::Products, ..shape });
            let copied_items = queries + self.right.len() as f64;
            Arrangement { tiles, ..method }
                .strategy(false, Workload { copied_items, is_for_cpu: false, ..work })
        });
        Some([method.strategy(true, work)].into_iter().chain(spare).collect())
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
            _ = self.on_host.set(read(self.left, &self.right, &self.transform, None, control)?);
        }
        Ok(())
    }
}
