//! Data that is aimed at the tile filters' margins. `scripts/zero-margins` shows that it hits them.

use fastrand::Rng;
use simjoin::{Algorithm, Engine, Filter, Stats, Tuning};

use crate::oracle::{Metric, Points};
use crate::setups::{NORMAL_BUDGET, SETUPS, Setup, plain_builder, table_setups};
use crate::table::Case;

/// Each centre, and a point in a random direction from it that is as near to `radius` as f64 allows.
pub fn with_partners(centres: Points, metric: Metric, radius: f64) -> Points {
    let mut random = Rng::with_seed(centres.len() as u64);
    let origin = vec![0.0; centres.dimensions];
    let partner = |centre: &[f64]| {
        let step: Vec<f64> = centre.iter().map(|_| random.f64() - 0.5).collect();
        let scale = radius / metric.between(&step, &origin);
        centre.iter().zip(step).map(|(value, step)| value + scale * step).collect::<Vec<_>>()
    };
    let partners = Points::new(
        centres.values.chunks(centres.dimensions).flat_map(partner),
        centres.dimensions,
    );
    centres.and(partners)
}

fn check(metric: Metric, points: &Points, radius: f64) -> Vec<Stats> {
    let case = Case::under(metric, points, None, radius);
    assert!(case.pairs.len() > points.len() / 16);
    let check_setup = |setup| {
        let mut all = case.check_filters(setup);
        let walking = Tuning::new().filter(Filter::PerQuery);
        all.push(case.check_pairs(setup, case.join(&setup.engine).tuning(walking)));
        all
    };
    table_setups().into_iter().flat_map(check_setup).collect()
}

fn check_partners(centres: Points, radius: f64) {
    for metric in [Metric::Euclidean, Metric::Manhattan, Metric::Chebyshev] {
        check(metric, &with_partners(centres.clone(), metric, radius), radius);
    }
}

/// Set where the adapter is known to have them, so that they cannot go untested unnoticed.
#[test]
fn matrix_units_are_used_where_they_are_expected() {
    assert!(SETUPS[1].has_matrices() || std::env::var_os("SIMJOIN_TEST_MATRICES").is_none());
    assert!(!SETUPS[0].has_matrices() && !SETUPS[3].has_matrices());
}

#[test]
fn pairs_at_the_radius_in_dimensions_that_are_no_multiple_of_a_tile() {
    for dimensions in [1, 5, 15, 17, 47, 65, 129, 191, 257, 1001, 4095, 4096] {
        let centres =
            Points::cloud(dimensions as u64, (30_000 / dimensions).clamp(12, 150), dimensions);
        let points = with_partners(centres.map(|value| value * 3.0), Metric::Euclidean, 0.3);
        check(Metric::Euclidean, &points, 0.3);
        // Without a prefix to hide behind, every axis goes through the filter's own arithmetic.
        let case = Case::new(&points, None, 0.3);
        for setup in &SETUPS[..2] {
            for filter in [Filter::Differences, Filter::Products, Filter::Matrices] {
                if filter != Filter::Matrices || setup.has_matrices() {
                    let whole =
                        Tuning::new().filter(filter).short_circuit(false).rotate_axes(false);
                    case.check_pairs(setup, case.join(&setup.engine).tuning(whole));
                }
            }
        }
    }
}

#[test]
fn tight_clusters_far_from_the_origin_and_from_each_other() {
    for distance in [30.0, 3e3, 1e5, 1e9] {
        let cluster = |seed: u64| {
            let centre = Points::cloud(seed, 1, 4).values;
            let mut centre = centre.into_iter().cycle();
            Points::cloud(seed + 9, 60, 4)
                .map(|value| 1e6 + distance * centre.next().unwrap() + 8.0 * value)
        };
        check_partners((1..4).map(cluster).reduce(Points::and).unwrap(), 1.0);
    }
}

#[test]
fn one_huge_outlier_leaves_the_filter_sharp() {
    let cloud = with_partners(Points::cloud(1, 400, 24), Metric::Euclidean, 0.2);
    let points = cloud.and(Points::new([9e30; 24], 24));
    for stats in check(Metric::Euclidean, &points, 0.2) {
        assert!(stats.refinements() < 800 * 800 / 2 / 20, "{}", stats.plan());
    }
}

#[test]
fn axes_on_very_different_scales() {
    let mut scales = [1e-12, 1e4, 1.0, 1e-5, 300.0, 1e-30, 3.0, 1e7].into_iter().cycle();
    check_partners(Points::cloud(2, 200, 16).map(|value| value * scales.next().unwrap()), 0.7);
}

