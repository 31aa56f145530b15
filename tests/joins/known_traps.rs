//! Small inputs that other libraries get wrong.

use simjoin::{Algorithm, Engine, Euclidean, Vectors};

use crate::oracle::Points;
use crate::setups::{engines, table_setups};
use crate::table::{Case, check_join, check_self};

#[test]
fn large_coordinates_do_not_cancel() {
    let line = Points::new((0..5000).flat_map(|at| [3.0 * f64::from(at), 0.0]), 2);
    let points = Points::new([10000.0, 10000.0, 10001.0, 10002.0], 2).and(line).into_f32();
    assert_eq!(check_self(&points, 1.0), []);
}

#[test]
fn copies_are_at_exactly_zero() {
    let once = Points::cloud(1, 200, 3).and(Points::cloud(2, 2, 3).map(|value| value + 1e5));
    let points = once.clone().and(once).into_f32();
    let copies: Vec<_> = (0..202).map(|id| (id, id + 202, 0.0f64.to_bits())).collect();
    assert_eq!(check_self(&points, 0.0), copies);
    assert_eq!(check_self(&points, 1e-4), copies);
}

#[test]
fn the_boundary_is_inside() {
    let points = Points::new([0.0, 0.0, 3.0, 4.0], 2);
    assert_eq!(check_self(&points, 5.0), [(0, 1, 5.0f64.to_bits())]);
    assert_eq!(check_self(&points, 5.0f64.next_down()), []);
}

#[test]
fn a_reported_distance_works_as_a_radius() {
    let points = Points::new([0.0, 0.0, 0.0, 1.0, 1.0, 1.0], 3);
    let reported = f64::from_bits(check_self(&points, 2.0)[0].2);
    assert!(reported * reported < 3.0, "squaring the radius would lose this pair");
    assert_eq!(check_self(&points, reported).len(), 1);
}

#[test]
fn thousands_of_equal_points_are_not_truncated() {
    let points = Points::new([0.3; 3000], 1).vectors();
    for setup in table_setups().into_iter().filter(|setup| setup.checks_every_output()) {
        for algorithm in [Algorithm::NestedLoop, Algorithm::Grid, Algorithm::Directory] {
            let join = setup.engine.self_join(&points, Euclidean.within(1.0)).algorithm(algorithm);
            let rows = join.neighbors().wait().unwrap();
            let others = |left| (0..3000).filter(move |&id| id != left);
            assert!(
                (0..3000).all(|left| others(left).eq(rows.row(left).iter().copied())),
                "{}",
                setup.name
            );
            assert_eq!(rows.stats().gpu_batches() > 0, setup.budget.is_some());
        }
    }
    assert_eq!(check_self(&Points::new([0.3; 300], 1), 1.0).len(), 300 * 299 / 2);
}

#[test]
fn a_far_outlier_costs_about_nothing() {
    let cloud = Points::cloud(3, 2000, 3);
    let with_outlier = cloud.clone().and(Points::new([9e9; 3], 3));
    for (cloud, with_outlier) in
        [(cloud.clone(), with_outlier.clone()), (cloud.into_f32(), with_outlier.into_f32())]
    {
        let (plain, spoilt) = (Case::new(&cloud, None, 0.01), Case::new(&with_outlier, None, 0.01));
        assert!(!plain.pairs.is_empty() && plain.pairs == spoilt.pairs);
        spoilt.check_everywhere();
        for setup in table_setups() {
            let [plain, spoilt] = [&plain, &spoilt].map(|case| {
                case.join(&setup.engine).algorithm(Algorithm::Grid).count().wait().unwrap()
            });
            assert!(spoilt.stats().candidates() < 2 * plain.stats().candidates(), "{}", setup.name);
            assert!(spoilt.stats().rechecks() < 5, "{}", setup.name);
        }
    }
}

fn count_equal_points(engine: &Engine) -> u64 {
    let equal = Vectors::shared(vec![0.7f32; 92_683], 1).unwrap();
    engine.self_join(&equal, Euclidean.within(1.0)).count().wait().unwrap().get()
}

#[test]
fn totals_pass_32_bits() {
    assert_eq!(count_equal_points(&Engine::new()), 4_295_022_903);
}

#[test]
#[ignore = "takes over a minute on a software adapter"]
fn billions_of_pairs_on_the_gpu() {
    assert_eq!(count_equal_points(engines()[1]), 4_295_022_903);
}

#[test]
fn empty_input_and_one_point_simply_work() {
    let (none, one, some) =
        (Points::new([], 2), Points::new([0.5, 0.5], 2), Points::cloud(4, 50, 2));
    assert_eq!(check_self(&none, 1.0), []);
    assert_eq!(check_self(&one, 1.0), []);
    assert_eq!(check_join(&none, &some, 1.0), []);
    assert_eq!(check_join(&some, &none, 1.0), []);
    assert_eq!(check_join(&one, &one, 0.0), [(0, 0, 0)]);
}

#[test]
fn a_set_joined_with_its_copy_matches_itself() {
    let points = Points::cloud(5, 300, 2);
    assert_eq!(check_join(&points, &points, 0.05).len(), 2 * check_self(&points, 0.05).len() + 300);
}
