//! The definition's sums on a GPU. The host would take any that are missing, so these also count them.

use simjoin::{
    AdapterKind, Algorithm, Euclidean, InnerProduct, Join, Keys, Stats, Tuning, Vectors,
};

use super::case;
use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, Setup, plain_builder, table_setups};
use crate::similarity_table;
use crate::table::Case;

fn summed_on_gpu(join: Join) -> Join {
    join.algorithm(Algorithm::NestedLoop).tuning(Tuning::new().sums_on_gpu(true))
}

fn assert_gpu_summed(stats: &Stats, entries: usize) {
    assert!(stats.refinements() >= entries as u64 && stats.redone_queries() == 0, "{stats:?}");
}

fn check(case: &Case) {
    let setup = &SETUPS[1];
    let stats = case.check_pairs(setup, summed_on_gpu(case.join(&setup.engine)));
    assert_gpu_summed(&stats, case.pairs.len());
}

/// Values of both signs and of many sizes, so that most steps of a sum round.
fn uneven(seed: u64, len: usize, dimensions: usize) -> Points {
    Points::cloud(seed, len, dimensions).map(|it| (it - 0.5).powi(5)).into_f32()
}

#[test]
fn every_measure_that_is_a_sum_with_and_without_a_threshold() {
    let (left, right) = (uneven(1, 20, 37), uneven(2, 300, 37));
    for metric in
        [Metric::Euclidean, Metric::Manhattan, Metric::CosineDistance, Metric::CosineSimilarity]
    {
        check(&Case::nearest(metric, &left, Some(&right), 150, metric.no_threshold()));
        let bounded = Case::nearest(metric, &right, None, 9, metric.threshold_for(&right, 5));
        assert!((1..9 * right.len()).contains(&bounded.pairs.len()));
        check(&bounded);
    }
}

#[test]
fn every_output_on_every_engine() {
    let points = uneven(3, 260, 24);
    let case = Case::nearest(Metric::CosineDistance, &points, None, 12, f64::INFINITY);
    for setup in table_setups().into_iter().filter(|setup| setup.checks_every_output()) {
        case.check(setup, summed_on_gpu(case.join(&setup.engine)));
    }
}

#[test]
fn inner_products_in_bands_of_lengths() {
    let mut points = uneven(4, 400, 19);
    for (id, row) in points.values.chunks_mut(19).enumerate() {
        row.iter_mut().for_each(|value| *value *= f64::from(1 << (id % 9)));
    }
    let product = |a, b| points.row(a).iter().zip(points.row(b)).fold(0.0, |it, (a, b)| it + a * b);
    let predicate = InnerProduct.most_similar(7).into_any();
    let case =
        similarity_table::Case::new(points.vectors(), None, predicate, |a, b| Some(product(a, b)));
    let stats = case.expected.check_pairs(&SETUPS[1], summed_on_gpu(case.join(&SETUPS[1].engine)));
    assert_gpu_summed(&stats, 7 * points.len());
}

#[test]
fn bytes_with_ties_and_copies() {
    let points = Points::cloud(5, 300, 11).map(|it| (it * 3.0).floor());
    let points = points.clone().and(Points::new(points.row(0).repeat(100), 11));
    let bytes = |points: &Points| {
        Vectors::shared(Vec::from_iter(points.values.iter().map(|&it| it as u8)), 11).unwrap()
    };
    let (case, setup) = (case(&points, None, 6), &SETUPS[1]);
    let stats = case.check_pairs(setup, summed_on_gpu(case.join_of(&setup.engine, &bytes)));
    assert_gpu_summed(&stats, 6 * 300);
}

/// A software adapter takes blocks of 2²¹ words, and WebGPU's limits allow a GPU 2²⁵.
#[test]
fn blocks_that_hold_a_part_of_the_rows() {
    let setup = Setup::new("gpu, default limits", plain_builder(), 1 << 30);
    let is_software = simjoin::adapters().iter().all(|it| it.kind() == AdapterKind::Software);
    let (left, right) =
        (uneven(6, 3, 1000), uneven(7, if is_software { 2200 } else { 35_000 }, 1000));
    let case = case(&left, Some(&right), 30);
    let stats = case.check_pairs(&setup, summed_on_gpu(case.join(&setup.engine)));
    assert!(stats.block_pairs() > 1, "{stats:?}");
    assert_gpu_summed(&stats, 2 * case.pairs.len());
}

#[test]
fn a_key_that_is_searched_on_its_own() {
    let points = uneven(8, 1500, 16);
    let keys =
        Keys::new(&Vec::from_iter((0..points.len()).map(|id| i64::from(id % 10 == 0)))).unwrap();
    let join = SETUPS[1].engine.self_join(&points.vectors(), Euclidean.nearest(5)).by(&keys);
    let found = summed_on_gpu(join).distances().neighbors().wait().unwrap();
    assert_gpu_summed(found.stats(), 5 * 1350);
    let expected = case(&points, None, points.len());
    let rows = expected.pairs.chunk_by(|a, b| a.0 == b.0).flat_map(|row| {
        row.iter().filter(|(left, right, _)| (left % 10 == 0) == (right % 10 == 0)).take(5)
    });
    let entries = found.ids().iter().zip(found.distances().unwrap());
    assert!(entries.map(|(&id, it)| (id, it.to_bits())).eq(rows.map(|&(_, id, bits)| (id, bits))));
}

#[test]
fn the_host_takes_the_sums_that_a_gpu_cannot() {
    let (wide, narrow) = (Points::cloud(9, 200, 30), uneven(10, 3000, 64));
    let few = uneven(11, 200, 30);
    for (case, setup) in [
        (case(&wide, None, 5), &SETUPS[1]),
        (Case::nearest(Metric::Chebyshev, &few, None, 5, f64::INFINITY), &SETUPS[1]),
        (case(&uneven(12, 40, 64), Some(&narrow), 5), &SETUPS[2]),
    ] {
        let stats = case.check_pairs(setup, summed_on_gpu(case.join(&setup.engine)));
        assert_eq!(stats.refinements(), 0, "{stats:?}");
    }
}
