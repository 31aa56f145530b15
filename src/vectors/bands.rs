//! Queries that have radii of their own, in bands of similar ones.
//!
//! A band is searched with its greatest radius, and is sure of what lies within its least. The
//! definition settles the shell between. The bands of one level share an index of the right side.

use std::ops::Range;

use rayon::prelude::*;

use super::metric::EVERYWHERE;
use crate::base::error::Result;
use crate::base::grouping::group_each;

/// Each level holds a copy of the right side.
const MOST_LEVELS: usize = 4;
const MOST_BANDS: usize = 32;
/// Fewer do not repay a band's round trips.
const QUERIES_A_BAND: usize = 1 << 13;
/// Radii with the same bits above these lie within a sixteenth of each other.
const FINE_BITS: u32 = 48;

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

/// The bands and the levels of `radii`, each from the least up. A level is whole bands.
pub fn divide(radii: &[f64]) -> [Vec<Band>; 2] {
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
    let bands = merged(fine, (radii.len() / QUERIES_A_BAND).clamp(MOST_LEVELS, MOST_BANDS));
    [bands.clone(), merged(bands, MOST_LEVELS.min(2 + radii.len() / QUERIES_A_BAND))]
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

/// The number of the band, or level, that holds `radius`.
pub fn holding(bands: &[Band], radius: f64) -> usize {
    bands.partition_point(|band| band.most < radius).min(bands.len() - 1)
}

/// Those of `rows` in each band.
pub fn members(bands: &[Band], radii: &[f64], rows: Range<u32>) -> Result<Vec<Vec<u32>>> {
    let member =
        |at: usize| (holding(bands, radii[rows.start as usize + at]), rows.start + at as u32);
    let (ids, sizes) = group_each(rows.len(), bands.len(), member)?;
    let mut rest = &ids[..];
    Ok(sizes.into_iter().filter_map(|size| Some(rest.split_off(..size)?.to_vec())).collect())
}
