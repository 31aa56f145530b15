//! Tries the tile filters and the directory on the pairs of a sample.
//!
//! A bad sample can only slow a join down. Nothing here bears on its result.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::base::tuning::Filter;
use crate::candidates::vectors::panel::{PANEL, Row};
use crate::candidates::vectors::profile::Profile;
use crate::candidates::vectors::rotation::Rotation;
use crate::candidates::vectors::sketch::Sketcher;
use crate::data::vectors::norm::Norm;
use crate::gpu::GROUP_SIZE;

/// Whether a sample should be tried in bytes, given any `wanted` filter. A sketch in bytes has at least 16
/// axes, which take as long as 8 in f32.
pub fn should_try_bytes(dimensions: usize, wanted: Option<Filter>) -> bool {
    wanted.map_or(dimensions > 8, |filter| filter == Filter::Bytes)
}

/// Centred record coordinates, in panels that each have a row for each axis.
pub struct PanelSample {
    panels: Vec<Row>,
    axes: usize,
    len: usize,
}

impl PanelSample {
    /// The first `axes` centred record coordinates of `rows`, row after row.
    pub fn centred(rows: &[f64], profile: &Profile, axes: usize) -> Vec<f32> {
        let (frame, dimensions) = (&profile.frame, profile.frame.axes.len());
        let mut centred = vec![0.0; rows.len() / dimensions * axes];
        let each = centred.par_chunks_mut(axes).zip(rows.par_chunks(dimensions));
        each.with_min_len((1 << 15) / axes).for_each(|(centred, row)| {
            for (at, (to, median)) in centred.iter_mut().zip(&profile.medians).enumerate() {
                *to = (frame.place(at, row[frame.axes[at].0]) - median) as f32;
            }
        });
        centred
    }

    pub fn new(centred: &[f32], axes: usize) -> Self {
        let len = centred.len() / axes;
        let mut panels = vec![[0.0; PANEL]; len.div_ceil(PANEL) * axes];
        for (point, values) in centred.chunks(axes).enumerate() {
            let rows = &mut panels[point / PANEL * axes..];
            rows.iter_mut().zip(values).for_each(|(row, &value)| row[point % PANEL] = value);
        }
        Self { panels, axes, len }
    }

    pub fn rotated(&self, rotation: &Rotation) -> Self {
        let axes = rotation.axes();
        let mut panels = vec![[0.0; PANEL]; self.len.div_ceil(PANEL) * axes];
        panels.par_chunks_mut(axes).zip(self.panels.par_chunks(self.axes)).for_each(
            |(to, from)| {
                dispatch!(Level::new(), _ => rotation.apply(from, to));
            },
        );
        Self { panels, axes, len: self.len }
    }

    /// As the sketch in bytes of `sketcher` holds it.
    fn quantised(&self, sketcher: &Sketcher) -> Self {
        let mut panels = self.panels.clone();
        panels.par_chunks_mut(1024).for_each(|rows| {
            dispatch!(Level::new(), _ => for value in rows.as_flattened_mut() {
                *value = sketcher.quantised(*value);
            });
        });
        Self { panels, ..*self }
    }

    /// The squared distance of each point from one of `queries`.
    #[inline(always)]
    fn squares_from(&self, queries: &Self, query: usize) -> Vec<f32> {
        let mut squares = Vec::with_capacity(self.len + PANEL);
        for panel in self.panels.chunks(self.axes) {
            let mut sums = [0.0; PANEL];
            for (row, own) in panel.iter().zip(queries.panel(query / PANEL)) {
                let own = own[query % PANEL];
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, value)| *sum += (value - own) * (value - own));
            }
            squares.extend(sums);
        }
        squares.truncate(self.len);
        squares
    }

    fn panel(&self, number: usize) -> &[Row] {
        &self.panels[number * self.axes..][..self.axes]
    }

    fn get(&self, point: usize, axis: usize) -> f32 {
        self.panel(point / PANEL)[axis][point % PANEL]
    }

    /// For each panel, a row for each of `sketchers`: the usual slack of its points.
    fn slacks(&self, sketchers: &[Sketcher]) -> Vec<Row> {
        let of_panel = |number| {
            let (mut squares, mut done) = ([0.0; PANEL], 0);
            sketchers.iter().map(move |sketcher| {
                let width = sketcher.shape.width.min(self.axes);
                for row in &self.panel(number)[std::mem::replace(&mut done, width)..width] {
                    squares
                        .iter_mut()
                        .zip(row)
                        .for_each(|(square, value)| *square += value * value);
                }
                let has_slack = sketcher.shape.filter != Filter::Differences;
                squares.map(|square| if has_slack { sketcher.usual_slack(square) } else { 0.0 })
            })
        };
        (0..self.len.div_ceil(PANEL))
            .into_par_iter()
            .with_min_len(4)
            .flat_map_iter(of_panel)
            .collect()
    }
}

