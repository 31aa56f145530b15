//! A radius for each query.

use simjoin::{Algorithm, Engine, ErrorKind, Euclidean};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::setups::SETUPS;
use crate::table::Case;

/// Each is the very distance to some point, or just short of it; with a 0 and an infinity.
fn radii(metric: Metric, left: &Points, right: &Points) -> Vec<f64> {
    let radius = |id: usize| {
        let mut distances: Vec<f64> =
            (0..right.len()).map(|other| metric.between(left.row(id), right.row(other))).collect();
        distances.sort_by(f64::total_cmp);
        if id.is_multiple_of(2) { distances[id % 13] } else { metric.tighter(distances[id % 13]) }
    };
    [0.0, f64::INFINITY].into_iter().chain((2..left.len()).map(radius)).collect()
}

#[test]
fn a_self_join_is_directed_on_every_engine_and_algorithm() {
    let points = Points::cloud(1, 140, 3).map(|value| value.powi(3)).into_f32();
    let radii = radii(Metric::Euclidean, &points, &points);
    Case::each(Metric::Euclidean, (&points, None), &radii, None).check_everywhere();
}

#[test]
fn under_other_measures_and_with_a_k() {
    let boxed = Metric::Boxed(&Metric::Euclidean, &[1.0, 0.0, 0.0]);
    for (metric, dimensions) in [(boxed, 3), (Metric::CosineDistance, 3), (Metric::Haversine, 2)] {
        let (left, right) = (Points::cloud(2, 40, dimensions), Points::cloud(3, 200, dimensions));
        let mut radii = radii(metric, &left, &right);
        for k in [None, Some(4), None] {
            Case::each(metric, (&left, Some(&right)), &radii, k).check_briefly();
            radii[1] = 0.1;
        }
    }
}

#[test]
fn many_bands_on_a_lattice() {
    let (left, right) = (Points::cloud(4, 50_000, 3), Points::cloud(5, 40, 3));
    let [left, right] = [left, right].map(|points| points.map(|value| (value * 30.0).floor()));
    let radii: Vec<f64> = (0..left.len()).map(|id| ((id % 97) as f64).sqrt()).collect();
    let case = Case::each(Metric::Euclidean, (&left, Some(&right)), &radii, None);
    for setup in &SETUPS[..3] {
        let stats = case.check_pairs(setup, case.join(&setup.engine).algorithm(Algorithm::Grid));
        assert!(stats.block_pairs() >= 4, "each of four bands has an index");
    }
}

#[test]
fn bad_radii() {
    let points = Points::cloud(1, 3, 2).vectors();
    let count = |radii: &[f64]| {
        Engine::new().self_join(&points, Euclidean.within_each(radii)).count().wait()
    };
    assert_error(count(&[1.0, 1.0]), ErrorKind::InvalidOption, "2 radii for 3 queries");
    for bad in [-1.0, f64::NAN] {
        assert_eq!(
            assert_error(count(&[1.0, 1.0, bad]), ErrorKind::InvalidInput, "0 or more").row(),
            Some(2)
        );
    }
    let none =
        Engine::new().join(&Points::cloud(1, 0, 2).vectors(), &points, Euclidean.within_each([]));
    assert_eq!(none.count().wait().unwrap().get(), 0);
}
