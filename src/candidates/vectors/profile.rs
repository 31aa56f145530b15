//! What a sample says about the input: the frame, the axes worth indexing, and what they prune.
//!
//! A bad sample can only slow a join down. Nothing here bears on its result.

use std::cmp::Reverse;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::grid::{Grid, MOST_AXES, SORTING_SLICES, TICKS};
use super::rotation::Rotation;
use crate::base::error::Result;
use crate::base::headroom;
use crate::base::sampling::spread_of;
use crate::data::vectors::frame::{Frame, INTERIOR, LATTICE};
use crate::data::vectors::norm::{EVERYWHERE, LEAST_RADIUS};

/// Products of whole numbers are exact in f32, and on matrix units, while both squares are below this.
pub const EXACT_SQUARE: f64 = (1 << 21) as f64;

pub struct Profile {
    pub frame: Frame,
    /// The greatest radius that the frame and its grids can answer.
    pub reach: f64,
    /// The least radius that they suit.
    least_radius: f64,
    /// Where most records lie, along each axis that a grid may index.
    extents: Vec<[f64; 2]>,
    /// The share of all pairs that remain candidates with 0, 1, … axes indexed.
    candidate_shares: Vec<f64>,
    /// The share of those that remains if the first, second, … axis is the last, and is sliced.
    sliced_shares: Vec<f64>,
    /// The median of each record coordinate, rounded so that a device has the same.
    pub medians: Vec<f64>,
    /// A power of two of which the records' distances from the medians are small multiples.
    pub grain: Option<f64>,
    /// How far from the medians nearly all record coordinates lie, along the widest axis.
    pub spread: f64,
    /// How far from them nearly all records lie, each along its own farthest axis.
    pub row_spread: f64,
    /// Fitted by the first join that is large enough to gain from it.
    pub rotation: OnceLock<Rotation>,
    is_reordered: bool,
    points: u64,
}

/// One axis of the sample.
struct Column<'c> {
    axis: usize,
    /// In the sample's order.
    values: &'c [f64],
    sorted: &'c [f64],
}

impl Profile {
    /// `sample` holds some rows of `points` in all. The reach is `radius`, or more, up to `most_reach`.
    pub fn new(
        sample: &[f64],
        dimensions: usize,
        points: u64,
        [radius, most_reach]: [f64; 2],
        reorder: bool,
    ) -> Self {
        // One allocation serves all columns, since a thread that is short of memory takes a page for each.
        let words = 2 * (sample.len() / dimensions).max(1);
        let mut room = vec![0.0; words * dimensions];
        let column = |(axis, room)| Column::new(axis, sample.chunks(dimensions), room);
        let mut columns: Vec<Column> = match dimensions {
            ..=8 => room.chunks_mut(words).enumerate().map(column).collect(),
            _ => room.par_chunks_mut(words).enumerate().map(column).collect(),
        };

        // Cells much finer than the gaps between points prune nothing more, and r = 0 needs a side.
        // Only axes that tell many points apart have a say: a flag's one gap means nothing.
        let most_distinct = columns.iter().map(|column| column.gaps().count()).max().unwrap_or(0);
        let telling = columns.iter().filter(|column| 2 * column.gaps().count() >= most_distinct);
        let gap = telling.map(Column::median_gap).fold(0.0, f64::max);
        let finest = gap
            * ((sample.len() / dimensions) as f64 / points.max(1) as f64).clamp(1.0 / 4096.0, 0.25);
        let reach = if radius.max(finest) > LEAST_RADIUS { finest } else { 1.0 };
        let reach = reach.min(most_reach).max(radius).max(1.0 / EVERYWHERE);
        let scale = Frame::scale_for(reach);

        // Points in adjacent cells are one and a half sides apart at most, on average.
        let adjacent = 1.5 * f64::from(Grid::side_for(reach * scale)) / f64::from(TICKS) / scale;
        if reorder {
            // Variance only breaks ties, because one outlier inflates it and prunes nothing.
            columns.sort_by_cached_key(|column| {
                (column.pairs_within(adjacent), Reverse(column.variance().to_bits()))
            });
        }
        let frame = Frame {
            scale,
            axes: columns.iter().map(|column| (column.axis, column.centre(scale))).collect(),
        };
        let medians: Vec<f64> = (0..)
            .zip(&columns)
            .map(|(at, column)| f64::from(frame.place(at, column.median()) as f32))
            .collect();
        let grain = grain(&columns, &frame, &medians);
        let spread = columns.iter().map(|column| column.spread() * scale).fold(0.0, f64::max);
        let row_spread = row_spread(&columns) * scale;
        columns.truncate(MOST_AXES);
        let window = adjacent / 1.5 * (1.0 + 0.5 / f64::from(SORTING_SLICES));
        let sliced_share = |column: &Column| {
            (column.pairs_within(window) + 1) as f64 / (column.pairs_within(adjacent) + 1) as f64
        };
        let extents = columns
            .iter()
            .enumerate()
            .map(|(at, column)| column.extent(|value| frame.place(at, value)))
            .collect();
        let least_radius = if reach > radius { 0.0 } else { radius / 2.0 };
        Self {
            frame,
            reach,
            least_radius,
            extents,
            candidate_shares: candidate_shares(&columns, adjacent),
            sliced_shares: columns.iter().map(sliced_share).collect(),
            medians,
            grain,
            spread,
            row_spread,
            rotation: OnceLock::new(),
            is_reordered: reorder,
            points,
        }
    }

