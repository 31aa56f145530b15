//! Inputs on which f32 arithmetic alone gives the wrong answer.

use simjoin::{Algorithm, Tuning};

use crate::oracle::{Points, distance};
use crate::setups::SETUPS;
use crate::table::{Case, check_join, check_self};

/// For each of `centres`, the last point within `radius` in some direction and the first beyond it:
/// they differ by one ulp in their last coordinate.
fn straddling(centres: &Points, radius: f64, single: bool) -> Points {
    let round = |value: f64| if single { f64::from(value as f32) } else { value };
    let (directions, mut values) =
        (Points::cloud(99, centres.len(), centres.dimensions), Vec::new());
    for id in 0..centres.len() {
        let (centre, direction) = (centres.row(id), directions.row(id));
        let step = radius / (centre.len() as f64).sqrt();
        let mut point: Vec<f64> = centre
            .iter()
            .zip(direction)
            .map(|(at, along)| round(at + step * (2.0 * along - 1.0)))
            .collect();
        let last = point.len() - 1;
        let (mut inside, mut outside) = (centre[last], round(centre[last] + 2.0 * radius));
        loop {
            point[last] = round(inside.midpoint(outside));
            if point[last] == inside || point[last] == outside {
                break;
            }
            *(if distance(centre, &point) <= radius { &mut inside } else { &mut outside }) =
                point[last];
        }
        for edge in [inside, outside] {
            values.extend(point[..last].iter().chain([&edge]));
        }
    }
    Points::new(values, centres.dimensions)
}

fn check_straddling(centres: Points, radius: f64) {
    for single in [false, true] {
        let narrow = |points: Points| if single { points.into_f32() } else { points };
        if single && !(1e-30..1e30).contains(&radius) {
            continue;
        }
        let centres = narrow(centres.clone());
        let points = narrow(centres.clone().and(straddling(&centres, radius, single)));
        let case = Case::new(&points, None, radius);
        let has = |a: usize, b: usize| {
            case.pairs.iter().any(|pair| (pair.0, pair.1) == (a as u32, b as u32))
        };
        let inside = |id| centres.len() + 2 * id;
        assert!((0..centres.len()).all(|id| has(id, inside(id)) && !has(id, inside(id) + 1)));
        for (setup, stats) in case.check_everywhere() {
            assert!(stats.rechecks() > 0 || single, "{}", setup.name);
        }
    }
}

#[test]
fn one_ulp_either_side_of_the_radius() {
    for dimensions in [1, 2, 3, 8, 40] {
        check_straddling(Points::cloud(1, 150, dimensions), 0.1);
    }
}

#[test]
fn one_ulp_either_side_when_points_span_many_radii() {
    for span in [1e3, 1e5, 3e5, 1e6] {
        check_straddling(Points::cloud(2, 150, 3).map(|value| (value - 0.5) * span), 1.0);
    }
}

#[test]
fn one_ulp_either_side_at_a_large_offset() {
    check_straddling(Points::cloud(3, 150, 3).map(|value| value * 40.0 - 2e6), 3.7);
}

#[test]
fn one_ulp_either_side_at_tiny_and_huge_scales() {
    for scale in [1e-55, 1e-25, 1e25, 1e59] {
        check_straddling(Points::cloud(4, 100, 3).map(|value| (value + 1.0) * scale), 0.2 * scale);
    }
}

#[test]
fn f32_subnormals_and_the_largest_f32() {
    let subnormal = Points::cloud(5, 200, 2).map(|value| value * 1e-42).into_f32();
    assert!(!check_self(&subnormal, 1e-43).is_empty());
    let huge =
        Points::cloud(6, 200, 2).map(|value| (2.0 * value - 1.0) * f64::from(f32::MAX)).into_f32();
    assert!(!check_self(&huge, 1e38).is_empty());
}

#[test]
fn f64_points_that_collide_in_f32() {
    let points = Points::cloud(7, 400, 2).map(|value| 1.0 + value * 1e-12);
    assert!(!check_self(&points, 5e-14).is_empty());
}

#[test]
fn clusters_far_apart_stay_exact_and_pruned() {
    let cluster = |seed, offset: f64| Points::cloud(seed, 500, 3).map(|value| value + offset);
    let points = cluster(1, 0.0)
        .and(cluster(2, 1e9))
        .and(cluster(3, -3e13))
        .and(Points::new([1e60, -1e60, 1e-60], 3));
    let case = Case::new(&points, None, 0.06);
    assert!(case.pairs.len() > 100);
    for (setup, stats) in case.check_everywhere() {
        assert!(stats.rechecks() < 3000, "{}: {}", setup.name, stats.rechecks());
    }
}

