//! The searches in which every query meets every point. The CPU would put any row right, so these
//! also check which passes settled the rows.

use simjoin::{Algorithm, Euclidean, Filter, Stats, Tuning};

use super::case;
use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, engines};
use crate::table::Case;

/// The statistics of each filter on a GPU with room to spare, which left no row to the CPU.
fn on_the_gpu(case: &Case) -> Vec<Stats> {
    case.check_filters(&SETUPS[0]);
    let all = case.check_filters(&SETUPS[1]);
    all.iter().for_each(|stats| assert_eq!(stats.redone_queries(), 0, "{stats:?}"));
    all
}

#[test]
fn a_self_join_compares_each_pair_once() {
    let points = Points::cloud(1, 1300, 9).into_f32();
    for (metric, k) in
        [(Metric::Euclidean, 1), (Metric::Manhattan, 7), (Metric::CosineDistance, 150)]
    {
        for stats in on_the_gpu(&Case::nearest(metric, &points, None, k, metric.no_threshold())) {
            assert!(stats.candidates() < 1300 * 1300 * 6 / 10, "{stats:?}");
        }
    }
}

/// The reach of a point far out must not be taken for that of its partner, nor the other way round.
#[test]
fn a_pair_counts_for_the_end_with_the_longer_reach_alone() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut points = Points::cloud(2, 700, 6).map(|it| it - 0.5);
    for point in points.values.chunks_mut(6) {
        let scale = (6.0 * random.f64()).exp2();
        point.iter_mut().for_each(|value| *value *= scale);
    }
    on_the_gpu(&case(&points, None, 4));
    on_the_gpu(&Case::nearest(Metric::Euclidean, &points, None, 4, 3.0));
}

#[test]
fn a_bound_that_was_too_bold_gets_a_second_pass() {
    // The shuffle of 4,181 points steps by 2,584, and shows these ids first.
    let first_seen: Vec<usize> = (0..20).map(|at| at * 2584 % 4181).collect();
    let mut points = Points::cloud(3, 4181, 5).map(|it| it + 2.0);
    for (rank, &id) in first_seen.iter().enumerate() {
        points.values[5 * id..][..5].fill(0.05 * rank as f64);
    }
    let queries = Points::cloud(4, 600, 5).map(|it| it * -0.1);
    for stats in on_the_gpu(&case(&queries, Some(&points), 20)) {
        assert_eq!(stats.block_pairs(), 2, "{stats:?}");
    }
}

#[test]
fn a_mass_of_copies_is_searched_as_a_few() {
    let cloud = Points::cloud(5, 300, 7);
    let copies = |id| Points::new(cloud.row(id).repeat(500), 7);
    let points = copies(0).and(cloud.clone()).and(copies(1)).into_f32();
    for metric in [Metric::Euclidean, Metric::CosineSimilarity] {
        let case = Case::nearest(metric, &points, None, 6, metric.no_threshold());
        for stats in on_the_gpu(&case) {
            assert!(stats.candidates() < 1300 * 330, "{stats:?}");
        }
        case.check_filters(&SETUPS[2]);
    }
}

#[test]
fn an_index_without_its_later_copies_serves_a_greater_k_too() {
    let cloud = Points::cloud(6, 400, 64);
    let points = cloud.clone().and(Points::new(cloud.row(0).repeat(400), 64));
    let queries = Points::new(points.values[..3 * 64].to_vec(), 64);
    for (setup, engine) in SETUPS.iter().zip(engines()) {
        let index = engine.index(&points.vectors(), Euclidean.nearest(3)).wait().unwrap();
        for k in [3, 2, 9, 4] {
            let join = index.with_predicate(Euclidean.nearest(k)).join(&queries.vectors());
            let stats = case(&queries, Some(&points), k).check_pairs(setup, join);
            assert_eq!(stats.algorithm(), Algorithm::NestedLoop);
        }
    }
}

/// Every corner ties, and the filters let all ties through. The third pass has no filter.
#[test]
fn a_mass_of_ties_is_settled_by_id_on_the_gpu() {
    let corner = |id: usize| (0..14).map(move |axis| (2 * (id >> axis & 1)) as f64);
    let (corners, centres) = (Points::new((0..1 << 14).flat_map(corner), 14), [1.0; 50 * 14]);
    for stats in on_the_gpu(&case(&Points::new(centres, 14), Some(&corners), 3)) {
        assert_eq!(stats.block_pairs(), 3, "{stats:?}");
    }
}

/// As the flat parts of a photograph are. A margin for rounding would take in whole clusters.
#[test]
fn products_of_small_whole_numbers_need_no_margin() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut patch = |level: u8| -> Vec<f64> {
        (0..64).map(|_| f64::from(level + u8::from(random.u8(..) < 40))).collect()
    };
    let levels = [0, 120, 120, 250].into_iter().cycle().take(1600);
    let mut points = Points::new(levels.flat_map(&mut patch), 64);
    for stats in on_the_gpu(&case(&points, None, 5)) {
        assert_eq!(stats.block_pairs(), 1, "{stats:?}");
    }
    // A few points that are too long, or off the grain, pay for the rounding of their pairs.
    points.values.truncate(500 * 64);
    points.values[..12 * 64].iter_mut().for_each(|value| *value += 190.0);
    points.values[20 * 64..30 * 64].iter_mut().step_by(9).for_each(|value| *value += 0.125);
    case(&points, None, 5).check_filters(&SETUPS[1]);
}

#[test]
fn a_few_queries_scan_the_records() {
    let points = Points::cloud(8, 1500, 69).map(|it| it - 0.5).into_f32();
    for (len, metric) in [
        (1, Metric::CosineDistance),
        (4, Metric::Chebyshev),
        (5, Metric::Euclidean),
        (32, Metric::Manhattan),
        (33, Metric::CosineSimilarity),
    ] {
        let queries = Points::cloud(len, len as usize, points.dimensions).map(|it| it - 0.5);
        on_the_gpu(&Case::nearest(metric, &queries, Some(&points), 11, metric.no_threshold()));
    }
}
