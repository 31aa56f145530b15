//! Periodic boxes.

use simjoin::{Engine, ErrorKind, Euclidean};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, engines};
use crate::table::Case;

const SLAB: Metric = Metric::Boxed(&Metric::Euclidean, &[1.0, 0.0, 0.7]);
const CUBE: Metric = Metric::Boxed(&Metric::Euclidean, &[1.0; 3]);

/// Most lie outside the unit box.
fn strewn(seed: u64, len: usize, dimensions: usize) -> Points {
    Points::cloud(seed, len, dimensions).map(|value| 3.0 * value - 1.0)
}

#[test]
fn a_slab_on_every_engine_and_algorithm() {
    let points = strewn(1, 150, 3).into_f32();
    Case::under(SLAB, &points, None, SLAB.threshold_for(&points, 5)).check_everywhere();
}

#[test]
fn the_nearest_in_a_ring_on_every_engine_and_algorithm() {
    let ring = Metric::Boxed(&Metric::Euclidean, &[0.0, 0.5, 0.0]);
    Case::nearest(ring, &strewn(2, 150, 3), None, 4, f64::INFINITY).check_everywhere();
}

#[test]
fn a_tiny_negative_wraps_to_zero() {
    let points = Points::new([0.05, 0.95, -1e-20], 1);
    let case = Case::under(Metric::Boxed(&Metric::Euclidean, &[1.0]), &points, None, 0.2);
    assert_eq!(case.pairs.len(), 3);
    case.check_briefly();
}

#[test]
fn each_pair_comes_once_at_any_radius() {
    let (points, queries) = (strewn(3, 90, 3), strewn(4, 30, 3));
    for radius in [0.0, 0.3, 0.44, 0.46, 0.5, 0.7, f64::INFINITY] {
        Case::under(CUBE, &points, None, radius).check_briefly();
    }
    Case::under(SLAB, &queries, Some(&points), 0.4).check_briefly();
    for norm in [&Metric::Manhattan, &Metric::Chebyshev] {
        let metric = Metric::Boxed(norm, &[1.0, 0.3, 2.0]);
        Case::under(metric, &queries, Some(&points), 0.3).check_briefly();
        Case::nearest(metric, &queries, Some(&points), 4, f64::INFINITY).check_briefly();
    }
}

#[test]
fn ties_through_the_walls_of_a_lattice() {
    let cells = (0..216).flat_map(|at| [at % 6, at / 6 % 6, at / 36].map(f64::from));
    let whole = Points::new(cells, 3);
    let tenths = whole.clone().map(|value| value * 0.1);
    for (points, lengths, step) in [(&whole, &[6.0; 3], 1.0f64), (&tenths, &[0.6; 3], 0.1)] {
        let metric = Metric::Boxed(&Metric::Euclidean, lengths);
        for radius in [step, step.next_down()] {
            Case::under(metric, points, None, radius).check_briefly();
        }
        Case::nearest(metric, points, None, 4, f64::INFINITY).check_briefly();
    }
    assert_eq!(
        Case::under(Metric::Boxed(&Metric::Euclidean, &[6.0; 3]), &whole, None, 1.0).pairs.len(),
        3 * 216
    );
}

/// The walls lie beyond the frame's interior, and L − |Δ| rounds by much of the radius.
#[test]
fn a_box_that_dwarfs_the_radius() {
    for lengths in [&[3e7, 0.0, 0.0], &[3e15, 0.0, 0.0]] {
        let (metric, points) = (Metric::Boxed(&Metric::Euclidean, lengths), strewn(5, 120, 3));
        Case::under(metric, &points, None, metric.threshold_for(&points, 12)).check_briefly();
        Case::nearest(metric, &points, None, 4, 2.0).check_briefly();
    }
}

#[test]
fn a_short_axis_beside_far_gaps() {
    let mut values = strewn(6, 120, 3).values;
    values.iter_mut().step_by(3).for_each(|value| *value = (*value * 20.0).floor() * 1e9);
    let metric = Metric::Boxed(&Metric::Euclidean, &[0.0, 1.0, 1.0]);
    Case::under(metric, &Points::new(values, 3), None, 0.4).check_briefly();
}

#[test]
fn more_periodic_axes_than_get_images() {
    let (metric, points) = (Metric::Boxed(&Metric::Euclidean, &[1.0; 7]), strewn(7, 100, 7));
    let near = points.clone().and(points.clone().map(|value| value + 0.07));
    Case::under(metric, &near, None, 0.3).check_briefly();
    let case = Case::nearest(metric, &points, None, 3, f64::INFINITY);
    for engine in engines() {
        let pairs = case.join(engine).distances().pairs().wait().unwrap();
        assert_eq!(pairs.stats().gpu_queries(), 0);
        case.assert_pairs(&[pairs], true, "a folded box");
    }
}

#[test]
fn the_nearest_lie_around_corners_and_across_blocks() {
    let few = strewn(8, 12, 3);
    Case::nearest(CUBE, &few, None, 20, f64::INFINITY).check_briefly();
    let (queries, many) = (strewn(9, 60, 3), strewn(10, 120_000, 3));
    for case in [
        Case::nearest(CUBE, &queries, Some(&many), 4, 0.5),
        Case::under(CUBE, &queries, Some(&many), 0.05),
    ] {
        let stats = case.check_pairs(
            &SETUPS[2],
            case.join(&SETUPS[2].engine).algorithm(match case.k {
                Some(_) => simjoin::Algorithm::Tree,
                None => simjoin::Algorithm::Grid,
            }),
        );
        assert!(stats.skipped_block_pairs() + stats.block_pairs() > 8);
    }
}

#[test]
fn an_index_answers_in_another_box() {
    let points = strewn(11, 100, 3);
    let index = engines()[0]
        .index(&points.vectors(), Euclidean.within(0.3).periodic([1.0; 3]))
        .wait()
        .unwrap();
    for (metric, predicate) in [
        (SLAB, Euclidean.within(0.3).periodic([1.0, 0.0, 0.7])),
        (Metric::Euclidean, Euclidean.within(0.3)),
        (Metric::Euclidean, Euclidean.within(0.3).periodic([0.0; 3])),
    ] {
        let join = index.with_predicate(predicate).self_join();
        Case::under(metric, &points, None, 0.3).check_pairs(&SETUPS[0], join);
    }
}

#[test]
fn bad_boxes() {
    let points = strewn(1, 3, 2).vectors();
    for (lengths, words) in [
        (&[1.0][..], "each of the 2 axes"),
        (&[1.0, -1.0], "-1 is neither"),
        (&[f64::NAN, 1.0], "NaN"),
        (&[1.0, f64::INFINITY], "inf"),
    ] {
        let predicate = Euclidean.within(0.1).periodic(lengths);
        assert_error(
            Engine::new().index(&points, predicate.clone()).wait(),
            ErrorKind::InvalidOption,
            words,
        );
        assert_error(
            Engine::new().self_join(&points, predicate).count().wait(),
            ErrorKind::InvalidOption,
            words,
        );
    }
}
