//! Values so small that their squares, or their scaled forms, underflow.

use simjoin::{Cosine, Engine, ErrorKind, Vectors};

use crate::oracle::{Metric, Points};
use crate::table::{Case, check_self};

const NORMS: [Metric; 3] = [Metric::Euclidean, Metric::Manhattan, Metric::Chebyshev];

/// Values of every magnitude from the least subnormal to 1e-100, and some zeros.
fn specks(seed: u64, len: usize, dimensions: usize) -> Points {
    let mut random = fastrand::Rng::with_seed(seed);
    let magnitudes = [0.0, 5e-324, 1e-310, 1e-200, 1e-162, 3e-162, 1e-155, 1e-140, 1e-100];
    Points::cloud(seed, len, dimensions)
        .map(|value| (8.0 * value - 4.0).round() * random.choice(magnitudes).unwrap())
}

#[test]
fn a_difference_whose_square_underflows_is_no_distance() {
    let points = Points::new([0.0, 1e-200], 1);
    assert_eq!(check_self(&points, 0.0), [(0, 1, 0f64.to_bits())]);
    let under_manhattan = Case::under(Metric::Manhattan, &points, None, 0.0);
    under_manhattan.check_briefly();
    assert_eq!(under_manhattan.pairs, []);
}

#[test]
fn softmax_rows() {
    let softmax = |logits: &[f64]| {
        let sum: f64 = logits.iter().map(|logit| logit.exp()).sum();
        logits.iter().map(|logit| logit.exp() / sum).collect::<Vec<_>>()
    };
    let logits =
        Points::cloud(1, 60, 3).map(|value| 600.0 * value).and(Points::new([0.0, 150.0, 1.0], 3));
    let rows = Points::new((0..logits.len()).flat_map(|id| softmax(logits.row(id))), 3);
    for metric in Metric::ALL {
        Case::under(metric, &rows, None, metric.threshold_for(&rows, 8)).check_briefly();
        Case::nearest(metric, &rows, None, 3, metric.no_threshold()).check_briefly();
    }
}

#[test]
fn specks_of_every_magnitude() {
    let points = specks(2, 90, 2);
    for metric in NORMS {
        for radius in [0.0, 1e-200, 4e-162, 2e-155, 2e-140] {
            let case = Case::under(metric, &points, None, radius);
            case.check_briefly();
            assert!((1..90 * 89 / 2).contains(&case.pairs.len()));
        }
    }
    Case::new(&points, None, 4e-162).check_everywhere();
    Case::nearest(Metric::Euclidean, &points, None, 4, f64::INFINITY).check_everywhere();
    Case::nearest(Metric::Manhattan, &points, None, 4, f64::INFINITY).check_briefly();
    Case::under(Metric::Boxed(&Metric::Euclidean, &[1.0, 0.0]), &points, None, 0.0).check_briefly();
    Case::under(Metric::Haversine, &points, None, 1e-155).check_briefly();
}

/// The frame's scale is far below 1 here, and turns the specks into zeros.
#[test]
fn specks_beside_a_coarse_lattice_are_not_on_it() {
    let lattice = Points::new((1..=40).map(|step| f64::from(step) * 2f64.powi(150)), 1);
    let points = lattice.and(Points::new([0.0, 1e-300, 2e-300], 1));
    let case = Case::under(Metric::Manhattan, &points, None, 0.0);
    case.check_briefly();
    assert_eq!(case.pairs, []);
    let points = Points::new([3e-300, 2.5e-300, 2e-300, 1.5e-300, 1e-300], 1).and(points);
    Case::nearest(Metric::Manhattan, &points, None, 1, f64::INFINITY).check_everywhere();
}

/// The walls between blocks run through the specks, which all match each other.
#[test]
fn specks_match_across_blocks() {
    let len = 40_000;
    let points = Points::new((0..len).map(|at| f64::from(at) * 1e-200), 1).map(|value| {
        if (19_900e-200..20_100e-200).contains(&value) { value } else { value * 1e200 - 20_000.0 }
    });
    let specks = (0..points.len()).filter(|&id| points.row(id)[0].abs() < 1e-100).count() as u64;
    for setup in &crate::setups::SETUPS[..3] {
        let join = setup.engine.self_join(&points.vectors(), simjoin::Euclidean.within(0.0));
        let count = join.count().wait().unwrap();
        assert_eq!(count.get(), specks * (specks - 1) / 2, "{}", setup.name);
        assert_eq!(count.stats().block_pairs() > 1, setup.name.contains("tiny"));
    }
}

#[test]
fn a_cosine_refuses_a_row_of_nothing_but_tiny_values() {
    let count = |values: &[f64]| {
        Engine::new().self_join(&Vectors::new(values, 2)?, Cosine.within(0.0)).count().wait()
    };
    for tiny in [1e-100, 9e-61, 1e-200] {
        let error = count(&[1.0, 0.0, tiny, tiny]).unwrap_err();
        assert_eq!((error.kind(), error.row()), (ErrorKind::InvalidInput, Some(1)));
        assert!(error.to_string().contains("below 1e-60"), "{error}");
    }
    assert_eq!(count(&[1.0, 0.0, 1e-60, 1e-200]).unwrap().get(), 1);
}