#[test]
fn values_beyond_and_below_the_range_of_a_half() {
    for (spread, radius) in [(1e6, 1.0), (7e4, 9e3), (1e-6, 1e-7), (1e-3, 1.0)] {
        let mut random = Rng::with_seed(3);
        let centres =
            Points::cloud(3, 150, 20).map(|value| (value - 0.5) * spread * random.f64().powi(8));
        check(Metric::Euclidean, &with_partners(centres, Metric::Euclidean, radius), radius);
    }
}

/// A rotation adds up many large coordinates into one that a half cannot hold.
#[test]
fn a_principal_axis_beyond_the_range_of_a_half() {
    let along = Points::cloud(4, 100, 1).values.into_iter().flat_map(|at| [(at - 0.5) * 2e5; 200]);
    check(Metric::Euclidean, &with_partners(Points::new(along, 200), Metric::Euclidean, 1.0), 1.0);
}

#[test]
fn f64_points_that_collide_in_f32() {
    let spot =
        |seed: u64| Points::cloud(seed, 70, 19).map(|value| seed as f64 * 0.37 + value * 1e-9);
    check_partners((1..4).map(spot).reduce(Points::and).unwrap(), 1e-9);
}

/// Their sketches are exact, so only the rounding of the sums is left to cover.
#[test]
fn integers_whose_products_are_too_long_for_f32() {
    let centres = Points::cloud(5, 200, 16).map(|value| (value * 4000.0).floor() - 2000.0);
    let mut steps = [3.0, -4.0].into_iter().chain([0.0; 14]).cycle();
    let partners = centres.clone().map(|value| value + steps.next().unwrap());
    check(Metric::Euclidean, &centres.and(partners), 5.0);
}

/// Shaped like the UCI letter data: 16 features from 0 to 15, and some duplicates.
#[test]
fn small_integers_with_masses_of_ties_need_no_recheck() {
    let (kinds, mut random) = (Points::cloud(6, 12, 16), Rng::with_seed(6));
    let mut letter = |kind: usize| -> Vec<f64> {
        let blur =
            |value: &f64| (value * 13.0).floor() + f64::from(random.u8(..9).saturating_sub(6));
        kinds.row(kind).iter().map(blur).collect()
    };
    let points = Points::new((0..900).flat_map(|id| letter(id % 12)), 16).into_f32();
    for (metric, radius) in [
        (Metric::Euclidean, 3.0),
        (Metric::Euclidean, 7f64.sqrt()),
        (Metric::Manhattan, 5.0),
        (Metric::Chebyshev, 1.0),
    ] {
        assert!(check(metric, &points, radius).iter().all(|stats| stats.rechecks() == 0));
    }
}

/// Neighbouring tiles touch only through pairs that are at the radius, to the last bit.
#[test]
fn boxes_that_are_a_radius_apart() {
    for step in 1..20 {
        let (radius, far) = (1.0 + f64::from(step) / 23.0, 1e5 + f64::from(step) / 7.0);
        let spots = [0.0, 0.0, 0.0, far, far + radius];
        let points = Points::new(spots.into_iter().flat_map(|spot| [spot; 128]), 1);
        let case = Case::new(&points, None, Metric::Euclidean.between(&[far], &[far + radius]));
        case.check_pairs(&SETUPS[0], case.join(&SETUPS[0].engine).algorithm(Algorithm::Directory));
    }
}

#[test]
fn the_planner_leaves_a_filter_that_the_data_defeats() {
    let cluster =
        |seed: u64| Points::cloud(seed, 10_000, 32).map(|value| value + seed as f64 * 3e3);
    let plan_on = |setup: &Setup, points: &Points| {
        let join = setup.engine.self_join(&points.vectors(), simjoin::Euclidean.within(1.2));
        join.algorithm(Algorithm::NestedLoop).plan().unwrap().to_string()
    };
    // With half as many friendly points, matrix units would save less over bytes than their probe costs.
    let (friendly, hostile) =
        (Points::cloud(1, 160_000, 32), (0..8).map(cluster).reduce(Points::and).unwrap());
    // An engine learns its speed from its joins, which other tests slow down by sharing the GPU.
    let [full, plain] = [Engine::builder(), plain_builder()]
        .map(|builder| Setup::new("a new engine", builder, NORMAL_BUDGET));
    // Where a device has fast products of bytes, they take the place of both filters in f32.
    let has_bytes = plan_on(&plain, &friendly).contains("8-bit products");
    let [by_products, by_differences] =
        if has_bytes { ["8-bit products"; 2] } else { ["f32 products", "f32 differences"] };
    let [friendly, hostile] = [friendly, hostile].map(|points| plan_on(&full, &points));
    assert!(
        friendly.contains(if full.has_matrices() { "f16 matrices" } else { by_products }),
        "{friendly}"
    );
    assert!(hostile.contains(by_differences), "{hostile}");
}
