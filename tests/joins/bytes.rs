//! Data that is aimed at the filter by bytes: at its rounding, its folding, and the planner's choice of it.

use fastrand::Rng;
use simjoin::{Algorithm, Euclidean, Filter, Stats, Tuning};

use crate::margins::with_partners;
use crate::oracle::{Metric, Points};
use crate::setups::SETUPS;
use crate::table::Case;

/// On the CPU and on a GPU. Every axis goes through the filter, so no prefix hides an error.
fn check(case: &Case, rotate: bool) -> [Stats; 2] {
    let tuning = Tuning::new().filter(Filter::Bytes).short_circuit(false).rotate_axes(rotate);
    [&SETUPS[0], &SETUPS[1]].map(|setup| {
        let join = case.join(&setup.engine).algorithm(Algorithm::NestedLoop);
        let stats = case.check_pairs(setup, join.tuning(tuning.clone()));
        assert!(stats.plan().contains("8-bit products"), "{}", stats.plan());
        stats
    })
}

/// Also checks that the filter lets few pairs through besides those at the radius.
fn check_partners(centres: Points, radius: f64) {
    let points = with_partners(centres, Metric::Euclidean, radius);
    let case = Case::new(&points, None, radius);
    assert!(case.pairs.len() > points.len() / 16);
    for stats in [false, true].into_iter().flat_map(|rotate| check(&case, rotate)) {
        assert!(stats.refinements() < 4 * points.len() as u64, "{stats:?}");
    }
}

/// Along one axis two errors can add up in full, so this needs all of the margin.
#[test]
fn rounding_that_moves_both_points_of_a_pair_apart() {
    for radius in [1.0, 1.01, 1.02, 1.03] {
        let centres = Points::cloud(1, 150, 1).map(|value| 8.0 * value);
        check(&Case::new(&with_partners(centres, Metric::Euclidean, radius), None, radius), false);
    }
}

#[test]
fn pairs_at_the_radius_in_sketches_of_one_stage_and_of_several() {
    for dimensions in [9, 32, 65, 150] {
        check_partners(Points::cloud(dimensions as u64, 100, dimensions), 0.2);
    }
}

/// Products in f32 let whole clusters through here.
#[test]
fn clusters_far_from_the_origin_and_from_each_other_are_folded() {
    let cluster = |seed: u64| Points::cloud(seed, 50, 24).map(|it| 1e7 + seed as f64 * 500.0 + it);
    check_partners((1..4).map(cluster).reduce(Points::and).unwrap(), 0.3);
}

/// The longest rows have errors so large that their terms are capped.
#[test]
fn rows_of_very_different_lengths_and_outliers() {
    let mut random = Rng::with_seed(2);
    let mut centres = Points::cloud(2, 150, 40).map(|it| it - 0.5);
    for row in centres.values.chunks_mut(40) {
        let scale = (30.0 * random.f64().powi(8)).exp2();
        row.iter_mut().for_each(|value| *value *= scale);
    }
    let points = with_partners(centres, Metric::Euclidean, 0.5).and(Points::new([9e30; 80], 40));
    for rotate in [false, true] {
        check(&Case::new(&points, None, 0.5), rotate);
    }
    check(&Case::nearest(Metric::Euclidean, &points, None, 3, f64::INFINITY), false);
}

/// Steps of any other size would let the pairs at 60 through.
#[test]
fn whole_numbers_are_not_rounded() {
    let mut random = Rng::with_seed(3);
    let centres = Points::new((0..100 * 16).map(|_| f64::from(random.u8(..120))), 16);
    let mut steps = [36.0, -48.0].into_iter().chain([0.0; 14]).cycle();
    let partners = centres.clone().map(|value| value + steps.next().unwrap());
    let points = centres.and(partners);
    for (radius, pairs) in [(60.0, 100), (59.9, 0)] {
        for stats in check(&Case::new(&points, None, radius), false) {
            assert_eq!(stats.refinements(), pairs, "{stats:?}");
        }
    }
}

/// The CPU would put any row right, so this also checks that one pass on the GPU settles them all.
#[test]
fn the_nearest_from_one_end_of_each_pair_and_from_both() {
    let mut random = Rng::with_seed(6);
    let mut points = Points::cloud(6, 500, 20).map(|it| it - 0.5);
    // Reaches of many lengths show whose reach a pair was tested against.
    for row in points.values.chunks_mut(20) {
        let scale = 1.0 + random.f64();
        row.iter_mut().for_each(|value| *value *= scale);
    }
    let queries = Points::cloud(7, 150, 20).map(|it| it - 0.5);
    for (metric, left, right, k) in [
        (Metric::Euclidean, &points, None, 5),
        (Metric::CosineDistance, &queries, Some(&points), 12),
    ] {
        let [_, on_gpu] =
            check(&Case::nearest(metric, left, right, k, metric.no_threshold()), false);
        assert_eq!((on_gpu.block_pairs(), on_gpu.redone_queries()), (1, 0), "{on_gpu:?}");
        assert!(on_gpu.candidates() < 500 * 500 * 7 / 10, "{on_gpu:?}");
    }
}

#[test]
fn the_planner_takes_bytes_unless_their_margin_lets_the_pairs_through() {
    let plan_for = |points: Points, radius| {
        let join = SETUPS[0].engine.self_join(&points.vectors(), Euclidean.within(radius));
        join.algorithm(Algorithm::NestedLoop).plan().unwrap().to_string()
    };
    let friendly = plan_for(Points::cloud(4, 20_000, 32), 1.2);
    assert!(friendly.contains("8-bit products") || !cfg!(target_arch = "x86_64"), "{friendly}");
    // Any two corners of a simplex are just beyond the radius.
    let mut corners = Points::cloud(5, 20_000, 32).map(|noise| noise * 1e-4);
    corners.values.chunks_mut(32).enumerate().for_each(|(id, row)| row[id % 32] += 1.0);
    let hostile = plan_for(corners, 1.41);
    assert!(hostile.contains("tiles of f32"), "{hostile}");
}
