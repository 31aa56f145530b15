//! Samples a search for nearest neighbours, and lists the ways in which it could run.

use std::any::Any;
use std::sync::Arc;

use super::inputs::{Inputs, Planning};
use super::study::{PanelSample, Study, should_try_bytes};
use super::{estimate, summing};
use crate::base::algorithm::Algorithm;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sampling::sampled_ids;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::vectors::arrangement::{Arrangement, Order};
use crate::candidates::vectors::curve::Curve;
use crate::candidates::vectors::grid::MOST_INDEXED_AXES;
use crate::candidates::vectors::layout::{Layout, Thinned};
use crate::candidates::vectors::nearest::hybrid::{Hybrid, Teams};
use crate::candidates::vectors::nearest::index::{Effort, NearestIndex};
use crate::candidates::vectors::nearest::kiddo_tree;
use crate::candidates::vectors::nearest::rounds::NearestSearch;
use crate::candidates::vectors::panel::TileShape;
use crate::candidates::vectors::profile::{self, Profile, sample_len};
use crate::candidates::vectors::sketch::Sketcher;
use crate::candidates::{PlannedJoin, SearchKind, Strategy, Survey, Workload};
use crate::data::copies::Distinct;
use crate::data::vectors::frame::INTERIOR;
use crate::data::vectors::input::{Points, Sides};
use crate::data::vectors::norm::Norm;
use crate::data::vectors::table::Table;
use crate::exec::Rows;
use crate::plan::choice::{least_retried_queries, most_scanned_queries};

pub struct NearestSurvey<'s, 'a> {
    inputs: Inputs<'s, 'a>,
    k: usize,
    profile: Arc<Profile>,
    built: Option<Arc<Layout>>,
    planning: Planning,
    /// With the method of its CPU side.
    hybrid: Option<(Hybrid, Arrangement)>,
    uses_kiddo: bool,
    short_circuit: bool,
    strategies: Vec<Strategy>,
}

