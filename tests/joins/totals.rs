//! Counts at many thresholds in one pass.

use simjoin::{
    Algorithm, Engine, ErrorKind, Euclidean, Filter, Jaccard, Levenshtein, Sets, Strings, Tuning,
};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::setups::{engines, table_setups};
use crate::table::Case;

/// At some pairs' very values and just short of them, in no order, and with a repeat.
fn check(metric: Metric, case: &Case, distinct: usize) {
    let values: Vec<f64> = case.pairs.iter().map(|&(.., bits)| f64::from_bits(bits)).collect();
    let picked = values.iter().step_by(values.len() / distinct).take(distinct / 2);
    let thresholds: Vec<f64> =
        picked.flat_map(|&value| [value, metric.tighter(value)]).chain([values[0]]).collect();
    let sign = if metric == Metric::CosineSimilarity { -1.0 } else { 1.0 };
    let within = |&threshold: &f64| {
        values.iter().filter(|&&value| sign * value <= sign * threshold).count() as u64
    };
    let expected: Vec<u64> = thresholds.iter().map(within).collect();
    for setup in
        table_setups().into_iter().filter(|setup| setup.name != "gpu, default limits, tiny budget")
    {
        for filter in [Filter::PerQuery, Filter::Differences] {
            let join = case.join(&setup.engine).tuning(Tuning::new().filter(filter));
            let join = if filter == Filter::PerQuery && case.k.is_none() {
                join.algorithm(Algorithm::Grid)
            } else {
                join
            };
            let totals = join.count_at(&thresholds).wait().unwrap();
            assert_eq!(totals.as_slice(), expected, "{}; {}, {filter:?}", case.label, setup.name);
            assert_eq!(totals.stats().gpu_batches() > 0, setup.budget.is_some());
        }
    }
}

#[test]
fn from_a_few_edges_to_more_than_a_kernel_holds() {
    let points = Points::cloud(1, 400, 3);
    for distinct in [2, 6, 128, 130] {
        check(Metric::Euclidean, &Case::new(&points, None, 0.3), distinct);
    }
}

#[test]
fn ties_and_far_points() {
    let lattice = Points::cloud(2, 400, 3).map(|value| (value * 9.0).floor());
    check(Metric::Euclidean, &Case::new(&lattice, None, 4.0), 20);
    let far = Points::cloud(3, 300, 3).and(Points::cloud(4, 100, 3).map(|value| value + 1e7));
    check(Metric::Euclidean, &Case::new(&far, Some(&far), 0.3), 20);
}

#[test]
fn other_measures_and_the_nearest() {
    let points = Points::cloud(5, 200, 3);
    let boxed = Metric::Boxed(&Metric::Euclidean, &[1.0, 0.0, 0.3]);
    for (metric, threshold) in [(boxed, 0.1), (boxed, 0.3), (Metric::CosineSimilarity, 0.98)] {
        check(metric, &Case::under(metric, &points, None, threshold), 10);
    }
    check(
        Metric::Euclidean,
        &Case::nearest(Metric::Euclidean, &points, None, 4, f64::INFINITY),
        10,
    );
    let radii: Vec<f64> = points.values.iter().step_by(3).map(|value| value / 3.0).collect();
    check(Metric::Euclidean, &Case::each(Metric::Euclidean, (&points, None), &radii, None), 10);
}

#[test]
fn strings_and_sets() {
    let texts = ["a b c", "a b d", "a e f", "a b c"];
    let (strings, sets) = (Strings::new(&texts).unwrap(), Sets::words(&texts).unwrap());
    for engine in engines() {
        let edits =
            engine.self_join(&strings, Levenshtein.within(2)).count_at(&[0.0, 1.5, 2.0, -1.0]);
        assert_eq!(edits.wait().unwrap().as_slice(), [1, 3, 6, 0]);
        let shares = engine.self_join(&sets, Jaccard.at_least(0.2)).count_at(&[0.2, 0.5, 0.6]);
        assert_eq!(shares.wait().unwrap().as_slice(), [6, 3, 1]);
        let tenths = Sets::new(&[Vec::from_iter(0..7), Vec::from_iter(0..10)]).unwrap();
        let rounded =
            engine.self_join(&tenths, Jaccard.at_least(0.1 * 3.0)).count_at(&[0.3, 0.1 * 7.0]);
        assert_eq!(rounded.wait().unwrap().as_slice(), [1, 1]);
    }
}

#[test]
fn thresholds_beyond_the_joins_own() {
    let join = Engine::new().self_join(&Points::cloud(1, 9, 2).vectors(), Euclidean.within(0.5));
    assert_error(
        join.clone().count_at(&[0.1, 0.6]).wait(),
        ErrorKind::InvalidOption,
        "cannot count at 0.6",
    );
    assert_error(join.clone().count_at(&[f64::NAN]).wait(), ErrorKind::InvalidOption, "NaN");
    assert!(join.count_at(&[]).wait().unwrap().as_slice().is_empty());
}
