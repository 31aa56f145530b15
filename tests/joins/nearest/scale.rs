//! Inputs on which a quadratic search would never end. A GPU thread gives up on a query that takes
//! long, so few redone queries show that its walks were short.

use simjoin::{Algorithm, Cosine, Euclidean, Stats, Vectors};

use crate::oracle::{self, Metric, Points};
use crate::setups::engines;

#[test]
fn repeated_coordinates_give_the_lowest_other_ids() {
    const HALF: u32 = 300_000;
    let values: Vec<f32> = (0..2 * HALF).map(|id| if id < HALF { 1.0 } else { 2.0 }).collect();
    for engine in engines() {
        let rows = engine
            .self_join(&Vectors::new(&values, 1).unwrap(), Euclidean.nearest(3))
            .neighbors()
            .wait()
            .unwrap();
        for (left, ids) in rows.iter() {
            assert!(
                (left / HALF * HALF..).filter(|&id| id != left).take(3).eq(ids.iter().copied())
            );
        }
        assert_eq!((rows.iter().count(), rows.stats().redone_queries()), (2 * HALF as usize, 0));
    }
}

#[test]
fn copies_prune_each_other_under_cosine() {
    let copies = Vectors::shared([0.3, 0.5, 0.7].repeat(200_000), 3).unwrap();
    let rows = engines()[0]
        .self_join(&copies, Cosine.at_least(0.5).nearest(2))
        .neighbors()
        .wait()
        .unwrap();
    assert!(rows.iter().skip(2).all(|(_, ids)| ids == [0, 1]));
}

#[test]
fn skewed_data_and_far_queries_stay_on_the_gpu() {
    let skewed = Points::cloud(1, 100_000, 2).map(|it| (it - 0.5).powi(5)).into_f32();
    let far = Points::cloud(2, 20_000, 2).map(|it| (it - 0.5) * 100.0).into_f32();
    for queries in [&skewed, &far] {
        let sampled = Points::new(queries.values[..2 * 30].to_vec(), 2);
        let expected =
            oracle::nearest(Metric::Euclidean, &sampled, Some(&skewed), 5, f64::INFINITY);
        for engine in engines() {
            let join = engine.join(&queries.vectors(), &skewed.vectors(), Euclidean.nearest(5));
            let pairs = join.pairs().wait().unwrap();
            assert!(
                pairs
                    .iter()
                    .take(expected.len())
                    .eq(expected.iter().map(|&(left, right, _)| (left, right)))
            );
            let (stats, most) = (pairs.stats(), queries.len() as u64 / 50);
            assert!(
                stats.algorithm() == Algorithm::Tree && stats.redone_queries() < most,
                "{stats:?}"
            );
        }
    }
}

/// Compares the first `rows` of a self-join on the GPU with the oracle's, and returns its statistics.
fn check_first_rows(metric: Metric, points: &Points, rows: usize, k: usize) -> Stats {
    let first = Points::new(points.values[..rows * points.dimensions].to_vec(), points.dimensions);
    let expected = oracle::nearest(metric, &first, Some(points), k + 1, f64::INFINITY);
    let predicate = match metric {
        Metric::Boxed(_, lengths) => Euclidean.nearest(k).periodic(lengths),
        _ => Euclidean.nearest(k),
    };
    let join = engines()[1].self_join(&points.vectors(), predicate).algorithm(Algorithm::Tree);
    let found = join.distances().neighbors().wait().unwrap();
    for (row, (left, ids)) in expected.chunks(k + 1).zip(found.iter()) {
        let others = row.iter().filter(|entry| entry.1 != left).take(k);
        let distances = &found.distances().unwrap()[left as usize * k..][..k];
        let entries =
            ids.iter().zip(distances).map(|(&id, &distance)| (left, id, distance.to_bits()));
        assert!(others.copied().eq(entries), "{metric:?}, row {left}");
    }
    found.stats().clone()
}

/// Keys of one word would leave the clump unsorted, and a software adapter's threads would give up in it.
#[test]
fn a_clump_is_sorted_by_long_keys() {
    for (dimensions, side) in [(2, 1e-4), (3, 1e-4), (5, 1e-4), (7, 1e-4)] {
        let len = if dimensions <= 3 { 40_000 } else { 3000 };
        let clump = Points::cloud(1, len, dimensions).map(|it| 0.3 + side * it);
        let points =
            Points::cloud(2, 20, dimensions).and(clump).and(Points::cloud(3, 2000, dimensions));
        let stats = check_first_rows(Metric::Euclidean, &points.into_f32(), 40, 5);
        let has_long_keys =
            [64, 96, 128].iter().any(|it| stats.plan().contains(&format!("{it}-bit")));
        assert!(
            has_long_keys && stats.gpu_batches() > 0 && stats.redone_queries() < 20,
            "{stats:?}"
        );
    }
}

/// The curve leaves the short axes out, but they still count towards each distance.
#[test]
fn points_with_few_long_axes_are_sorted_along_a_curve() {
    for dimensions in [8, 12] {
        let cloud = Points::cloud(1, 5000, dimensions).values.into_iter().enumerate();
        let values = cloud.map(|(at, it)| if at % dimensions % 4 == 3 { it } else { it / 200.0 });
        let points = Points::new(values, dimensions).into_f32();
        let stats = check_first_rows(Metric::Euclidean, &points, 200, 5);
        assert!(stats.plan().contains("-bit keys") && stats.gpu_batches() > 0, "{stats:?}");
    }
}

#[test]
fn ties_in_the_core_of_a_clump_are_settled_on_the_gpu() {
    // Nearly 100 copies at each corner of a cube that is one step of f32 wide, and a few points beside it.
    let step = f64::from(f32::EPSILON) / 2.0;
    let core = Points::cloud(1, 700, 3).map(|it| 0.7 + step * (2.0 * it).floor());
    let beside = Points::cloud(2, 10, 3).map(|it| 0.7 + step * (9.0 * it).floor());
    let points = Points::cloud(3, 20, 3).map(|it| it / 50.0).and(beside).and(core);
    let points = points.and(Points::cloud(4, 30_000, 3)).into_f32();
    let stats = check_first_rows(Metric::Boxed(&Metric::Euclidean, &[1.0; 3]), &points, 60, 8);
    assert_eq!(stats.redone_queries(), 0, "{stats:?}");
}
