//! The rows, in the shared table.

use simjoin::{Algorithm, Euclidean, Stats};

use super::case;
use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, Setup, TINY_BUDGET, table_setups};
use crate::table::{Case, check_self};

fn check(left: &Points, right: Option<&Points>, k: usize) -> Vec<(u32, u32)> {
    let case = case(left, right, k);
    case.check_everywhere();
    case.pairs.iter().map(|&(left, right, _)| (left, right)).collect()
}

/// The CPU would put any row right, so this checks that it had next to none to redo.
fn assert_gpu_settled(setup: &Setup, stats: &Stats, queries: usize) {
    assert_eq!(stats.gpu_queries(), setup.budget.map_or(0, |_| queries as u64));
    assert!(
        stats.redone_queries() <= queries.div_ceil(50) as u64,
        "{stats:?} in {}: {}",
        setup.name,
        stats.plan()
    );
}

fn check_gpu_settles(case: &Case, queries: usize) {
    for setup in table_setups() {
        let mut all = case.check_filters(setup);
        all.push(case.check_pairs(setup, case.join(&setup.engine).algorithm(Algorithm::Tree)));
        all.iter().for_each(|stats| assert_gpu_settled(setup, stats, queries));
    }
}

#[test]
fn an_item_is_left_out_by_id_among_its_copies() {
    assert_eq!(check(&Points::new([0.0, 0.0, 5.0], 1), None, 1), [(0, 1), (1, 0), (2, 0)]);
}

#[test]
fn a_tie_goes_to_the_lower_id() {
    assert_eq!(check(&Points::new([0.0], 1), Some(&Points::new([1.0, -1.0], 1)), 1), [(0, 0)]);
}

#[test]
fn k_has_no_limit() {
    let (query, line) = (Points::new([0.0], 1), Points::new((0..4500).map(f64::from), 1));
    for k in [2049, 4001] {
        assert!(check(&query, Some(&line), k).into_iter().eq((0..k as u32).map(|id| (0, id))));
    }
}

#[test]
fn short_rows_stay_short() {
    assert_eq!(check(&Points::new([0.0, 1.0], 1), None, 3), [(0, 1), (1, 0)]);
    let (none, one, some) = (Points::new([], 3), Points::new([0.5; 3], 3), Points::cloud(1, 70, 3));
    for k in [69, 70, usize::MAX] {
        assert_eq!(check(&some, None, k).len(), 70 * 69);
        assert_eq!(check(&one, Some(&some), k).len(), k.min(70));
    }
    for (left, right) in [(&none, None), (&one, None), (&none, Some(&some)), (&some, Some(&none))] {
        assert_eq!(check(left, right, 5), []);
    }
}

#[test]
fn a_reported_distance_works_as_a_radius() {
    let points = Points::new([0.0, 0.0, 0.0, 1.0, 1.0, 1.0], 3);
    let nearest = case(&points, None, 1);
    nearest.check_everywhere();
    assert_eq!(check_self(&points, f64::from_bits(nearest.pairs[0].2)).len(), 1);
}

#[test]
fn a_threshold_one_bit_short_drops_the_last_of_a_full_row() {
    let points = Points::new([0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 1.0, 1.0, 1.0, 9.0, 9.0, 9.0], 3);
    let query = Points::new([0.0; 3], 3);
    for (radius, len) in [(3f64.sqrt(), 3), (3f64.sqrt().next_down(), 2)] {
        let bounded = Case::nearest(Metric::Euclidean, &query, Some(&points), 3, radius);
        assert_eq!(bounded.pairs.len(), len);
        bounded.check_everywhere();
    }
}

#[test]
fn lists_in_registers_and_in_heaps() {
    let points = Points::cloud(2, 500, 3).into_f32();
    for k in [1, 5, 32, 33] {
        let case = case(&points, None, k);
        case.check_everywhere();
        check_gpu_settles(&case, points.len());
    }
}

#[test]
fn sizes_around_leaves_and_tiles() {
    for len in [15, 16, 17, 33, 127, 128, 129, 257] {
        check(&Points::cloud(len as u64, len, 2).into_f32(), None, 5);
    }
}

#[test]
fn inputs_of_several_blocks() {
    let (few, many) = (Points::cloud(3, 40, 3), Points::cloud(4, 16_000, 3));
    for (left, right) in [(&few, &many), (&many, &few)] {
        for (setup, stats) in case(left, Some(right), 5).check_everywhere() {
            assert_eq!(stats.block_pairs() > 1, setup.name.contains("tiny"), "{}", setup.name);
        }
    }
}

#[test]
fn lattices_full_of_ties() {
    let lattice =
        Points::new((0..900).flat_map(|at| [at % 9, at / 9 % 10, at / 90].map(f64::from)), 3);
    let (tenths, copies) =
        (lattice.clone().map(|it| it * 0.1), Points::cloud(5, 600, 3).map(|it| (it * 3.0).floor()));
    for points in [&lattice, &tenths.clone().into_f32(), &copies] {
        check(points, None, 5);
    }
    check(&copies, None, 33);
    for points in [&lattice, &tenths] {
        check_gpu_settles(&case(points, None, 1), points.len());
    }
}

