//! Inputs on which a quadratic search would never end. A GPU thread gives up on a query that takes
//! long, so few redone queries show that its walks were short.

use simjoin::{Algorithm, Cosine, Euclidean, Vectors};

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