    pub fn suits(&self, radius: f64, reorder: bool) -> bool {
        (self.least_radius..=self.reach).contains(&radius) && self.is_reordered == reorder
    }

    /// Where most records lie, along the leading axes.
    pub fn extents(&self) -> &[[f64; 2]] {
        &self.extents
    }

    /// A grid whose keys span `axes` axes.
    pub fn grid(&self, axes: usize, sliced: bool) -> Grid {
        let slices = if sliced { SORTING_SLICES } else { 1 };
        Grid::covering(&self.extents[..axes], self.reach * self.frame.scale, slices, self.points)
    }

    /// The share of all pairs that such a grid leaves as candidates.
    pub fn candidate_share(&self, axes: usize, sliced: bool) -> f64 {
        self.candidate_shares[axes] * if sliced { self.sliced_shares[axes - 1] } else { 1.0 }
    }
}

/// Fails unless a profile of so many sampled `values` fits. It is large only for very wide rows.
pub fn check_room(values: usize, dimensions: usize) -> Result<()> {
    // The sample is gathered once more, each column has its values twice, and sorting copies the columns.
    headroom::check_for::<u8>(3 * size_of::<f64>() * values + 4 * size_of::<Column>() * dimensions)
}

/// The rows that a profile wants, of all inputs together.
pub fn sample_len(dimensions: usize) -> usize {
    ((1 << 17) / dimensions).clamp(64, 1024)
}

fn row_spread(columns: &[Column]) -> f64 {
    let mut farthest = vec![0.0; columns[0].values.len()];
    for column in columns {
        for (farthest, value) in farthest.iter_mut().zip(column.values) {
            *farthest = (value - column.median()).abs().max(*farthest);
        }
    }
    spread_of(farthest.into_iter())
}

fn grain(columns: &[Column], frame: &Frame, medians: &[f64]) -> Option<f64> {
    // Up to this grain, an exact point's coordinates are below 2¹⁴, where f32 holds the whole lattice.
    let mut bits = 8 * LATTICE as i64;
    let mut squares = 0.0;
    for (at, (column, median)) in columns.iter().zip(medians).enumerate() {
        for &value in column.values {
            let centred = frame.place(at, value) - median;
            let ticks = Some(centred * LATTICE).filter(|ticks| ticks.fract() == 0.0)?;
            (bits, squares) = (bits | ticks as i64, squares + centred * centred);
        }
    }
    let grain = f64::from(1 << bits.trailing_zeros()) / LATTICE;
    let usual_square = squares / columns[0].values.len() as f64;
    (2.0 * usual_square < EXACT_SQUARE * grain * grain).then_some(grain)
}

