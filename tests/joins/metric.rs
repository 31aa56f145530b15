//! The List of Clusters and SSS: their parameters, their pruning and their margins.

use simjoin::{Algorithm, Cosine, Engine, ErrorKind, Euclidean, Filter, Join, Tuning};

use crate::bad_input::assert_error;
use crate::expected::Expected;
use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, Setup};
use crate::strings::{self, Wanted, words};
use crate::table::Case;

fn evaluations(
    expected: &Expected,
    setup: &Setup,
    join: Join,
    algorithm: Algorithm,
    tuning: &str,
) -> u64 {
    let join = join.algorithm(algorithm).tuning(tuning.parse().unwrap());
    expected.check_pairs(setup, join).distance_evaluations().unwrap()
}

#[test]
fn the_indexes_save_distances_and_their_parameters_tell() {
    let (queries, points) = (Points::cloud(1, 60, 3), Points::cloud(2, 5000, 3));
    let case = Case::new(&queries, Some(&points), 0.02);
    for setup in &SETUPS[..2] {
        let count = |algorithm, tuning| {
            evaluations(&case, setup, case.join(&setup.engine), algorithm, tuning)
        };
        let all = count(Algorithm::NestedLoop, "filter=per-query");
        assert_eq!(all, 60 * 5000);
        let [far, never_stopping, random, single, one_cluster] = [
            "lc-bucket-size=16",
            "lc-bucket-size=16,lc-early-stop=no",
            "lc-random-centers=yes",
            "lc-bucket-size=1",
            "lc-bucket-size=9000",
        ]
        .map(|tuning| count(Algorithm::Lc, tuning));
        assert!(
            far < never_stopping && never_stopping < all / 5 && random < all / 5,
            "{far} {never_stopping} {random}"
        );
        assert!(single < all && one_cluster >= all);
        let [one_pivot, few, many] = ["sss-max-pivots=1", "sss-alpha=0.6", "sss-alpha=0.4"]
            .map(|tuning| count(Algorithm::Sss, tuning));
        assert!(
            many != few && many.max(few) < one_pivot / 5 && one_pivot < all / 5,
            "{many} {few} {one_pivot}"
        );
    }
}

#[test]
fn the_indexes_save_edit_distances() {
    let all = words(1, 2400, &[4, 6, 8, 10, 13], 2, "abcdefghijklmnopq");
    let case = strings::table::Case::of_text(&all[..40], Some(&all), Wanted::Within(1), None);
    for setup in &SETUPS[..2] {
        let count = |algorithm, tuning| {
            evaluations(&case.expected, setup, case.join(&setup.engine), algorithm, tuning)
        };
        let all = count(Algorithm::NestedLoop, "");
        let [clusters, pivots] =
            [count(Algorithm::Lc, ""), count(Algorithm::Sss, "sss-max-pivots=200")];
        assert!(
            all == 40 * 2400 && clusters < all * 3 / 4 && pivots < all / 4,
            "{clusters} {pivots}"
        );
    }
}

/// On a line the triangle inequality is an equation, so any rounding that the margin missed loses a pair.
#[test]
fn pairs_at_the_radius_survive_far_centres_and_pivots() {
    for (metric, dimensions) in
        [(Metric::Euclidean, 3), (Metric::Manhattan, 9), (Metric::Chebyshev, 2)]
    {
        let place = |row: usize| (row / 2) as f64 * 377.7 + (row % 2) as f64 * 0.3;
        let points =
            Points::new((0..160 * dimensions).map(|at| place(at / dimensions)), dimensions);
        let radius = (0..80)
            .map(|pair| metric.between(points.row(2 * pair), points.row(2 * pair + 1)))
            .fold(0.0, f64::max);
        let case = Case::under(metric, &points, None, radius);
        assert_eq!(case.pairs.len(), 80);
        for setup in &SETUPS[..2] {
            for (algorithm, tuning) in [
                (Algorithm::Lc, "lc-bucket-size=2"),
                (Algorithm::Lc, "lc-bucket-size=40"),
                (Algorithm::Sss, "sss-alpha=0.1"),
            ] {
                evaluations(&case, setup, case.join(&setup.engine), algorithm, tuning);
            }
        }
    }
}

#[test]
fn every_output_of_vectors_and_blocks() {
    let (queries, points) = (Points::cloud(3, 50, 40), Points::cloud(4, 3000, 40));
    let case = Case::new(&queries, Some(&points), 1.9);
    for (setup, algorithm) in [(&SETUPS[0], Algorithm::Sss), (&SETUPS[2], Algorithm::Lc)] {
        let join =
            case.join(&setup.engine).algorithm(algorithm).tuning(Tuning::new().lc_bucket_size(200));
        assert!(
            case.pairs.len() > 50
                && (case.check(setup, join).block_pairs() > 1) == setup.budget.is_some()
        );
    }
}

#[test]
fn what_the_indexes_refuse() {
    let points = Points::cloud(5, 10, 3).vectors();
    for algorithm in [Algorithm::Lc, Algorithm::Sss] {
        let refuses = |join: Join, words| {
            assert_error(join.algorithm(algorithm).count().wait(), ErrorKind::InvalidOption, words)
        };
        refuses(Engine::new().self_join(&points, Cosine.within(0.1)), "triangle inequality");
        refuses(Engine::new().self_join(&points, Cosine.at_least(0.9)), "triangle inequality");
        refuses(Engine::new().self_join(&points, Euclidean.nearest(1)), "cannot find the nearest");
        let tiles = Tuning::new().filter(Filter::Products);
        refuses(Engine::new().self_join(&points, Euclidean.within(0.1)).tuning(tiles), "no tiles");
    }
}
