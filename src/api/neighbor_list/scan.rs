//! The neighbour list of a few atoms, which takes less time than planning a join.

use fearless_simd::{Level, dispatch};

use super::atoms::Atoms;
use super::entries::NeighborList;
use super::images::{Image, Images};
use crate::base::algorithm::Algorithm;
use crate::base::host_limit::HostLimit;
use crate::base::results::Neighbors;
use crate::base::runtime;
use crate::base::stats::{Meter, Stage, Stats};

pub const MOST_SCANNED_ATOMS: usize = 1 << 10;
/// Of an atom and an image.
const MOST_SCANNED_PAIRS: usize = 1 << 21;
const MOST_CANDIDATES: usize = 1 << 16;

/// Compares each atom with every image. It gives up if they are too many, and on any error, which the
/// join then reports.
pub fn by_scanning(atoms: &Atoms, cutoff: f64, host_limit: Option<u64>) -> Option<NeighborList> {
    runtime::check_resources().ok()?;
    let most_images = (MOST_SCANNED_PAIRS / atoms.len().max(1)).min(MOST_CANDIDATES);
    let image_bytes = size_of::<Image>() + size_of::<[f64; 3]>();
    let (meter, few) = (Meter::default(), HostLimit::new(Some((most_images * image_bytes) as u64)));
    let images = meter.time(Stage::Index, || Images::of(atoms, cutoff, &few)).ok()?;
    let rows = meter.time(Stage::Search, || candidates(&images))?;
    let settle =
        || NeighborList::settle(atoms, &images, &rows, cutoff, &HostLimit::new(host_limit));
    let list = meter.time(Stage::Settle, settle).ok()?;
    let mut stats = meter.snapshot();
    (stats.device, stats.algorithm, stats.batches) = ("cpu".into(), Algorithm::NestedLoop, 1);
    stats.plan = "nested-loop on cpu: the atoms are few".into();
    Some(NeighborList { stats, ..list })
}

fn candidates(images: &Images) -> Option<Neighbors> {
    // The square is raised by more than it and a sum can round.
    let most = images.reach.powi(2) * (1.0 + 8.0 * f64::EPSILON) + f64::MIN_POSITIVE;
    let stretch_of = |points: &[[f64; 3]]| -> [[f64; 32]; 3] {
        std::array::from_fn(|axis| {
            std::array::from_fn(|at| points.get(at).map_or(f64::NAN, |it| it[axis]))
        })
    };
    let stretches: Vec<_> = images.points.chunks(32).map(stretch_of).collect();
    let (mut offsets, mut ids) = (vec![0], Vec::new());
    for atom in &images.atoms {
        dispatch!(Level::new(), _ => for (first, [x, y, z]) in (0..).step_by(32).zip(&stretches) {
            let mut near = 0u64;
            for at in 0..32 {
                let gaps = [x[at] - atom[0], y[at] - atom[1], z[at] - atom[2]];
                near |= u64::from(gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2] <= most) << at;
            }
            while near != 0 {
                ids.push(first + near.trailing_zeros());
                near &= near - 1;
            }
        });
        offsets.push(Some(ids.len()).filter(|&len| len <= MOST_CANDIDATES)? as u64);
    }
    Some(Neighbors { first_row: 0, offsets, ids, distances: None, stats: Stats::default() })
}
