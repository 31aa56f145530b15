//! Seeded random cases, shrunk on failure.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::oracle::{Metric, Points};
use crate::table::Case;

fn points(dimensions: usize, scale: f64) -> impl Strategy<Value = Points> {
    let offset = prop_oneof![4 => Just(0.0), 1 => Just(1e3), 1 => Just(-1e7), 1 => Just(1e12)];
    let spread = prop_oneof![3 => Just(1.0), 1 => Just(1e-6), 1 => Just(0.0)];
    let cluster = (any::<u64>(), 1..150usize, offset, spread, any::<bool>()).prop_map(
        move |(seed, len, offset, spread, coarse)| {
            let shape = |value: f64| if coarse { (value * 8.0).floor() / 8.0 } else { value };
            Points::cloud(seed, len, dimensions)
                .map(|value| (offset + spread * shape(value)) * scale)
        },
    );
    (prop::collection::vec(cluster, 1..4), any::<bool>()).prop_map(|(clusters, single)| {
        let points = clusters.into_iter().reduce(Points::and).unwrap();
        if single { points.into_f32() } else { points }
    })
}

fn inputs() -> impl Strategy<Value = (Points, Option<Points>)> {
    let scale = prop_oneof![Just(1.0), (-60..60).prop_map(|power| 2f64.powi(power)), 1e-3..1e3];
    (1..7usize, scale).prop_flat_map(|(dimensions, scale)| {
        (points(dimensions, scale), prop::option::of(points(dimensions, scale)))
    })
}

fn suits(metric: Metric, points: &Points) -> bool {
    let has_zeros = (0..points.len()).any(|id| points.row(id).iter().all(|&value| value == 0.0));
    !(has_zeros && [Metric::CosineDistance, Metric::CosineSimilarity].contains(&metric))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(2),
        max_shrink_iters: 64,
        failure_persistence: None,
        ..Default::default()
    })]

    /// The radius is the distance from the first point to one of its nearest, or one ulp less.
    #[test]
    fn any_input_gives_the_oracles_answer((left, right) in inputs(), rank in 0..24usize, below in any::<bool>(), metric in 0..8usize) {
        let metric = *Metric::ALL.get(metric).unwrap_or(&Metric::Euclidean);
        let others = right.as_ref().unwrap_or(&left);
        let all = Points::new(left.row(0).to_vec(), left.dimensions).and(others.clone());
        prop_assume!(suits(metric, &left) && suits(metric, others));
        let threshold = metric.threshold_for(&all, rank);
        Case::under(metric, &left, right.as_ref(), if below { metric.tighter(threshold) } else { threshold }).check_everywhere();
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(3),
        max_shrink_iters: 64,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_input_gives_the_oracles_nearest((left, right) in inputs(), k in prop::sample::select(&[5, 40]), rank in prop::option::of(0..60usize), metric in 0..8usize) {
        let metric = *Metric::ALL.get(metric).unwrap_or(&Metric::Euclidean);
        let others = right.as_ref().unwrap_or(&left);
        prop_assume!(suits(metric, &left) && suits(metric, others));
        let all = Points::new(left.row(0).to_vec(), left.dimensions).and(others.clone());
        let threshold = rank.map_or(metric.no_threshold(), |rank| metric.threshold_for(&all, rank));
        Case::nearest(metric, &left, right.as_ref(), k, threshold).check_everywhere();
    }
}
