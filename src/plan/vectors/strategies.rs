//! Lists the ways in which a radius join could run, and estimates the work of each.

use std::sync::Arc;

use super::study::{PanelSample, Study, should_try_bytes};
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sampling::sampled_ids;
use crate::base::tuning::{self, Filter, Overrides};
use crate::candidates::vectors::arrangement::{Arrangement, Order};
use crate::candidates::vectors::grid::{Grid, MOST_INDEXED_AXES};
use crate::candidates::vectors::panel::TileShape;
use crate::candidates::vectors::profile::Profile;
use crate::candidates::vectors::rotation::Rotation;
use crate::candidates::vectors::sketch::Sketcher;
use crate::candidates::vectors::tiling::MOST_LEVELS;
use crate::candidates::{Strategy, Workload};
use crate::data::vectors::input::Points;
use crate::data::vectors::norm::Norm;
use crate::measures::common::criterion::Criterion;

/// With no more candidates a query than this, of one quad each, a tile would be mostly waste.
const FEW_CANDIDATES: f64 = 512.0;
/// A study compares about one pair for this many of the join's.
const PAIRS_A_STUDIED_PAIR: f64 = 4000.0;
/// A join whose sample is smaller ends too soon to repay a rotation.
const LEAST_SAMPLE_TO_ROTATE: usize = 512;
/// Up to here a rotation is fitted even to independent axes. It takes a few milliseconds, and a
/// directory cuts mixtures of skewed axes better than the axes themselves.
const MOST_DIMENSIONS_ALWAYS_ROTATED: usize = 64;

pub struct Options<'o> {
    /// `None` in a self-join.
    pub left: Option<Points<'o>>,
    pub right: Points<'o>,
    pub criterion: Criterion,
    pub profile: &'o Arc<Profile>,
    /// How an index has the right side ready.
    pub built: Option<Arrangement>,
    /// The length of the left side that the plan is for.
    pub left_len: f64,
    pub overrides: &'o Overrides,
}

