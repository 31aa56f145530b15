//! A periodic box: the definition of a distance in it, and how open searches cover it.
//!
//! Along an *imaged* axis, the queries near either wall are searched again, shifted by the box's
//! length. Any other periodic axis is *folded* in half, which lengthens no distance; filters then
//! only rule pairs out. `docs/exactness.md` shows that each pair is found once.

use std::sync::Arc;

use rayon::prelude::*;

use super::norm::Norm;
use super::values::{Exact, Given, with_slice};
use crate::base::error::{Error, Result};
use crate::base::{column, headroom};
use crate::exec::{QuerySegment, Rows};

/// Each one triples the images.
const MOST_IMAGED_AXES: usize = 4;
/// With more, a record's rounding could bring two images together.
const MOST_IMAGED_DIMENSIONS: usize = 4096;
const SHARE: usize = 1 << 12;

#[derive(Debug, PartialEq)]
pub struct PeriodicBox {
    /// 0 for an open axis.
    lengths: Arc<[f64]>,
    imaged: Vec<usize>,
    /// A row for each image. Its number has a digit in base 3 for each imaged axis: 1 for the
    /// queries near the low wall, and 2 for those near the high one.
    shifts: Vec<f64>,
}

impl PeriodicBox {
    pub fn check(lengths: &[f64], dimensions: usize) -> Result<()> {
        let is_bad = |length: &&f64| **length != 0.0 && !(1e-60..=1e60).contains(*length);
        let message = match lengths.iter().find(is_bad) {
            Some(length) => format!(
                "a period lies from 1e-60 to 1e60, or is 0 for an open axis; {length} is neither"
            ),
            None if lengths.len() != dimensions => format!(
                "a periodic box needs a length for each of the {dimensions} axes, and has {}; 0 leaves an axis open",
                lengths.len()
            ),
            None => return Ok(()),
        };
        Err(Error::invalid_option(message))
    }

    /// Images the first axes that are long enough for a search that may meet no point twice within
    /// `radius`. With none, it folds them all.
    pub fn new(lengths: Arc<[f64]>, norm: Norm, radius: Option<f64>) -> Self {
        let mut unrolled = Self { lengths, imaged: Vec::new(), shifts: Vec::new() };
        let (lengths, dimensions) = (&unrolled.lengths, unrolled.lengths.len());
        if let Some(radius) = radius.filter(|_| dimensions <= MOST_IMAGED_DIMENSIONS) {
            let least = (radius + unrolled.rounding(norm)) * radii_apart(norm, dimensions);
            let long = (0..dimensions).filter(|&axis| lengths[axis] > least);
            unrolled.imaged = long.take(MOST_IMAGED_AXES).collect();
        }
        for number in 0..3usize.pow(unrolled.imaged.len() as u32) {
            let mut shift = vec![0.0; dimensions];
            for (&axis, digit) in unrolled.imaged.iter().zip(digits(number)) {
                shift[axis] = [0.0, 1.0, -1.0][digit] * lengths[axis];
            }
            unrolled.shifts.extend(shift);
        }
        unrolled
    }

    /// The definition, on wrapped points.
    pub fn distance(&self, norm: Norm, left: &Given, a: u32, right: &Given, b: u32) -> f64 {
        let [a, b] = [a, b].map(|id| id as usize * self.lengths.len());
        with_slice!(left.values, left => with_slice!(right.values, right => self.between(norm, &left[a..], &right[b..])))
    }

    /// The same, of the points that these values start with.
    #[inline]
    pub fn between(&self, norm: Norm, a: &[impl Exact], b: &[impl Exact]) -> f64 {
        norm.of(self.lengths.iter().zip(a.iter().zip(b)).map(|(&length, (a, b))| {
            let direct = (a.wide() - b.wide()).abs();
            if length > 0.0 && length - direct < direct { length - direct } else { direct }
        }))
    }

    /// Whether `distances`, taken as in open space, are so short that they surely are the defined ones.
    #[inline]
    pub fn are_direct(&self, distances: &[f64]) -> bool {
        // No gap is then above half of its axis, even after rounding, so none goes round the box.
        let periods = self.lengths.iter().filter(|&&length| length > 0.0);
        let limit = periods.fold(f64::INFINITY, |least, &length| least.min(length)) / 4.0;
        distances.iter().fold(true, |all, &distance| all & (distance <= limit))
    }

    pub fn has_images(&self) -> bool {
        !self.imaged.is_empty()
    }

    pub fn has_folds(&self) -> bool {
        (0..self.lengths.len()).any(|axis| self.is_folded(axis))
    }

    fn is_folded(&self, axis: usize) -> bool {
        self.lengths[axis] > 0.0 && !self.imaged.contains(&axis)
    }

    /// Bounds what shifting, folding and the definition's L − |Δ| lose to rounding.
    pub fn rounding(&self, norm: Norm) -> f64 {
        norm.of(self.lengths.iter().map(|length| 4.0 * f64::EPSILON * length))
    }

