//! Sketches: what a tile filter compares. `docs/exactness.md` proves their margins.
//!
//! They come in panels of 32 points: a row of terms, and then a row for each axis. For products, a
//! pair survives if its product and both terms add up to at least −[`Sketcher::reach`]. For
//! differences, it survives if its sum is within the reach plus the query's term.
//!
//! The host makes the CPU's sketches. A device makes its own from its records, by coefficients from here.
//! Each term covers its own point's errors, so a pair may have a sketch of each kind.

use std::sync::Arc;

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};

use super::bytes::{self, Quantised, WORD_AXES};
use super::panel::{PANEL, Row, TileShape};
use super::profile::{EXACT_SQUARE, Profile};
use super::rotation::Rotation;
use crate::base::tuning::Filter;
use crate::data::vectors::frame::Precision;
use crate::data::vectors::half::{self, Half};
use crate::data::vectors::norm::{Norm, Radii};
use crate::data::vectors::table::Table;
use crate::gpu::shader_struct;
use crate::measures::common::margin::{Margin, PLACING_ERROR};

/// Covers the definition's rounding, and that of a few steps in f32.
const SPARE: f64 = 1.0 + 1.0 / (1 << 20) as f64;
/// The error of one f32 operation on the host, which rounds to nearest; and a hundredth more.
const HOST_ROUNDING: f64 = 1.01 * f32::EPSILON as f64 / 2.0;
/// The least of [`Sketcher::radius_share`].
const LEAST_RADIUS_SHARE: f64 = 1.0 / 512.0;
/// That of one on a device, which may round either way.
const DEVICE_ROUNDING: f64 = 2.0 * HOST_ROUNDING;
/// The axes that follow one another for each point, in a panel of halves.
const HALF_AXES: usize = 16;

/// The error of a filter's product of `width` axes, relative to the sum of its terms' magnitudes.
/// Matrix units have no specified precision, and may truncate; a probe checks this on first use.
pub fn product_error(filter: Filter, width: usize) -> f64 {
    let rounding = f64::from(f32::EPSILON) * if filter == Filter::Matrices { 2.0 } else { 1.0 };
    (width + 4) as f64 * rounding
}

shader_struct! {
    pub struct SketchingUniform as "Sketching" {
        first: u32,
        len: u32,
        quads: u32,
        width: u32,
        has_own_radii: u32,
        shrink: f32,
        error_base: f32,
        error_slope: f32,
        growth: f32,
        linear: f32,
        quadratic: f32,
        rounding_share: f32,
        grains_a_unit: f32,
        exact_square: f32,
        reach_scale: f32,
    }
}

pub struct Sketcher {
    profile: Arc<Profile>,
    pub norm: Norm,
    pub shape: TileShape,
    /// Whether each query has a radius of its own, of which the terms can know nothing.
    any_radius: bool,
    /// What centred records are multiplied by. An f32 holds it.
    shrink: f64,
}

impl Sketcher {
    /// Beyond this, the error of a product would no longer be small.
    pub const MOST_WIDTH: usize = 4096;

    pub fn new(profile: Arc<Profile>, norm: Norm, shape: TileShape, any_radius: bool) -> Self {
        let shrink = match (shape.filter, profile.rotation.get().filter(|_| shape.rotated)) {
            (Filter::Bytes, rotation) => bytes::steps_a_unit(&profile, rotation, any_radius),
            // A frame for any radius has no far records, and its margin is more sensitive to the
            // small values that halves flush to zero.
            _ if any_radius => 1.0,
            // This brings every centred record within the range of a half.
            _ => 1.0 / 16.0,
        };
        Self { profile, norm, shape, any_radius, shrink }
    }

    pub fn rotation(&self) -> Option<&Rotation> {
        self.profile.rotation.get().filter(|_| self.shape.rotated)
    }

    /// What a distance of `radius` in the input can be at most, in the frame and after any rotation.
    pub fn stretched(&self, radius: f64) -> f64 {
        radius * self.profile.frame.scale * self.stretch() * SPARE
    }

    /// The constant of the filter's test.
    pub fn reach(&self, radii: Radii) -> f32 {
        if self.shape.filter == Filter::Differences {
            return self.margin(radii).outer;
        }
        ((self.shrink * self.stretched(radii.outer)).powi(2) / 2.0 * SPARE) as f32
    }