/// Every pair of a left and a right sample; or, without a left one, of the right with itself.
pub struct Study<'s> {
    pub left: Option<&'s PanelSample>,
    pub right: &'s PanelSample,
    pub norm: Norm,
    /// In the frame's scale.
    pub radius: f32,
}

/// A query against the first `wanted` points of the right panel of that `number`.
#[derive(Clone, Copy)]
struct PanelPairs {
    query: usize,
    number: usize,
    wanted: usize,
}

impl Study<'_> {
    /// The share of all pairs that each of `sketchers`, in the order of their widths, lets through.
    /// Either all of them are in bytes, or none.
    pub fn surviving_shares(&self, sketchers: &[Sketcher]) -> Vec<f64> {
        match sketchers.first() {
            None => Vec::new(),
            // Every width has the same steps.
            Some(first) if first.shape.filter == Filter::Bytes => {
                let left = self.left.map(|left| left.quantised(first));
                let right = self.right.quantised(first);
                Study { left: left.as_ref(), right: &right, ..*self }.within_slack(sketchers)
            }
            Some(_) => self.within_slack(sketchers),
        }
    }

    fn within_slack(&self, sketchers: &[Sketcher]) -> Vec<f64> {
        let right_slacks = self.right.slacks(sketchers);
        let left_slacks = self.left.map(|left| left.slacks(sketchers));
        let slacks = [left_slacks.as_ref().unwrap_or(&right_slacks), &right_slacks];
        self.shares(sketchers.len(), |query, number, wanted, counts| {
            let slacks = [(slacks[0], query / PANEL), (slacks[1], number)]
                .map(|(slacks, panel)| &slacks[panel * sketchers.len()..][..sketchers.len()]);
            let pairs = PanelPairs { query, number, wanted };
            dispatch!(Level::new(), _ => match self.norm {
                Norm::Euclidean => self.count(Norm::Euclidean, pairs, sketchers, slacks, counts),
                Norm::Manhattan => self.count(Norm::Manhattan, pairs, sketchers, slacks, counts),
                Norm::Chebyshev => self.count(Norm::Chebyshev, pairs, sketchers, slacks, counts),
            });
        })
    }

    #[inline(always)]
    fn count(
        &self,
        norm: Norm,
        PanelPairs { query, number, wanted }: PanelPairs,
        sketchers: &[Sketcher],
        [left_slacks, right_slacks]: [&[Row]; 2],
        counts: &mut [u64],
    ) {
        let own = self.left.unwrap_or(self.right).panel(query / PANEL);
        let (others, limit) = (self.right.panel(number), norm.sum_at(self.radius));
        let mut sums: Row = std::array::from_fn(|at| if at < wanted { 0.0 } else { f32::MAX });
        let mut done = 0;
        for (at, sketcher) in sketchers.iter().enumerate() {
            let width = sketcher.shape.width.min(others.len());
            for (row, own) in others[done..width].iter().zip(&own[done..width]) {
                let own = own[query % PANEL];
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, value)| *sum = norm.add(*sum, value - own));
            }
            done = width;
            let limit = limit + left_slacks[at][query % PANEL];
            let survive = sums
                .iter()
                .zip(&right_slacks[at])
                .map(|(sum, slack)| u32::from(*sum <= limit + slack));
            counts[at] += u64::from(survive.sum::<u32>());
        }
    }

    /// About how many points a `sketcher` in bytes lets through for each that is within a query's bound.
    ///
    /// Each query's bound here is its nearest point in the sample. The join's bounds are about the
    /// study's radius, which is shorter, so the margin is widened to the same share.
    pub fn crowding(&self, sketcher: &Sketcher) -> f64 {
        let queries = self.left.unwrap_or(self.right);
        let squares_from = |queries: &PanelSample, points: &PanelSample, query: usize| {
            let mut squares = dispatch!(Level::new(), _ => points.squares_from(queries, query));
            if self.left.is_none() {
                squares.swap_remove(query);
            }
            squares
        };
        let each_query = || (0..queries.len).into_par_iter().with_min_len(32);
        let nearest_to = |query| {
            squares_from(queries, self.right, query).into_iter().fold(f32::MAX, f32::min).sqrt()
        };
        let bounds: Vec<f32> = each_query().map(nearest_to).collect();
        let (rounded_queries, rounded_points) =
            (queries.quantised(sketcher), self.right.quantised(sketcher));
        let passing = |query: usize| {
            let stretch = (bounds[query] / self.radius).max(1.0);
            let limit = (bounds[query] + stretch * sketcher.usual_widening()).powi(2) * 1.0001;
            let squares = squares_from(&rounded_queries, &rounded_points, query);
            squares.into_iter().filter(|&square| square <= limit).count()
        };
        (each_query().map(passing).sum::<usize>() as f64 / queries.len.max(1) as f64).max(1.0)
    }

    /// The share of all pairs that a directory over `lengths` left and right points leaves.
    pub fn directory_share(&self, lengths: [u32; 2], levels: usize, fanout: usize) -> f64 {
        let levels = levels.min(self.right.axes);
        let [left, right] =
            [(self.left.unwrap_or(self.right), lengths[0]), (self.right, lengths[1])]
                .map(|(sample, len)| quantile_boxes(sample, len, levels, fanout));
        let limit = self.norm.sum_at(self.radius);
        self.shares(1, |query, number, wanted, counts| {
            let mut sums = [0.0; PANEL];
            for (own, others) in left.iter().zip(&right) {
                let [low, high] = own[query];
                for (sum, other) in sums.iter_mut().zip(&others[number * PANEL..]) {
                    *sum = self.norm.add(*sum, (low - other[1]).max(other[0] - high).max(0.0));
                }
            }
            counts[0] += sums[..wanted].iter().filter(|&&sum| sum <= limit).count() as u64;
        })[0]
    }

    /// Calls `count` with each query, each right panel, and how many of its points pair with it.
    fn shares(
        &self,
        len: usize,
        count: impl Fn(usize, usize, usize, &mut [u64]) + Sync,
    ) -> Vec<f64> {
        let queries = self.left.unwrap_or(self.right).len;
        let partners = |query| if self.left.is_some() { self.right.len } else { query };
        let add_query = |mut counts: Vec<u64>, query| {
            for first in (0..partners(query)).step_by(PANEL) {
                count(query, first / PANEL, PANEL.min(partners(query) - first), &mut counts);
            }
            counts
        };
        let add = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let none = || vec![0; len];
        let counts =
            (0..queries).into_par_iter().with_min_len(32).fold(none, add_query).reduce(none, add);
        let pairs = (0..queries).map(partners).sum::<usize>() as f64;
        // What a sample never shows is rare, and not impossible.
        counts.into_iter().map(|count| (count as f64 + 0.5) / (pairs + 0.5)).collect()
    }
}

/// For each level and sampled point, its part's extent, as if the axes were independent.
fn quantile_boxes(
    sample: &PanelSample,
    len: u32,
    levels: usize,
    fanout: usize,
) -> Vec<Vec<[f32; 2]>> {
    let mut tiles = len.div_ceil(GROUP_SIZE).max(1) as usize;
    let of_axis = |axis| {
        let parts = if axis + 1 == levels { tiles } else { fanout.min(tiles) };
        tiles = tiles.div_ceil(parts);
        let mut order: Vec<usize> = (0..sample.len).collect();
        order.sort_by(|&a, &b| sample.get(a, axis).total_cmp(&sample.get(b, axis)));
        let (mut boxes, part_len) = (vec![[0.0; 2]; sample.len], sample.len.div_ceil(parts));
        for (rank, &point) in order.iter().enumerate() {
            let start = rank / part_len * part_len;
            boxes[point] = [start, (start + part_len).min(sample.len - 1)]
                .map(|rank| sample.get(order[rank], axis));
        }
        boxes
    };
    (0..levels).map(of_axis).collect()
}