#[test]
fn distances_that_only_f64_tells_apart() {
    let mut random = fastrand::Rng::with_seed(6);
    for dimensions in [2, 40] {
        // Shells of 2 to 9 points around each query, all at one distance but for rounding.
        let queries = Points::cloud(7, 120, dimensions).map(|it| it * 50.0);
        let mut shells = Points::new([], dimensions);
        for (number, query) in queries.values.chunks(dimensions).enumerate() {
            for _ in 0..2 + number % 8 {
                let step = Points::cloud(random.u64(..), 1, dimensions).map(|it| it - 0.5);
                let length = Metric::Euclidean.between(&step.values, &vec![0.0; dimensions]);
                shells.values.extend(
                    query.iter().zip(step.values).map(|(at, step)| at + 0.1 * step / length),
                );
            }
        }
        check(&queries, Some(&shells), 1);
        check(&queries.into_f32(), Some(&shells.into_f32()), 5);
    }
}

#[test]
fn every_measure_with_and_without_a_threshold() {
    let (left, right) =
        (Points::cloud(8, 150, 6).map(|it| it - 0.4), Points::cloud(9, 400, 6).map(|it| it - 0.4));
    for metric in Metric::ALL {
        let bounded = Case::nearest(metric, &right, None, 5, metric.threshold_for(&right, 3));
        assert!((1..5 * right.len()).contains(&bounded.pairs.len()));
        bounded.check_everywhere();
        let unbounded = Case::nearest(metric, &left, Some(&right), 5, metric.no_threshold());
        check_gpu_settles(&unbounded, left.len());
    }
}

#[test]
fn many_dimensions() {
    for dimensions in [17, 65, 300] {
        let points = Points::cloud(10, (60_000 / dimensions).min(900), dimensions).into_f32();
        check_gpu_settles(&case(&points, None, 5), points.len());
    }
    // A tile of these does not fit the tiny budget, so there the planner has to take the tree.
    let wide = Points::cloud(10, 20, 4200);
    let wide = case(&wide, None, 5);
    for setup in table_setups() {
        wide.check_pairs(setup, wide.join(&setup.engine));
        if setup.budget != Some(TINY_BUDGET) {
            wide.check_filters(setup);
        }
    }
    // Distances that differ little, between points whose coordinates are far smaller.
    let [left, right] = [(14, 40), (15, 4000)]
        .map(|(seed, len)| Points::cloud(seed, len, 384).map(|it| (it - 0.5).powi(3)).into_f32());
    let case = case(&left, Some(&right), 5);
    for setup in &SETUPS[..2] {
        case.check_filters(setup)
            .iter()
            .for_each(|stats| assert_gpu_settled(setup, stats, left.len()));
    }
}

#[test]
fn outliers_clusters_and_queries_far_outside() {
    let cloud = Points::cloud(11, 500, 3);
    let clusters = cloud
        .clone()
        .map(|it| it * 1e-6)
        .and(cloud.clone().map(|it| it + 1e7))
        .and(Points::new([9e9; 3], 3));
    check(&clusters, None, 5);
    check(&clusters.into_f32(), None, 5);
    check(&Points::cloud(12, 100, 3).map(|it| (it - 0.5) * 1e6), Some(&cloud), 5);
    // From so far off, f32 cannot tell the points of the crowded corner apart.
    check(
        &Points::cloud(13, 100, 3).map(|it| -300.0 * it),
        Some(&cloud.clone().map(|it| it.powi(9) + 1e-9)),
        5,
    );
    for scale in [1e-55, 1e55] {
        check(&cloud.clone().map(|it| (it + 1.0) * scale), None, 5);
    }
}

#[test]
fn one_huge_value_leaves_the_other_rows_to_the_gpu() {
    let mut points = Points::cloud(16, 1200, 8);
    points.values[77] = 9.97e36;
    check_gpu_settles(&case(&points, None, 5), points.len());
}

/// Outliers at many distances fold onto the cloud, and onto each other.
#[test]
fn folded_points_pass_for_no_ones_neighbours() {
    let outliers = Points::new(
        (14..60).flat_map(|power| [0.0, 0.01].map(|more| f64::from(power).exp2() + more)),
        1,
    );
    let (points, queries) =
        (Points::cloud(17, 30_000, 1).and(outliers.clone()), Points::cloud(18, 200, 1));
    let case = case(&queries, Some(&points), 5);
    let far = super::case(&outliers, Some(&points), 5);
    for setup in table_setups() {
        let index = setup.engine.index(&points.vectors(), Euclidean.nearest(5)).wait().unwrap();
        case.check_pairs(setup, index.join(&queries.vectors()));
        far.check_pairs(setup, index.join(&outliers.vectors()));
    }
}

#[test]
fn a_few_copies_among_rows_that_stay_on_the_device() {
    let cloud = Points::cloud(19, 600, 3);
    check(&cloud.clone().and(Points::new(cloud.row(0).repeat(12), 3)).into_f32(), None, 5);
}

#[test]
fn rows_that_defeat_a_filter_by_products_get_a_finer_one() {
    let cluster = |seed| Points::cloud(seed, 400, 8).map(move |it| it + 3000.0 * seed as f64);
    let points = cluster(0).and(cluster(1)).and(cluster(2)).and(cluster(3)).into_f32();
    let case = case(&points, None, 5);
    for setup in table_setups() {
        for stats in case.check_filters(setup) {
            assert!(stats.redone_queries() < 512, "{}: {stats:?}", setup.name);
        }
    }
}