    /// For a filter by products with `any_radius`: its reach, for each unit of the radius's square
    /// in the frame.
    pub fn product_scale(&self) -> f64 {
        (self.shrink * SPARE).powi(2) * (1.0 + self.radius_share()) * self.for_exact_partners()
            / 2.0
            * SPARE
    }

    /// What a device needs to sketch records of this `precision`, but for their number and any radii.
    pub fn sketching(&self, precision: Precision) -> SketchingUniform {
        let (frame, width) = (&self.profile.frame, self.shape.width);
        let uniform = SketchingUniform {
            quads: frame.record_words() as u32 / 4,
            width: width as u32,
            ..Zeroable::zeroed()
        };
        if self.shape.filter == Filter::Differences {
            let Margin { slope, base, .. } = self.margin(Radii { inner: 0.0, outer: 0.0 });
            return SketchingUniform { error_slope: slope, error_base: base, ..uniform };
        }
        // A record's own rounding is relative to its distance from the frame's centre, not the median.
        let recording = if precision == Precision::Rounded { HOST_ROUNDING } else { 0.0 };
        let off_centre = Norm::Euclidean.of(self.profile.medians.iter().copied()) * self.shrink;
        // A compiler may scale a record and the median before it subtracts them, which rounds for bytes.
        let scaling = if self.shape.filter == Filter::Bytes { 2.0 * DEVICE_ROUNDING } else { 0.0 };
        let [linear, quadratic] = self.error_weights();
        let shares = if self.grain().is_some() { 5.0 } else { 3.0 };
        let growth = Norm::error_factor(frame.axes.len());
        let squaring = (width + 4) as f64 * DEVICE_ROUNDING;
        let grain = self.grain().filter(|_| precision == Precision::Lattice).unwrap_or(0.0);
        SketchingUniform {
            shrink: self.shrink as f32,
            error_base: (self.placing_error() + (recording + scaling) * off_centre * self.stretch())
                as f32,
            error_slope: (self.relative_error(DEVICE_ROUNDING) + recording * self.stretch()) as f32,
            growth: growth as f32,
            linear: linear as f32,
            quadratic: (quadratic * self.for_exact_partners()) as f32,
            rounding_share: (shares * product_error(self.shape.filter, width) + squaring) as f32,
            grains_a_unit: if grain > 0.0 { grain.recip() as f32 } else { 0.0 },
            exact_square: (EXACT_SQUARE * grain * grain) as f32,
            reach_scale: ((self.shrink * self.stretch() * SPARE).powi(2) / 2.0 * SPARE) as f32,
            ..uniform
        }
    }

    /// For a device: the centre, and then any rotation's rows, each as long as a record.
    pub fn projection(&self) -> Vec<f32> {
        let words = self.profile.frame.record_words();
        let mut rows = vec![0.0; Self::projection_words(self.shape, words)];
        rows.iter_mut().zip(&self.profile.medians).for_each(|(to, &median)| *to = median as f32);
        let weights = self.rotation().into_iter().flat_map(Rotation::rows);
        for (row, weights) in rows.chunks_mut(words).skip(1).zip(weights) {
            row[..weights.len()].copy_from_slice(weights);
        }
        rows
    }

    /// A device rotates 16 axes at a time.
    pub fn projection_words(shape: TileShape, record_words: usize) -> usize {
        record_words * (1 + if shape.rotated { shape.width.next_multiple_of(16) } else { 0 })
    }

    /// The words of a panel on a device.
    pub fn panel_words(shape: TileShape) -> usize {
        let axes_a_word = match shape.filter {
            Filter::Bytes => WORD_AXES,
            Filter::Matrices => 2,
            _ => 1,
        };
        PANEL + PANEL * shape.width / axes_a_word
    }

    /// About how much a point adds to the square of the radius at which pairs survive. `square` is
    /// that of its sketch's length, in the frame's scale.
    pub fn usual_slack(&self, square: f32) -> f32 {
        if self.grain().is_some() {
            return 0.0;
        }
        let rounding = if self.shape.filter == Filter::Matrices { 0.0002 } else { 0.0 };
        let square = f64::from(square) * self.shrink.powi(2);
        let error = (self.relative_error(HOST_ROUNDING) + rounding) * square.sqrt();
        (2.0 * self.slack(square, error + self.usual_residual()) / self.shrink.powi(2)) as f32
    }