impl Options<'_> {
    pub fn strategies(&self, control: &Control) -> Result<Vec<Strategy>> {
        self.check()?;
        let (tuning, grids) = (&self.overrides.tuning, self.grids());
        let mut strategies = Vec::new();
        if self.allows(Filter::PerQuery) && tuning.rotate != Some(true) {
            let walk =
                |&(order, share)| self.strategy(Arrangement { order, tiles: None }, share, 0.0);
            strategies.extend(grids.iter().map(walk));
        }
        let least = |work: fn(&Workload) -> f64| {
            strategies.iter().map(|strategy| work(&strategy.work)).fold(f64::INFINITY, f64::min)
        };
        if least(|work| work.candidates * work.item_words / 4.0 + 8.0 * work.lookups)
            > FEW_CANDIDATES * self.queries()
            && tuning.filter != Some(Filter::PerQuery)
        {
            let pairs = least(|work| work.candidates).min(self.pairs());
            let matches = self.add_tiled(&mut strategies, &grids, pairs, control)?;
            strategies.iter_mut().for_each(|strategy| strategy.work.matches = Some(matches));
        }
        if strategies.is_empty() {
            use Algorithm::{Auto, Directory, Grid, NestedLoop};
            let message = match self.overrides.algorithm {
                own @ (Auto | Grid | Directory | NestedLoop) => {
                    format!("`{own}` cannot run this join as it is tuned")
                }
                other => format!(
                    "`{other}` cannot run this join; a radius on vectors has `grid`, `directory`, `nested-loop`, `lc` and `sss`"
                ),
            };
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        Ok(strategies)
    }

    fn check(&self) -> Result<()> {
        let tuning = &self.overrides.tuning;
        let ranges = [
            (
                tuning.grid_axes,
                1..=MOST_INDEXED_AXES.min(self.dimensions()),
                "a grid on these items indexes",
                "axes",
            ),
            (tuning.directory_levels, 1..=MOST_LEVELS, "a directory has", "levels"),
            (tuning.directory_fanout, 2..=1 << 24, "a directory's level has", "parts"),
        ];
        for (value, range, subject, unit) in ranges {
            tuning::checked(value, range, subject, unit)?;
        }
        Ok(())
    }

    /// Each grid, and the share of all pairs that it leaves.
    fn grids(&self) -> Vec<(Order, f64)> {
        let tuning = &self.overrides.tuning;
        let mut grids = Vec::new();
        for indexed_axes in 1..=MOST_INDEXED_AXES.min(self.dimensions()) {
            for sorts_cells in [false, true] {
                if self.overrides.allow(Algorithm::Grid)
                    && tuning.grid_axes.is_none_or(|axes| axes == indexed_axes)
                    && tuning.sort_cells.is_none_or(|on| on == sorts_cells)
                {
                    let order = Order::Grid { indexed_axes, sorts_cells };
                    let axes = order.axes(self.dimensions());
                    grids.push((order, self.profile.candidate_share(axes, sorts_cells)));
                }
            }
        }
        grids
    }

    /// Adds every tile filter under every order, and returns about how many pairs match.
    fn add_tiled(
        &self,
        strategies: &mut Vec<Strategy>,
        grids: &[(Order, f64)],
        pairs: f64,
        control: &Control,
    ) -> Result<f64> {
        let (tuning, norm, dimensions) =
            (&self.overrides.tuning, self.criterion.norm(), self.dimensions());
        let len = ((2.0 * pairs / PAIRS_A_STUDIED_PAIR).sqrt() as usize).clamp(64, 2048);
        let len = len.min(((1 << 23) / dimensions).max(2));
        let axes = dimensions.min(Sketcher::MOST_WIDTH);
        let centred = |points: Points, len| {
            let rows = points.sample(&sampled_ids(points.len(), len), control)?;
            Result::Ok(PanelSample::centred(&rows, self.profile, axes))
        };
        let sample = |points| Ok(PanelSample::new(&centred(points, len)?, axes));
        let (left, right) = (self.left.map(sample).transpose()?, sample(self.right)?);

        let can_rotate = norm == Norm::Euclidean && dimensions <= Rotation::MOST_DIMENSIONS;
        let should_rotate =
            tuning.rotate.unwrap_or(len >= LEAST_SAMPLE_TO_ROTATE && dimensions >= 8);
        if can_rotate && should_rotate && self.profile.rotation.get().is_none() {
            // Another sample, because axes always look good on the one that they were fitted to.
            let sample = centred(self.right, len * 7 / 8)?;
            let is_cheap = dimensions <= MOST_DIMENSIONS_ALWAYS_ROTATED;
            if is_cheap || tuning.rotate.is_some() || Rotation::could_help(&sample, dimensions) {
                _ = self.profile.rotation.set(Rotation::fit(&sample, dimensions));
            }
        }

        let radius = (self.criterion.radii(dimensions).outer * self.profile.frame.scale) as f32;
        let study = Study { left: left.as_ref(), right: &right, norm, radius };
        let matches = self.add_studied(strategies, &study, grids, None);
        if let Some(rotation) = self.profile.rotation.get().filter(|_| tuning.rotate != Some(false))
        {
            let (left, right) =
                (left.as_ref().map(|left| left.rotated(rotation)), right.rotated(rotation));
            let study = Study { left: left.as_ref(), right: &right, norm, radius };
            self.add_studied(strategies, &study, &[], Some(rotation));
        }
        Ok(matches)
    }

    fn add_studied(
        &self,
        strategies: &mut Vec<Strategy>,
        study: &Study,
        grids: &[(Order, f64)],
        rotation: Option<&Rotation>,
    ) -> f64 {
        let (tuning, lengths) = (&self.overrides.tuning, [self.left_len as u32, self.right.len()]);
        // A tile's box takes in a few more tiles at both ends of each of a grid's ranges.
        let tiled = |&(order, share): &(Order, f64)| {
            let ranges = f64::from(Grid::rows_for(order.axes(self.dimensions())));
            (
                order,
                (share + ranges * FEW_CANDIDATES / f64::from(lengths[0].min(lengths[1]).max(1)))
                    .min(1.0),
            )
        };
        let mut orders: Vec<_> = grids.iter().map(tiled).collect();
        if self.overrides.allow(Algorithm::NestedLoop) {
            orders.push((Order::Input, 1.0));
        }
        if self.overrides.allow(Algorithm::Directory) {
            let levels = tuning.directory_levels.unwrap_or(3).min(self.dimensions());
            let fanout = tuning.directory_fanout.unwrap_or(16);
            orders.push((
                Order::Directory { levels, fanout },
                study.directory_share(lengths, levels, fanout),
            ));
        }

        let in_floats = [Filter::Differences, Filter::Products, Filter::Matrices];
        let shapes =
            [&in_floats[..], &[Filter::Bytes]].map(|filters| self.shapes(filters, rotation));
        let sketcher = |shape| Sketcher::new(self.profile.clone(), study.norm, shape, false);
        let surviving_of = |shapes: &Vec<TileShape>| {
            study.surviving_shares(&shapes.iter().copied().map(sketcher).collect::<Vec<_>>())
        };
        let surviving: Vec<f64> = shapes.iter().flat_map(surviving_of).collect();
        let widest = self.dimensions().min(rotation.map_or(Sketcher::MOST_WIDTH, Rotation::axes));
        for (&shape, &surviving) in shapes.iter().flatten().zip(&surviving) {
            if self.allows(shape.filter)
                && tuning.rotate.is_none_or(|on| on == shape.rotated)
                && (tuning.short_circuit != Some(false) || shape.width >= widest)
            {
                let tiled = |&(order, share)| {
                    self.strategy(Arrangement { order, tiles: Some(shape) }, share, surviving)
                };
                strategies.extend(orders.iter().map(tiled));
            }
        }
        self.pairs() * surviving.into_iter().fold(1.0, f64::min)
    }

    /// In the order of their widths.
    fn shapes(&self, filters: &[Filter], rotation: Option<&Rotation>) -> Vec<TileShape> {
        let axes = self.dimensions().min(rotation.map_or(Sketcher::MOST_WIDTH, Rotation::axes));
        let (mut shapes, rotated) = (Vec::new(), rotation.is_some());
        for &filter in filters {
            let is_possible = match filter {
                Filter::Differences => !rotated,
                Filter::Bytes
                    if !should_try_bytes(self.dimensions(), self.overrides.tuning.filter) =>
                {
                    false
                }
                _ => self.criterion.norm() == Norm::Euclidean,
            };
            // Each step is a kernel's unit, and at least a fifth of the width.
            let unit = |width: usize| match (filter, width) {
                (_, 128..) => 1 << (width.ilog2() - 2),
                (Filter::Matrices | Filter::Bytes, _) | (_, 32..) => 16,
                _ => 4,
            };
            let mut width = 0;
            while is_possible && width < axes {
                width = TileShape::whole(filter, axes, rotated).width.min(width + unit(width));
                shapes.push(TileShape { filter, width, rotated });
            }
        }
        shapes.sort_by_key(|shape| shape.width);
        shapes
    }

    fn strategy(&self, method: Arrangement, share: f64, surviving: f64) -> Strategy {
        let (is_built, dimensions) = (self.built == Some(method), self.dimensions());
        let left = self.left.map_or(0.0, |_| self.left_len);
        let copied_items = left + if is_built { 0.0 } else { self.right.len().into() };
        let words = self.profile.frame.record_words();
        let rotated_axes =
            method.tiles.filter(|shape| shape.rotated).map_or(0, |shape| shape.width);
        let ranges =
            if method.tiles.is_some() { 0 } else { Grid::rows_for(method.order.axes(dimensions)) };
        let work = Workload {
            copied_items,
            sorted_items: if method.order == Order::Input { 0.0 } else { copied_items },
            rotating: copied_items * (dimensions * rotated_axes) as f64,
            lookups: self.queries() * f64::from(ranges),
            candidates: self.pairs() * share,
            compared_words: method.tiles.map_or(words, |shape| shape.width) as f64,
            item_words: words as f64,
            survivors: self.pairs() * surviving.min(share),
            ..Workload::default()
        };
        method.strategy(is_built, work)
    }

    fn allows(&self, filter: Filter) -> bool {
        self.overrides.tuning.filter.is_none_or(|wanted| wanted == filter)
    }

    fn dimensions(&self) -> usize {
        self.right.dimensions()
    }

    /// A self-join does half of the work for each.
    fn queries(&self) -> f64 {
        self.left.map_or(f64::from(self.right.len()) / 2.0, |_| self.left_len)
    }

    fn pairs(&self) -> f64 {
        self.queries() * f64::from(self.right.len())
    }
}