    /// In a frame with a greater reach, a filter might pass two images of one point.
    pub fn most_reach(&self, norm: Norm) -> f64 {
        let lengths = self.imaged.iter().map(|&axis| self.lengths[axis]);
        lengths.fold(f64::INFINITY, f64::min) / radii_apart(norm, self.lengths.len())
    }

    /// The `len` rows inside the box, unless they are there already.
    pub fn wrapped(&self, given: &Given, len: u32) -> Result<Option<Vec<f64>>> {
        // Whole rows, in loops without branches.
        let ends: Vec<[f64; 2]> = self
            .lengths
            .iter()
            .map(|&it| if it > 0.0 { [0.0, it] } else { [f64::MIN, f64::MAX] })
            .collect();
        let ends = ends.repeat(SHARE.div_ceil(ends.len()));
        let is_inside = with_slice!(given.values, values => values.par_chunks(ends.len()).with_min_len(16).all(|share| {
            share.iter().zip(&ends).fold(true, |all, (value, [low, high])| all & (*low <= value.wide()) & (value.wide() < *high))
        }));
        if is_inside {
            return Ok(None);
        }
        let wrap = |value: f64, axis: usize| match self.lengths[axis] {
            0.0 => value,
            length => Some(value.rem_euclid(length)).filter(|&it| it < length).unwrap_or(0.0),
        };
        given.mapped(len, wrap).map(Some)
    }

    /// Wrapped rows as filters see them, if any axis is folded.
    pub fn folded(&self, wrapped: &Given, len: u32) -> Result<Option<Vec<f64>>> {
        let fold = |value: f64, axis: usize| match self.is_folded(axis) {
            true => value.min(self.lengths[axis] - value),
            false => value,
        };
        self.has_folds().then(|| wrapped.mapped(len, fold)).transpose()
    }

    /// The segment of `rows` where they lie.
    pub fn unshifted(&self, rows: Rows) -> QuerySegment<'_> {
        QuerySegment { rows, shift: &self.shifts[..self.lengths.len()] }
    }

    /// A segment for each image that some of `rows` need, whose matches lie within `reach_of` their ids. If
    /// `halved`, only one of each two opposite images, which find the same pairs of a self-join.
    ///
    /// No reach is above `most_reach`. A row's own may cost cache misses, so only rows that near a wall are asked.
    pub fn images(
        &self,
        wrapped: &Given,
        rows: &Rows,
        halved: bool,
        most_reach: f64,
        reach_of: impl Fn(u32) -> f64 + Sync,
    ) -> Result<Vec<QuerySegment<'_>>> {
        // Two bits for each axis.
        let walls_within = |id: u32, reach: f64| {
            let mut walls = 0u8;
            for (place, &axis) in self.imaged.iter().enumerate() {
                let value = wrapped.get(id, axis);
                let [low, high] = [value, self.lengths[axis] - value].map(|gap| gap <= reach);
                walls |= (u8::from(low) | u8::from(high) << 1) << (2 * place);
            }
            walls
        };
        let walls_near = |at: usize| match walls_within(rows.id(at), most_reach) {
            0 => 0,
            _ => walls_within(rows.id(at), reach_of(rows.id(at))),
        };
        let near_in = |first: usize| {
            let walls =
                (first..rows.len().min(first + SHARE)).map(|at| (rows.id(at), walls_near(at)));
            walls.filter(|&(_, walls)| walls != 0).collect::<Vec<_>>()
        };
        headroom::check_for::<(u32, u8)>(rows.len())?;
        let near: Vec<Vec<(u32, u8)>> =
            (0..rows.len()).into_par_iter().step_by(SHARE).map(near_in).collect();
        let image = |(number, shift)| {
            let digits = digits(number).take(self.imaged.len());
            let is_wanted =
                digits.clone().find(|&digit| digit > 0).is_some_and(|it| it == 1 || !halved);
            let needed =
                (0..).zip(digits).fold(0, |all, (place, digit)| all | (digit as u8) << (2 * place));
            let queries =
                near.iter().flatten().filter(|(_, walls)| walls & needed == needed).map(|it| it.0);
            is_wanted
                .then(|| Ok(QuerySegment { rows: Rows::List(column::collect(queries)?), shift }))
        };
        let images = self.shifts.par_chunks(self.lengths.len()).enumerate().filter_map(image);
        images.filter(|image| !image.as_ref().is_ok_and(|it| it.rows.len() == 0)).collect()
    }
}

/// How many reaches apart two images have to be, so that no filter passes both.
fn radii_apart(norm: Norm, dimensions: usize) -> f64 {
    (2.0 + norm.diagonal(dimensions) / 8.0) * Norm::error_factor(dimensions).powi(3)
}

/// In base 3, from the lowest.
fn digits(number: usize) -> impl Iterator<Item = usize> + Clone {
    (0..MOST_IMAGED_AXES as u32).map(move |place| number / 3usize.pow(place) % 3)
}