#[test]
fn a_small_cluster_seen_from_a_huge_centre() {
    let far = Points::cloud(8, 300, 2).map(|value| 1e20 * (1.0 + value * 1e-15));
    assert!(
        !check_self(&far.and(Points::cloud(9, 100, 2).map(|value| value + 8191.5)), 0.1).is_empty()
    );
}

#[test]
fn a_chain_across_every_fold_of_the_frame() {
    let crossings = (-6..=6).flat_map(|fold| {
        (-20..20).map(move |step| f64::from(fold) * 131_072.0 + f64::from(step) * 0.7)
    });
    let points =
        Points::cloud(10, 900, 1).map(|value| value * 1000.0).and(Points::new(crossings, 1));
    assert!(!check_self(&points, 1.0).is_empty());
}

#[test]
fn axes_on_very_different_scales() {
    let mut scales = [1e-20, 1.0, 1e3, 0.0].into_iter().cycle();
    assert!(
        !check_self(&Points::cloud(11, 600, 4).map(|value| value * scales.next().unwrap()), 2.0)
            .is_empty()
    );
}

#[test]
fn ties_on_a_lattice_need_no_recheck() {
    let lattice = Points::cloud(12, 900, 3).map(|value| (value * 12.0).floor());
    let shifted = lattice.clone().map(|value| value / 4.0 + 1e12);
    for (points, radius) in [
        (&lattice, 0.0),
        (&lattice, 1.0),
        (&lattice, 2f64.sqrt()),
        (&lattice, 3f64.sqrt().next_down()),
        (&shifted, 0.75),
    ] {
        let case = Case::new(points, None, radius);
        assert!(!case.pairs.is_empty());
        for (setup, stats) in case.check_everywhere() {
            assert_eq!(stats.rechecks(), 0, "{}, r = {radius}", setup.name);
        }
    }
}

#[test]
fn a_point_just_off_the_lattice_is_not_taken_for_one_on_it() {
    let lattice = Points::cloud(13, 200, 1).map(|value| (value * 40.0).floor() + 1e9);
    let points = lattice.and(Points::new([0.0, 1e-30, 1.0], 1));
    assert!(!check_self(&points, 0.0).iter().any(|&(left, ..)| left >= 200));
    let near = Points::new([0.0, 1e-30, -1e-15, 1.0, 2.0, 3.0, 3.0, 3.0], 1);
    assert_eq!(check_self(&near, 0.0).len(), 3);
    check_self(&near, 1.0);
}

#[test]
fn masses_of_ties_off_the_lattice_overflow_the_doubts() {
    let (left, right) = (Points::new([0.1; 200], 1), Points::new([0.4; 300], 1));
    let radius = distance(&[0.1], &[0.4]);
    assert_eq!(check_join(&left, &right, radius).len(), 60_000);
    assert_eq!(check_join(&left, &right, radius.next_down()), []);
}

#[test]
fn extreme_radii() {
    let points = Points::cloud(14, 60, 2)
        .map(|value| (value - 0.5) * 1e60)
        .and(Points::new([0.0, 0.0, -0.0, 0.0, 1e-60, 0.0], 2));
    for radius in [-0.0, f64::from_bits(1), 1e-300, 1e-60] {
        assert_eq!(check_self(&points, radius).len(), if radius < 1e-60 { 1 } else { 3 });
    }
    for radius in [1e61, f64::MAX, f64::INFINITY] {
        assert_eq!(check_self(&points, radius).len(), 63 * 62 / 2);
    }
}

#[test]
fn f32_against_f64() {
    assert!(
        !check_join(&Points::cloud(15, 300, 3).into_f32(), &Points::cloud(15, 300, 3), 2e-8)
            .is_empty()
    );
}

#[test]
fn a_diagonal_does_not_fold_onto_a_few_cells() {
    let points =
        Points::new(Points::cloud(16, 3000, 1).values.into_iter().flat_map(|value| [value; 3]), 3);
    let case = Case::new(&points, None, 1e-4);
    for setup in &SETUPS[..2] {
        let join =
            case.join(&setup.engine).algorithm(Algorithm::Grid).tuning(Tuning::new().grid_axes(3));
        assert!(case.check(setup, join).candidates() < 20_000);
    }
}

#[test]
fn a_two_valued_axis_does_not_coarsen_the_grid() {
    let mut axes = (0..3).cycle();
    let points = Points::cloud(17, 3000, 3)
        .map(|value| if axes.next() == Some(2) { value.round() * 1e15 } else { value });
    let case = Case::new(&points, None, 0.005);
    for setup in &SETUPS[..2] {
        let join =
            case.join(&setup.engine).algorithm(Algorithm::Grid).tuning(Tuning::new().grid_axes(2));
        assert!(case.check(setup, join).candidates() < 20_000);
    }
}
