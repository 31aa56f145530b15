//! Queries that have radii of their own.
//!
//! Each is compared under its own margin. But a grid's cells suit only one radius, so the queries are
//! divided into a few bands of similar radii, and each band has an index of the right side.

use std::ops::Range;

use rayon::prelude::*;

use crate::base::error::Result;
use crate::base::grouping::group_each;
use crate::base::headroom;
use crate::data::vectors::frame::{Frame, Precision};
use crate::data::vectors::norm::{EVERYWHERE, Radii};
use crate::measures::common::criterion::Criterion;
use crate::measures::common::margin::Margin;

/// Each band holds a copy of the right side.
const MOST_BANDS: usize = 4;
/// Fewer do not repay a band's round trips.
const QUERIES_A_BAND: usize = 1 << 13;
/// Radii with the same bits above these lie within a sixteenth of each other.
const FINE_BITS: u32 = 48;

/// A radius for each query, under one measure.
#[derive(Clone, Copy)]
pub struct OwnRadii<'r> {
    /// What [`Criterion::for_query`] takes for each query.
    pub radii: &'r [f64],
    pub criterion: Criterion,
    pub frame: &'r Frame,
}

impl OwnRadii<'_> {
    pub fn of(&self, id: u32) -> Radii {
        self.criterion.for_query(self.radii[id as usize]).radii(self.frame.axes.len())
    }

    pub fn margin(&self, id: u32, precision: Precision) -> Margin {
        let radii = self.of(id).scaled(self.frame.scale);
        Margin::new(self.criterion.norm(), radii, self.frame.axes.len(), precision)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub least: f64,
    pub most: f64,
    pub queries: usize,
}

impl Band {
    fn and(self, higher: Self) -> Self {
        let (least, most) = (self.least.min(higher.least), self.most.max(higher.most));
        Self { least, most, queries: self.queries + higher.queries }
    }

    /// Candidates grow with a power of the radius, of which the third is typical.
    fn cost(self) -> f64 {
        self.queries as f64 * self.most.min(EVERYWHERE).powi(3)
    }
}

/// The bands of `radii`, from the least up.
pub fn divide(radii: &[f64]) -> Vec<Band> {
    let key = |radius: f64| radius.abs().to_bits() >> FINE_BITS;
    let add = |bands: &mut Vec<Band>, band: Band| match bands
        .binary_search_by_key(&key(band.least), |known| key(known.least))
    {
        Ok(at) => bands[at] = bands[at].and(band),
        Err(at) => bands.insert(at, band),
    };
    let of_share = |radii: &[f64]| {
        let (mut bands, alone) = (Vec::new(), |it: f64| Band { least: it, most: it, queries: 1 });
        radii.iter().for_each(|radius| add(&mut bands, alone(radius.abs())));
        bands
    };
    let fine = radii.par_chunks(1 << 16).map(of_share).reduce(Vec::new, |mut all, more| {
        more.into_iter().for_each(|band| add(&mut all, band));
        all
    });
    merged(fine, MOST_BANDS.min(2 + radii.len() / QUERIES_A_BAND))
}

/// Merges the neighbours that add the least cost, until `most` are left.
fn merged(mut bands: Vec<Band>, most: usize) -> Vec<Band> {
    let added = |pair: &[Band]| pair[0].and(pair[1]).cost() - pair[0].cost() - pair[1].cost();
    // Radii of every magnitude would make the search below quadratic.
    while bands.len() > 2048 {
        bands =
            bands.chunks(2).map(|pair| pair[1..].iter().fold(pair[0], |a, &b| a.and(b))).collect();
    }
    while bands.len() > most
        && let Some((at, _)) =
            bands.windows(2).map(added).enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
    {
        let higher = bands.remove(at + 1);
        bands[at] = bands[at].and(higher);
    }
    bands
}

/// The number of the band that holds `radius`.
fn holding(bands: &[Band], radius: f64) -> usize {
    bands.partition_point(|band| band.most < radius).min(bands.len() - 1)
}

/// Those of `rows` in each band.
pub fn members(bands: &[Band], radii: &[f64], rows: Range<u32>) -> Result<Vec<Vec<u32>>> {
    let member =
        |at: usize| (holding(bands, radii[rows.start as usize + at]), rows.start + at as u32);
    let (ids, sizes) = group_each(rows.len(), bands.len(), member)?;
    let mut rest = &ids[..];
    headroom::check_for::<u32>(ids.len())?;
    Ok(sizes.into_iter().filter_map(|size| Some(rest.split_off(..size)?.to_vec())).collect())
}
