//! The self-test's joins on vectors.

use super::comparison::{compare, compare_distances, compare_summaries};
use super::inputs::{points, points_in_f32};
use crate::{
    Algorithm, AnyItems, AnyMeasure, Cosine, Engine, Euclidean, Filter, InnerProduct, Predicate,
    Result, Tuning,
};

pub struct Check {
    pub name: &'static str,
    algorithm: Algorithm,
    pub filter: Filter,
    /// Points and dimensions.
    shape: (usize, usize),
    /// Makes a coordinate of a number from 0 to 1.
    coordinate: fn(f64) -> f64,
    /// The predicate, without any k.
    threshold: fn(&Self) -> Predicate<AnyMeasure>,
    /// Or the least similarity.
    radius: f64,
    k: Option<usize>,
    /// Of every axis; 0 in open space.
    period: f64,
    /// So many of the points are the left side; without this, it is a self-join.
    queries: Option<usize>,
    /// Whether the points are in f32, and the GPU takes the definition's sums.
    sums_on_gpu: bool,
    /// Whether clusters and totals at several radii are compared too.
    summaries: bool,
    pub small_budget: bool,
}

const CLOUD: Check = Check {
    name: "a cloud",
    algorithm: Algorithm::Grid,
    filter: Filter::PerQuery,
    shape: (20_000, 3),
    coordinate: |it| it,
    threshold: |it| Euclidean.within(it.radius).periodic(vec![it.period; it.shape.1]).into_any(),
    radius: 0.04,
    k: None,
    period: 0.0,
    queries: None,
    sums_on_gpu: false,
    summaries: false,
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

const METRIC: Check = Check {
    name: "a list of clusters",
    algorithm: Algorithm::Lc,
    shape: (600, 3),
    radius: 0.1,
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

const NEAREST_IN_TILES: Check = Check {
    name: "the nearest in tiles",
    algorithm: Algorithm::NestedLoop,
    filter: Filter::Products,
    shape: TILES.shape,
    ..NEAREST
};

const SUMS: Check = Check {
    shape: (300, TILES.shape.1),
    coordinate: |it| (it - 0.5).powi(5),
    k: Some(40),
    sums_on_gpu: true,
    ..NEAREST_IN_TILES
};

pub const CHECKS: &[Check] = &[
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
    Check { name: "long rows", shape: (1200, 3), radius: 0.7, summaries: true, ..CLOUD },
    Check { name: "a periodic box", shape: (4000, 3), period: 0.7, summaries: true, ..CLOUD },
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
    METRIC,
    Check { name: "a table of pivots", algorithm: Algorithm::Sss, ..METRIC },
    NEAREST,
    Check { name: "the nearest in a grid", algorithm: Algorithm::Hybrid, ..NEAREST },
    NEAREST_IN_TILES,
    Check { name: "the nearest to a few queries", queries: Some(3), ..NEAREST_IN_TILES },
    Check { name: "sums of squares in integers", ..SUMS },
    Check {
        name: "sums of products in integers",
        threshold: |_| Cosine.within(f64::INFINITY).into_any(),
        ..SUMS
    },
    Check {
        name: "inner products",
        coordinate: |it| it.powi(9) - 0.1,
        threshold: |it| InnerProduct.at_least(it.radius).into_any(),
        radius: 0.5,
        ..NEAREST_IN_TILES
    },
];

impl Check {
    pub async fn run(&self, gpu: &Engine, cpu: &Engine) -> Result<u64> {
        let (count, dimensions) = self.shape;
        let points = if self.sums_on_gpu { points_in_f32 } else { points };
        let points = |count| points(count, dimensions, self.coordinate).map(AnyItems::from);
        let (left, right) = (self.queries.map(points).transpose()?, points(count)?);
        let predicate = self.k.into_iter().fold((self.threshold)(self), Predicate::nearest);
        let join = |engine: &Engine| match &left {
            Some(left) => engine.join(left, &right, predicate.clone()),
            None => engine.self_join(&right, predicate.clone()),
        };
        let tuning = Tuning::new().filter(self.filter).sums_on_gpu(self.sums_on_gpu);
        let on_gpu = join(gpu).algorithm(self.algorithm).tuning(tuning);
        if self.summaries {
            compare_summaries([on_gpu.clone(), join(cpu)], self.radius).await?;
        }
        if self.sums_on_gpu {
            compare_distances(on_gpu.clone(), join(cpu)).await?;
        }
        compare(on_gpu, join(cpu)).await
    }
}