    /// About how much rounding to bytes adds to the radius at which pairs survive, in the frame's scale.
    pub fn usual_widening(&self) -> f32 {
        (2.0 * self.usual_residual() / self.shrink) as f32
    }

    /// A centred coordinate as a sketch in bytes holds it, but still in the frame's scale.
    #[inline(always)]
    pub fn quantised(&self, value: f32) -> f32 {
        f32::from(Quantised::of(value * self.shrink as f32).byte) / self.shrink as f32
    }

    /// Fills the rows of a `panel` for up to 32 `ids`.
    pub fn sketch(&self, table: &Table, ids: &[u32], panel: &mut [Row], scratch: &mut Vec<Row>) {
        let (terms, axes) = panel.split_first_mut().expect("a panel has its terms");
        dispatch!(Level::new(), _ => match self.shape.filter {
            Filter::Differences => self.for_differences(table, ids, terms, axes),
            _ => self.for_products(table, ids,terms, axes, scratch),
        });
    }

    /// Writes a `panel` as its kernel reads it.
    pub fn store(filter: Filter, panel: &[Row], words: &mut [u32]) {
        match filter {
            Filter::Bytes => bytes::store(panel, WORD_AXES, words),
            Filter::Matrices => Self::store_halves(panel, words),
            _ => words.copy_from_slice(bytemuck::cast_slice(panel)),
        }
    }

    fn store_halves(panel: &[Row], words: &mut [u32]) {
        let (terms, halves) = words.split_at_mut(PANEL);
        terms.copy_from_slice(bytemuck::cast_slice(&panel[0]));
        let points = bytemuck::cast_slice_mut::<_, [Half; HALF_AXES]>(halves);
        for (rows, points) in panel[1..].chunks(HALF_AXES).zip(points.chunks_mut(PANEL)) {
            for (at, halves) in points.iter_mut().enumerate() {
                halves.iter_mut().zip(rows).for_each(|(half, row)| *half = Half::near(row[at]));
            }
        }
    }

    #[inline(always)]
    fn for_differences(&self, table: &Table, ids: &[u32], terms: &mut Row, axes: &mut [Row]) {
        self.place(table, ids, axes, |_, value| value);
        let mut sizes = [0.0; PANEL];
        for row in axes {
            sizes
                .iter_mut()
                .zip(row)
                .for_each(|(size, value)| *size = self.norm.add(*size, *value));
        }
        // The error does not depend on the radius.
        let margin = self.margin(Radii { inner: 0.0, outer: 0.0 });
        *terms = sizes.map(|size| margin.error(self.norm, size));
    }

    #[inline(always)]
    fn for_products(
        &self,
        table: &Table,
        ids: &[u32],
        terms: &mut Row,
        axes: &mut [Row],
        scratch: &mut Vec<Row>,
    ) {
        let centred = |at: usize, value: f64| (value - self.profile.medians[at]) * self.shrink;
        let unrotated_squares = if let Some(rotation) = self.rotation() {
            scratch.resize(table.dimensions, [0.0; PANEL]);
            self.place(table, ids, scratch, centred);
            rotation.apply(scratch, axes);
            squares(scratch)
        } else {
            self.place(table, ids, axes, centred);
            squares(axes)
        };
        let mut residuals = [0.0; PANEL];
        for row in axes.iter_mut() {
            let values = row.iter_mut().zip(&mut residuals);
            match self.shape.filter {
                Filter::Bytes => values.for_each(|(value, residual)| {
                    let quantised = Quantised::of(*value);
                    *value = quantised.byte.into();
                    *residual += f64::from(quantised.residual).powi(2);
                }),
                Filter::Matrices => values.for_each(|(value, residual)| {
                    // Clamping lengthens no distance, so it needs no margin.
                    let clamped = value.clamp(-half::LARGEST, half::LARGEST);
                    *value = Half::near(clamped).to_f32();
                    *residual += f64::from(clamped - *value).powi(2);
                }),
                _ => break,
            }
        }
        let placing = self.placing_error();
        for (at, square) in squares(axes).into_iter().enumerate() {
            let rounding = self.relative_error(HOST_ROUNDING) * unrotated_squares[at].sqrt();
            let error = (placing + rounding + residuals[at].sqrt()) * SPARE;
            terms[at] = (self.slack(square, error) - square / 2.0) as f32;
        }
    }

