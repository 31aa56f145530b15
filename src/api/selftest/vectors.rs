//! The self-test's joins on vectors.

use super::comparison::{compare, compare_summaries, random_numbers};
use crate::{Algorithm, Engine, Euclidean, Filter, Predicate, Result, Tuning, Vectors};

pub struct Check {
    pub name: &'static str,
    algorithm: Algorithm,
    pub filter: Filter,
    /// Points and dimensions.
    shape: (usize, usize),
    /// Makes a coordinate of a number from 0 to 1.
    coordinate: fn(f64) -> f64,
    radius: f64,
    k: Option<usize>,
    /// Of every axis; 0 in open space.
    period: f64,
    pub small_budget: bool,
}

const CLOUD: Check = Check {
    name: "a cloud",
    algorithm: Algorithm::Grid,
    filter: Filter::PerQuery,
    shape: (20_000, 3),
    coordinate: |it| it,
    radius: 0.04,
    k: None,
    period: 0.0,
    small_budget: false,
};

const TILES: Check = Check {
    name: "tiles of products",
    algorithm: Algorithm::Directory,
    filter: Filter::Products,
    shape: (1500, 33),
    radius: 1.8,
    ..CLOUD
};

const NEAREST: Check = Check {
    name: "the nearest in a tree",
    algorithm: Algorithm::Tree,
    shape: (8000, 3),
    radius: f64::INFINITY,
    k: Some(8),
    ..CLOUD
};

pub const CHECKS: [Check; 15] = [
    CLOUD,
    Check {
        name: "ties on a lattice",
        shape: (8000, 3),
        coordinate: |it| (it * 24.0).floor(),
        radius: 2.0,
        ..CLOUD
    },
    Check {
        name: "ties that only f64 settles",
        shape: (8000, 3),
        coordinate: |it| (it * 24.0).floor() * 0.1,
        radius: 0.2,
        ..CLOUD
    },
    Check {
        name: "far from the origin",
        shape: (8000, 3),
        coordinate: |it| it + 1e9 * it.round(),
        ..CLOUD
    },
    Check { name: "long rows", shape: (1200, 3), radius: 0.7, ..CLOUD },
    Check { name: "a periodic box", shape: (4000, 3), period: 0.7, ..CLOUD },
    TILES,
    Check { name: "tiles of differences", filter: Filter::Differences, ..TILES },
    Check {
        name: "tiles of bytes",
        filter: Filter::Bytes,
        shape: (1500, 15),
        radius: 1.0,
        ..TILES
    },
    Check { name: "matrix units", filter: Filter::Matrices, ..TILES },
    Check { name: "several blocks", small_budget: true, ..CLOUD },
    Check {
        name: "a list of clusters",
        algorithm: Algorithm::Lc,
        shape: (600, 3),
        radius: 0.1,
        ..CLOUD
    },
    NEAREST,
    Check { name: "the nearest in a grid", algorithm: Algorithm::Hybrid, ..NEAREST },
    Check {
        name: "the nearest in tiles",
        algorithm: Algorithm::NestedLoop,
        filter: Filter::Products,
        shape: TILES.shape,
        ..NEAREST
    },
];

impl Check {
    pub fn run(&self, gpu: &Engine, cpu: &Engine) -> Result<u64> {
        let mut random = random_numbers();
        let coordinates: Vec<f64> =
            (0..self.shape.0 * self.shape.1).map(|_| (self.coordinate)(random())).collect();
        let (points, within) = (
            Vectors::shared(coordinates, self.shape.1)?,
            Euclidean.within(self.radius).periodic(vec![self.period; self.shape.1]),
        );
        let join = |engine: &Engine| {
            engine.self_join(&points, self.k.into_iter().fold(within.clone(), Predicate::nearest))
        };
        let on_gpu = join(gpu).algorithm(self.algorithm).tuning(Tuning::new().filter(self.filter));
        if self.period > 0.0 {
            compare_summaries([on_gpu.clone(), join(cpu)], self.radius)?;
        }
        compare(on_gpu, join(cpu))
    }
}
