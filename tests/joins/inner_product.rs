//! The inner product.

use fastrand::Rng;
use simjoin::{Algorithm, ErrorKind, InnerProduct, Predicate, Vectors};

use crate::bad_input::assert_error;
use crate::setups::SETUPS;
use crate::similarity_table::Case;

const FOR_THRESHOLDS: &[(Algorithm, &str)] = &[
    (Algorithm::NestedLoop, "filter=products"),
    (Algorithm::Directory, "filter=bytes"),
    (Algorithm::NestedLoop, "filter=differences"),
    (Algorithm::Grid, "filter=per-query"),
];
const FOR_THE_BEST: &[(Algorithm, &str)] = &[
    (Algorithm::NestedLoop, "filter=products"),
    (Algorithm::NestedLoop, "filter=bytes"),
    (Algorithm::Tree, ""),
];

type Rows = Vec<Vec<f64>>;

/// Rows in all directions, each times its own `length`.
fn rows(seed: u64, count: usize, dimensions: usize, length: impl Fn(&mut Rng) -> f64) -> Rows {
    let mut random = Rng::with_seed(seed);
    let row = |_| {
        let length = length(&mut random);
        (0..dimensions).map(|_| (random.f64() - 0.5) * length).collect()
    };
    (0..count).map(row).collect()
}

fn case(left: &[Vec<f64>], right: Option<&[Vec<f64>]>, predicate: Predicate<InnerProduct>) -> Case {
    let vectors = |rows: &[Vec<f64>]| Vectors::shared(rows.concat(), left[0].len()).unwrap();
    let least = predicate.threshold();
    Case::new(vectors(left), right.map(vectors), predicate.into_any(), |a, b| {
        let terms = left[a].iter().zip(&right.unwrap_or(left)[b]);
        Some(terms.fold(0.0, |sum, (a, b)| sum + a * b)).filter(|&it| it >= least)
    })
}

#[test]
fn thresholds_of_either_sign_in_every_output() {
    let all = rows(1, 200, 5, |it| 3f64.powf(2.0 * it.f64()));
    assert!(
        case(&all, None, InnerProduct.at_least(6.0)).check_everywhere(FOR_THRESHOLDS).len() > 200
    );
    for least in [0.0, -3.0] {
        let found = case(&all[..30], Some(&all[20..]), InnerProduct.at_least(least));
        assert!((2000..5400).contains(&found.check_pairs_everywhere(FOR_THRESHOLDS).len()));
    }
}

#[test]
fn the_best_in_every_output() {
    let all = rows(2, 160, 40, |it| 3f64.powf(2.0 * it.f64()));
    assert_eq!(
        case(&all, None, InnerProduct.most_similar(5)).check_everywhere(FOR_THE_BEST).len(),
        800
    );
    let short = case(&all[..50], Some(&all), InnerProduct.at_least(9.0).nearest(5));
    assert!((20..250).contains(&short.check_pairs_everywhere(FOR_THE_BEST).len()));
}

#[test]
fn lengths_of_every_magnitude_and_zeros() {
    let all = rows(3, 70, 4, |it| [0.0, 1e-200, 1e-150, 1e-20, 1.0, 1e50][it.usize(..6)]);
    for least in [1e-320, 1e25] {
        assert!(
            !case(&all, None, InnerProduct.at_least(least))
                .check_pairs_everywhere(&FOR_THRESHOLDS[..1])
                .is_empty()
        );
    }
    assert_eq!(
        case(&all, None, InnerProduct.most_similar(40)).check_pairs_everywhere(FOR_THE_BEST).len(),
        2800
    );
}

/// Where all products are negative, the shortest items are the best.
#[test]
fn the_best_may_lie_in_the_last_band() {
    let positive = |rows: Rows, sign: f64| -> Rows {
        rows.iter().map(|row| row.iter().map(|it| sign * it.abs()).collect()).collect()
    };
    let (left, right) = (
        positive(rows(4, 40, 3, |_| 1.0), -1.0),
        positive(rows(5, 200, 3, |it| 1e3f64.powf(it.f64())), 1.0),
    );
    let found = case(&left, Some(&right), InnerProduct.most_similar(3))
        .check_pairs_everywhere(FOR_THE_BEST);
    assert!(found.len() == 120 && found.iter().all(|it| it.2 < 0.0));
}