fn candidate_shares(columns: &[Column], adjacent: f64) -> Vec<f64> {
    let len = columns[0].values.len();
    let pairs = (len * len.saturating_sub(1) / 2).max(1) as f64;
    // Axes may be correlated, so pairs are followed through all of them. A few hundred points do.
    let mut surviving = vec![0u32; columns.len()];
    let followed: Vec<usize> = (0..len).step_by(len.div_ceil(256).max(1)).collect();
    for (at, &a) in followed.iter().enumerate() {
        for &b in &followed[..at] {
            let near = columns
                .iter()
                .take_while(|column| (column.values[a] - column.values[b]).abs() <= adjacent);
            near.zip(&mut surviving).for_each(|(_, surviving)| *surviving += 1);
        }
    }
    let followed_pairs = (followed.len() * followed.len().saturating_sub(1) / 2).max(1) as f64;
    let mut shares = vec![1.0];
    for (column, surviving) in columns.iter().zip(surviving) {
        // Where too few pairs survive to tell, the axis is taken to prune independently.
        let independent =
            shares[shares.len() - 1] * (column.pairs_within(adjacent) as f64).max(0.5) / pairs;
        shares.push(if surviving >= 8 {
            f64::from(surviving) / followed_pairs
        } else {
            independent
        });
    }
    shares
}

impl<'c> Column<'c> {
    /// `room` holds zeros: two for each of `rows`, or two if there are none.
    fn new(axis: usize, rows: std::slice::Chunks<f64>, room: &'c mut [f64]) -> Self {
        let (values, sorted) = room.split_at_mut(room.len() / 2);
        values.iter_mut().zip(rows).for_each(|(value, row)| *value = row[axis]);
        sorted.copy_from_slice(values);
        sorted.sort_unstable_by(f64::total_cmp);
        Self { axis, values, sorted }
    }

    fn median(&self) -> f64 {
        self.sorted[self.sorted.len() / 2]
    }

    fn spread(&self) -> f64 {
        spread_of(self.values.iter().map(|value| value - self.median()))
    }

    fn variance(&self) -> f64 {
        let mean = |power| {
            let powers = self.values.iter().map(|value| (value - self.median()).powi(power));
            powers.sum::<f64>() / self.values.len() as f64
        };
        (mean(2) - mean(1).powi(2)).abs()
    }

    fn gaps(&self) -> impl Iterator<Item = f64> {
        self.sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0)
    }

    fn median_gap(&self) -> f64 {
        let mut gaps: Vec<f64> = self.gaps().collect();
        let Some(last) = gaps.len().checked_sub(1) else { return 0.0 };
        *gaps.select_nth_unstable_by(last / 2, f64::total_cmp).1
    }

    fn pairs_within(&self, distance: f64) -> usize {
        let mut first = 0;
        let earlier = |(at, value): (usize, &f64)| {
            first +=
                self.sorted[first..].iter().take_while(|&&other| value - other > distance).count();
            at - first
        };
        self.sorted.iter().enumerate().map(earlier).sum()
    }

    /// The median, unless the values are f32 and near enough to zero to stay as they are.
    fn centre(&self, scale: f64) -> f64 {
        let is_near = |value: f64| (value * scale).abs() < INTERIOR / 2.0;
        let is_f32 = self.sorted.iter().all(|&value| f64::from(value as f32) == value);
        if is_f32 && bulk(self.sorted).into_iter().all(is_near) {
            0.0
        } else {
            (self.median() * scale).round()
        }
    }

    /// The range of the placed values, less far outliers.
    fn extent(&self, place: impl Fn(f64) -> f64) -> [f64; 2] {
        let mut placed: Vec<f64> = self.sorted.iter().map(|&value| place(value)).collect();
        placed.sort_unstable_by(f64::total_cmp);
        let [low, high] = bulk(&placed);
        [
            placed[0].max(low - (high - low) / 2.0),
            placed[placed.len() - 1].min(high + (high - low) / 2.0),
        ]
    }
}

/// The range without its outermost hundredth at each end.
fn bulk(sorted: &[f64]) -> [f64; 2] {
    let trimmed = sorted.len() / 100;
    [sorted[trimmed], sorted[sorted.len() - 1 - trimmed]]
}