impl<'s, 'a> NearestSurvey<'s, 'a> {
    pub fn new(
        inputs: Inputs<'s, 'a>,
        k: usize,
        overrides: &Overrides,
        control: &Control,
    ) -> Result<Self> {
        let (tuning, criterion, (left, right)) =
            (&overrides.tuning, inputs.criterion, inputs.points());
        let (dimensions, norm, sides) =
            (right.dimensions(), criterion.norm(), [left.unwrap_or(right), right]);
        let k = k.min((right.len() as usize).saturating_sub(left.is_none().into()));
        let rows = |points: Points| {
            points.sample(&sampled_ids(points.len(), sample_len(dimensions)), control)
        };
        let (left_rows, short_circuit) =
            (left.map(rows).transpose()?, tuning.short_circuit.unwrap_or(true));
        let kept =
            inputs.kept_plan(|layout| suits(layout, k, left_rows.as_deref().unwrap_or_default()));
        let kept = kept.filter(|_| overrides.algorithm != Algorithm::Hybrid);
        if let Some(plan) = &kept
            && let Some(strategies) = inputs.strategies_by(plan, overrides)
        {
            bring_unless_scalable(&inputs, &plan.layout.profile, control)?;
            return Ok(Self {
                strategies: summing::offer(strategies, &inputs, k, tuning),
                planning: inputs.planning(Some(&plan.layout), overrides),
                inputs,
                k,
                profile: plan.layout.profile.clone(),
                built: Some(plan.layout.clone()),
                hybrid: None,
                uses_kiddo: false,
                short_circuit,
            });
        }
        let (built, right_rows) = (kept.map(|plan| plan.layout), rows(right)?);
        profile::check_room(left_rows.as_ref().map_or(0, Vec::len) + right_rows.len(), dimensions)?;
        let all_rows = [left_rows.as_deref().unwrap_or_default(), &right_rows].concat();
        let planning = inputs.planning(built.as_deref(), overrides);
        // The items stand in for the later queries of an index.
        let (left_rows, sides) =
            if planning.own_share < 1.0 { (None, [right; 2]) } else { (left_rows, sides) };
        let distance = estimate::usual_distance(
            left_rows.as_deref(),
            &right_rows,
            dimensions,
            norm,
            right.len(),
            k,
        );
        let profile_for = |reach| {
            let points = left.iter().chain([&right]).map(|side| u64::from(side.len())).sum();
            Arc::new(Profile::new(
                &all_rows,
                dimensions,
                points,
                [reach, f64::INFINITY],
                tuning.reorder_axes.unwrap_or(true),
            ))
        };

        let most_axes = MOST_INDEXED_AXES.min(dimensions);
        let indexed_axes = tuning.grid_axes.unwrap_or(most_axes);
        if !(1..=most_axes).contains(&indexed_axes) {
            let message =
                format!("a grid on these items indexes 1 to {most_axes} axes, not {indexed_axes}");
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        let hybrid = (overrides.algorithm == Algorithm::Hybrid)
            .then(|| Hybrid::new(tuning, indexed_axes))
            .transpose()?;
        let profile = match (&built, hybrid) {
            (Some(layout), _) => layout.profile.clone(),
            (_, Some(hybrid)) => profile_for(hybrid.side(sides, norm, k.max(1), control)?),
            _ => {
                let extent = estimate::extent(&all_rows, &estimate::medians(&all_rows, dimensions));
                profile_for((2.0 * distance).max(32.0 * extent / INTERIOR))
            }
        };
        bring_unless_scalable(&inputs, &profile, control)?;

        let (queries, len) = (planning.queries, f64::from(right.len()));
        let words = profile.frame.record_words() as f64;
        let unsettled_share = estimate::unresolved_share(
            left_rows.as_ref().unwrap_or(&right_rows),
            &profile.frame,
            distance,
        );
        let strategy = |method: Arrangement, visits: f64, survivors: f64| {
            let is_built = built.as_ref().is_some_and(|layout| layout.method == method);
            let copied_items =
                if left.is_some() { queries } else { 0.0 } + if is_built { 0.0 } else { len };
            let work = Workload {
                copied_items,
                sorted_items: if method.tiles.is_some() { 0.0 } else { copied_items },
                split_items: if method.order == (Order::Tree { curve: None }) {
                    copied_items
                } else {
                    0.0
                },
                candidates: queries * visits,
                compared_words: method.tiles.map_or(words, |shape| shape.width as f64),
                item_words: words,
                scanned_words: method.tiles.map_or(0.0, |shape| len * shape.width as f64),
                is_mutual: method.tiles.is_some() && left.is_none(),
                survivors: queries * survivors,
                unsettled_share,
                ..Workload::default()
            };
            method.strategy(is_built, work)
        };

        let built_tree =
            built.as_ref().map(|layout| layout.method).filter(|method| method.tiles.is_none());
        let tree = built_tree.unwrap_or_else(|| Arrangement {
            order: Order::Tree { curve: Curve::fit(&profile, &all_rows, distance) },
            tiles: None,
        });
        let visits = estimate::visits(sides, norm, k, control)?;
        let mut strategies = vec![strategy(tree, visits, 0.0)];
        if dimensions > 3
            || visits * 64.0 > len
            || overrides.algorithm == Algorithm::NestedLoop
            || tuning.filter.is_some()
        {
            let improvements = k as f64 * 2.0 * (len / k.max(1) as f64).max(1.0).ln();
            let radius = distance.min(criterion.radii(dimensions).outer);
            for Trial { shape, by_margin, crowding } in try_filters(
                &profile,
                norm,
                left_rows.as_deref(),
                &right_rows,
                radius,
                tuning.filter,
            ) {
                let method = Arrangement { order: Order::Shuffled, tiles: Some(shape) };
                let mut tiled = strategy(method, len, improvements * crowding + len * by_margin);
                // Clusters that are tighter than the margin of bytes overflow a GPU's bags, and a sample
                // misses small ones. Those rows' later passes cost far more than bytes can save.
                tiled.work.is_for_cpu = shape.filter == Filter::Bytes && tuning.filter.is_none();
                strategies.push(tiled);
            }
        }
        let hybrid = hybrid.map(|hybrid| {
            let scan = strategies
                .iter()
                .filter(|it| [Filter::Differences, Filter::Products].contains(&it.filter))
                .rev();
            let scan = scan
                .min_by_key(|it| (it.work.survivors / queries / len * 256.0) as u32)
                .filter(|_| visits * 16.0 > len);
            (hybrid, scan.map_or(tree, method_of))
        });
        if hybrid.is_some() {
            let order =
                Order::Grid { indexed_axes, sorts_cells: tuning.sort_cells.unwrap_or(false) };
            strategies = vec![Strategy {
                algorithm: Algorithm::Hybrid,
                ..strategy(Arrangement { order, tiles: None }, visits, 0.0)
            }];
        }
        strategies.retain(|it| {
            overrides.allow(it.algorithm)
                && tuning.filter.is_none_or(|filter| filter == it.filter)
                && tuning.rotate != Some(true)
        });
        if strategies.is_empty() {
            let message = format!(
                "`{}` cannot find the nearest as it is tuned; `tree`, `hybrid` and `nested-loop` can",
                overrides.algorithm
            );
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        // kiddo scans all the copies of a point for each of them.
        let uses_kiddo = norm == Norm::Euclidean
            && kiddo_tree::DIMENSIONS.contains(&dimensions)
            && hybrid.is_some()
            && !criterion.is_folded()
            && !estimate::has_duplicates(&right_rows, dimensions);
        Ok(Self {
            strategies: summing::offer(strategies, &inputs, k, tuning),
            inputs,
            k,
            profile,
            planning,
            built,
            hybrid,
            uses_kiddo,
            short_circuit,
        })
    }

    pub fn search(&self, strategy: &Strategy, control: &Control) -> Result<NearestSearch<'_>> {
        let (method, criterion) = (method_of(strategy), self.inputs.criterion);
        let new_layout = |method| Layout::new(self.profile.clone(), criterion.norm(), method);
        if method.order.curve().is_none() {
            self.inputs.bring_to_host(control)?;
        }
        let right = self.inputs.points().1;
        let layout = match self.built.clone().filter(|layout| layout.method == method) {
            Some(layout) => layout,
            None if method.order == Order::Shuffled => {
                let thinned = thinned(right.table(), self.k)?;
                Layout::of_thinned(self.profile.clone(), criterion.norm(), method, thinned)
            }
            None => new_layout(method),
        };
        if self.planning.is_kept {
            self.inputs.keep(&layout, &strategy.work, self.planning.queries);
        }
        let index = NearestIndex {
            sides: &self.inputs,
            criterion,
            k: self.k,
            effort: Effort::Usual,
            most_scanned: most_scanned_queries(strategy.filter),
            summed_term: summing::chosen_term(strategy, &self.inputs),
            work: strategy.work.of_search(self.planning.own_share),
            host_layout: self
                .hybrid
                .map_or_else(|| layout.clone(), |(_, method)| new_layout(method)),
            layout,
            teams: self.hybrid.map_or(Teams::Of(1), |(hybrid, _)| hybrid.teams),
            uses_kiddo: self.uses_kiddo,
            short_circuit: self.short_circuit,
            own_radii: self.inputs.own_radii(),
            so_far: None,
            placed_in: None,
            control: control.without_progress(),
        };
        Ok(NearestSearch {
            index,
            hybrid: self.hybrid.map(|(hybrid, _)| hybrid),
            least_retried: least_retried_queries(
                f64::from(right.len()) * right.dimensions() as f64,
            ),
        })
    }
}

/// Whether an index's `layout` serves `k`, and the sampled `queries`. A GPU certifies only the rows
/// of queries that lie well inside the frame.
fn suits(layout: &Layout, k: usize, queries: &[f64]) -> bool {
    let frame = layout.frame();
    let mut centres = vec![0.0; frame.axes.len()];
    frame.axes.iter().for_each(|&(axis, centre)| centres[axis] = centre / frame.scale);
    layout.method.order.is_for_nearest()
        && layout.thinned.as_ref().is_none_or(|thinned| k < thinned.copies)
        && estimate::extent(queries, &centres) * frame.scale < INTERIOR / 2.0
}

/// A device can scale points, but only the host can centre and fold them.
fn bring_unless_scalable(inputs: &Inputs, profile: &Profile, control: &Control) -> Result<()> {
    let needs_host = |side: Points| matches!(side, Points::Device(_, facts) if facts.precision_in(&profile.frame).is_none());
    let (left, right) = inputs.points();
    match left.into_iter().chain([right]).any(needs_host) {
        true => inputs.bring_to_host(control),
        false => Ok(()),
    }
}

/// Tiles let every copy of a near point through, and only the first k + 1 can be in any row.
fn thinned(table: &Table, k: usize) -> Result<Option<Thinned>> {
    let bytes = table.given.values.bytes();
    let row_bytes = bytes.len() / table.len.max(1) as usize;
    let content_of = |id: u32| Some(&bytes[id as usize * row_bytes..][..row_bytes]);
    let Some(distinct) = Distinct::of(table.len, content_of)? else { return Ok(None) };
    let kept = distinct.first_of_each(k + 1)?;
    let (mut left_out, mut rest) =
        (column::generate(table.len as usize, |id| id as u32)?, &kept[..]);
    left_out.retain(|id| rest.strip_prefix(&[*id]).map(|later| rest = later).is_none());
    let is_thinner = !left_out.is_empty();
    let [kept, left_out] = [kept, left_out].map(Rows::List);
    Ok(is_thinner.then_some(Thinned { copies: k + 1, kept, left_out }))
}

fn method_of(strategy: &Strategy) -> Arrangement {
    *(&*strategy.parameters as &dyn Any).downcast_ref().expect("the strategy is this survey's")
}

/// What a filter lets through of a sample, beyond what it has to.
struct Trial {
    shape: TileShape,
    /// The share of all pairs that only its margin lets through.
    by_margin: f64,
    /// See [`Study::crowding`].
    crowding: f64,
}

/// Tries each filter on all axes at `radius`. The pairs within that radius say nothing, since a query among
/// many has a shorter one. A prefix of the axes would let nearly all through until a query has found its
/// own cluster.
fn try_filters(
    profile: &Arc<Profile>,
    norm: Norm,
    left: Option<&[f64]>,
    right: &[f64],
    radius: f64,
    wanted: Option<Filter>,
) -> Vec<Trial> {
    let dimensions = profile.frame.axes.len();
    let axes = dimensions.min(Sketcher::MOST_WIDTH);
    let filters = [Filter::Differences, Filter::Products, Filter::Matrices];
    let shapes = filters[..if norm == Norm::Euclidean { 3 } else { 1 }]
        .iter()
        .map(|&filter| TileShape::whole(filter, axes, false));
    let sketchers: Vec<_> =
        shapes.map(|shape| Sketcher::new(profile.clone(), norm, shape, true)).collect();
    let sample = |rows: &[f64]| {
        let thinned: Vec<f64> = rows
            .chunks(dimensions)
            .step_by((rows.len() / dimensions).div_ceil(256).max(1))
            .flatten()
            .copied()
            .collect();
        PanelSample::new(&PanelSample::centred(&thinned, profile, axes), axes)
    };
    let (left, right) = (left.map(sample), sample(right));
    let study = Study {
        left: left.as_ref(),
        right: &right,
        norm,
        radius: (radius * profile.frame.scale) as f32,
    };
    let shares = study.surviving_shares(&sketchers);
    let trial = |(sketcher, share): (&Sketcher, &f64)| Trial {
        shape: sketcher.shape,
        by_margin: share - shares[0],
        crowding: 1.0,
    };
    let mut trials: Vec<Trial> = sketchers.iter().zip(&shares).map(trial).collect();
    if norm == Norm::Euclidean && should_try_bytes(dimensions, wanted) {
        let shape = TileShape::whole(Filter::Bytes, axes, false);
        let crowding = study.crowding(&Sketcher::new(profile.clone(), norm, shape, true));
        trials.push(Trial { shape, by_margin: 0.0, crowding });
    }
    trials
}

impl Survey for NearestSurvey<'_, '_> {
    fn strategies(&self) -> &[Strategy] {
        &self.strategies
    }

    fn plan(&self, strategy: &Strategy, control: &Control) -> Result<PlannedJoin<'_>> {
        let search = self.search(strategy, control)?;
        let [left_len, right_len] = search.index.points().map(|points| points.len());
        Ok(PlannedJoin { left_len, right_len, search: SearchKind::Best(Box::new(search)) })
    }
}