#[test]
fn masses_of_ties_and_copies_that_do_not_match_each_other() {
    let whole = |row: &Vec<f64>| row.iter().map(|it| it.round() + 0.0).collect();
    let all: Rows = rows(6, 300, 2, |_| 6.0).iter().map(whole).collect();
    let at_ties = case(&all, None, InnerProduct.at_least(6.0));
    assert!(at_ties.check_pairs_everywhere(FOR_THRESHOLDS).iter().any(|it| it.2 == 6.0));
    at_ties.check_groups();
    case(&all, None, InnerProduct.most_similar(4)).check_pairs_everywhere(FOR_THE_BEST);
}

#[test]
fn pairs_at_the_threshold_to_the_last_bit() {
    let mut all = rows(7, 40, 33, |it| 1.0 + it.f64());
    // A copy of the longest row lies at no distance from it once both are lifted.
    all.extend([vec![0.7; 33], vec![0.7; 33]]);
    let near = case(&all, None, InnerProduct.at_least(1.5)).expected.pairs;
    for (a, b, bits) in [near[0], near[near.len() - 1]] {
        for least in [bits, bits + 1].map(f64::from_bits) {
            let found = case(&all, None, InnerProduct.at_least(least))
                .check_pairs_everywhere(FOR_THRESHOLDS);
            assert_eq!(found.iter().any(|it| (it.0, it.1) == (a, b)), least.to_bits() == bits);
        }
    }
}

#[test]
fn one_long_outlier_leaves_the_other_rows_to_the_gpu() {
    let mut all = rows(8, 400, 32, |_| 1.0);
    all[7].iter_mut().for_each(|it| *it *= 1e6);
    let case = case(&all, None, InnerProduct.most_similar(5));
    let stats = case.expected.check_pairs(&SETUPS[1], case.join(&SETUPS[1].engine));
    assert_eq!((stats.gpu_queries(), stats.redone_queries()), (400, 0));
}

#[test]
fn matrix_units_serve_it() {
    let all = rows(9, 300, 48, |it| 20f64.powf(it.f64()));
    for predicate in [InnerProduct.at_least(100.0), InnerProduct.most_similar(6)] {
        let (case, setup) = (case(&all, None, predicate), &SETUPS[1]);
        let join = case.join(&setup.engine).tuning("filter=matrices".parse().unwrap());
        match setup.has_matrices() {
            true => _ = case.expected.check_pairs(setup, join),
            false => {
                _ = assert_error(join.count().wait(), ErrorKind::InvalidOption, "no matrix units")
            }
        }
    }
}

#[test]
fn empty_sides_and_a_single_item() {
    let one = [vec![1.0, 2.0]];
    for predicate in [InnerProduct.at_least(0.0), InnerProduct.most_similar(3)] {
        for right in [None, Some(&[][..])] {
            let case = case(&one, right, predicate.clone());
            assert!(case.join(&SETUPS[1].engine).pairs().wait().unwrap().is_empty());
        }
    }
}

#[test]
fn what_cannot_serve_it() {
    let (engine, points) = (&SETUPS[0].engine, Vectors::new(&[1.0], 1).unwrap());
    for algorithm in [Algorithm::Lc, Algorithm::Sss, Algorithm::Hybrid] {
        let join = engine.self_join(&points, InnerProduct.at_least(1.0)).algorithm(algorithm);
        assert_error(
            join.count().wait(),
            ErrorKind::InvalidOption,
            "cannot serve the measure inner-product",
        );
    }
    let join = engine.self_join(&points, InnerProduct.at_least(f64::NAN));
    assert_error(join.count().wait(), ErrorKind::InvalidOption, "NaN");
}