    /// Sets `axes` to the leading record coordinates of `ids`, and the rest to zeros.
    #[inline(always)]
    fn place(
        &self,
        table: &Table,
        ids: &[u32],
        axes: &mut [Row],
        adjust: impl Fn(usize, f64) -> f64,
    ) {
        axes.fill([0.0; PANEL]);
        let len = axes.len().min(table.dimensions);
        for (point, &id) in (0..PANEL).zip(ids) {
            self.profile
                .frame
                .place_row(table, id, len, |at, value| axes[at][point] = adjust(at, value) as f32);
        }
    }

    /// About how far rounding to bytes moves a point, in steps.
    fn usual_residual(&self) -> f64 {
        let is_exact = self.profile.grain == Some(self.shrink.recip()) && !self.shape.rotated;
        let axes = self.shape.width.min(self.profile.frame.axes.len());
        if self.shape.filter == Filter::Bytes && !is_exact {
            (axes as f64 / 12.0).sqrt()
        } else {
            0.0
        }
    }

    /// What a term gives away, for a sketch that lies within `error` of the true point.
    fn slack(&self, square: f64, error: f64) -> f64 {
        let [linear, quadratic] = self.error_weights();
        let moved = (linear + quadratic * error) * error;
        moved + 3.0 * product_error(self.shape.filter, self.shape.width) * (square / 2.0 + moved)
    }

    /// What a term gives away for each unit of a sketch's error, and of that error's square.
    fn error_weights(&self) -> [f64; 2] {
        match self.any_radius {
            true => [0.0, 1.0 + 1.0 / self.radius_share()],
            false => [self.shrink * self.stretched(self.profile.reach), 1.0],
        }
    }

    /// With any radius, the share of its square that pays for its products with the errors. Any share
    /// is sound. The margin is narrowest at two errors over the usual radius, which is half of the reach.
    fn radius_share(&self) -> f64 {
        let usual_radius = self.shrink * self.profile.reach * self.profile.frame.scale / 2.0;
        (2.0 * self.usual_residual() / usual_radius).clamp(LEAST_RADIUS_SHARE, 1.0)
    }

    /// If most points are small multiples of one power of two, a device's products of them are exact.
    /// Their terms then need no margin, so that near ties do not crowd a search for the nearest.
    fn grain(&self) -> Option<f64> {
        self.profile.grain.filter(|_| {
            self.any_radius && matches!(self.shape.filter, Filter::Products | Filter::Matrices)
        })
    }

    /// An exact point's term pays for no rounding, so its partners' terms and the reach pay more.
    fn for_exact_partners(&self) -> f64 {
        let error = product_error(self.shape.filter, self.shape.width);
        if self.grain().is_some() { 1.0 + 16.0 * error } else { 1.0 }
    }

    fn placing_error(&self) -> f64 {
        let dimensions = self.profile.frame.axes.len() as f64;
        2.0 * PLACING_ERROR * dimensions.sqrt() * self.shrink * self.stretch()
    }

    /// How far f32 arithmetic with this `rounding` moves a point, relative to its length.
    fn relative_error(&self, rounding: f64) -> f64 {
        let dimensions = self.profile.frame.axes.len() as f64;
        let rotating = (self.shape.width as f64).sqrt() * (dimensions + 2.0);
        // Only for bytes is the scale no power of two, so that multiplying by it rounds too.
        let placing = if self.shape.filter == Filter::Bytes { 2.0 } else { 1.0 };
        rounding * self.stretch() * (placing + if self.shape.rotated { rotating } else { 0.0 })
    }

    fn stretch(&self) -> f64 {
        self.rotation().map_or(1.0, |rotation| rotation.stretch)
    }

    fn margin(&self, radii: Radii) -> Margin {
        let frame = &self.profile.frame;
        Margin::new(self.norm, radii.scaled(frame.scale), frame.axes.len(), Precision::Rounded)
    }
}

#[inline(always)]
fn squares(axes: &[Row]) -> [f64; PANEL] {
    let mut sums = [0.0; PANEL];
    for row in axes {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value).powi(2));
    }
    sums
}
