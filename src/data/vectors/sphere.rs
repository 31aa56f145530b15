//! Places on a sphere: the definition of their distance, and the unit vectors that filters see.
//!
//! All trigonometry is `libm`'s, which gives the same bits on every platform.

use std::f64::consts::PI;

use rayon::prelude::*;

use super::norm::Radii;
use super::values::Given;
use crate::base::column;
use crate::base::error::{Error, Result};

/// Bounds the difference between two unit vectors' distance and the chord of the defined arc.
const CHORD_ERROR: f64 = 1.0 / (1u64 << 45) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    /// 0 or 1. The longitude is on the other.
    pub latitude_axis: usize,
    /// The length of one radian.
    pub radius: f64,
}

impl Sphere {
    pub fn check(self) -> Result<()> {
        if (1e-60..=1e60).contains(&self.radius) {
            return Ok(());
        }
        let message = format!("a sphere's radius lies from 1e-60 to 1e60, not at {}", self.radius);
        Err(Error::invalid_option(message))
    }

    /// The definition: the haversine formula.
    pub fn distance(self, left: &Given, a: u32, right: &Given, b: u32) -> f64 {
        let (a, b) = (place(left, a, self.latitude_axis), place(right, b, self.latitude_axis));
        let haversine = |degrees: f64| {
            let sine = libm::sin(degrees.to_radians() / 2.0);
            sine * sine
        };
        let around = a[1] - b[1];
        let around = around - 360.0 * (around / 360.0).round();
        let sum = haversine(a[0] - b[0]) + cosine(a[0]) * cosine(b[0]) * haversine(around);
        self.radius * (2.0 * libm::asin(sum.sqrt().min(1.0)))
    }

    pub fn chords(self, distance: f64) -> Radii {
        let angle = distance / self.radius;
        let chord = if angle > 3.2 { 3.0 } else { 2.0 * libm::sin(angle.min(PI) / 2.0) };
        Radii { inner: (chord - CHORD_ERROR).max(0.0), outer: chord + CHORD_ERROR }
    }

    /// The arcs are all shorter.
    pub fn beyond_all(self) -> f64 {
        3.2 * self.radius
    }
}

fn place(given: &Given, id: u32, latitude_axis: usize) -> [f64; 2] {
    [given.get(id, latitude_axis), given.get(id, 1 - latitude_axis)]
}

/// Exactly 0 at a pole, so that longitudes do not count there.
fn cosine(latitude: f64) -> f64 {
    libm::sin((90.0 - latitude.abs()).to_radians())
}

/// Three values for each place.
pub fn unit_vectors(given: &Given, len: u32, latitude_axis: usize) -> Result<Vec<f64>> {
    if given.dimensions != 2 {
        let message = format!(
            "a place on a sphere has a latitude and a longitude, not {} coordinates",
            given.dimensions
        );
        return Err(Error::invalid_input(message));
    }
    let place = |id| place(given, id, latitude_axis);
    let is_off = |&id: &u32| place(id)[0].abs() > 90.0 || place(id)[1].abs() > 360.0;
    if let Some(id) = (0..len).into_par_iter().with_min_len(1 << 14).find_first(is_off) {
        let problem = match place(id) {
            [latitude, _] if latitude.abs() > 90.0 => {
                format!("the latitude {latitude}, which is past 90°; are the columns swapped?")
            }
            [_, longitude] => format!("the longitude {longitude}, which is past 360°"),
        };
        return Err(Error::in_row(id as usize, problem));
    }
    let unit_vector = |id: usize| {
        let [latitude, longitude] = place(id as u32);
        let ((y, x), parallel) = (libm::sincos(longitude.to_radians()), cosine(latitude));
        [parallel * x, parallel * y, libm::sin(latitude.to_radians())]
    };
    Ok(column::generate(len as usize, unit_vector)?.into_flattened())
}
