//! Small radius joins in few dimensions, which take no sample.

use fastrand::Rng;
use simjoin::*;

use crate::setups::SETUPS;

/// The definition, on points that may lie outside the box.
fn distance(name: &str, a: &[f64], b: &[f64], period: &[f64]) -> f64 {
    let gaps = a.iter().zip(b).zip(period).map(|((a, b), &length)| match length {
        0.0 => (a - b).abs(),
        _ => {
            let direct = (a.rem_euclid(length) - b.rem_euclid(length)).abs();
            direct.min(length - direct)
        }
    });
    match name {
        "euclidean" => gaps.map(|gap| gap * gap).sum::<f64>().sqrt(),
        "manhattan" => gaps.sum(),
        _ => gaps.fold(0.0, f64::max),
    }
}

#[test]
fn pairs_at_the_radius_across_cells_and_walls() {
    let (engine, mut random) = (&SETUPS[0].engine, Rng::with_seed(1));
    for round in 0..270 {
        let (dimensions, name) =
            (1 + round % 3, ["euclidean", "manhattan", "chebyshev"][round / 3 % 3]);
        // Tenths are not exact, so a pair at the radius falls on either side by its last bit.
        let mut lattice = |len: usize, end: i32| {
            Vec::from_iter((0..len * dimensions).map(|_| f64::from(random.i32(-end..end)) * 0.1))
        };
        let (left, right) = (lattice(90, 30), lattice(round + 1, 20));
        let period =
            Vec::from_iter((0..dimensions).map(|_| [0.0, 0.0, 0.75, 2.0][random.usize(..4)]));
        let radius = [0.0, 0.1, 0.25, 0.3, 0.5, 0.7, 1e200, f64::INFINITY][random.usize(..8)];
        let predicate = name.parse::<AnyMeasure>().unwrap().within(radius).periodic(period.clone());
        let naive = |queries: &[f64]| {
            let pairs = (0..).zip(queries.chunks(dimensions)).flat_map(|(row, query)| {
                (0..)
                    .zip(right.chunks(dimensions))
                    .map(move |(id, point)| ((row, id), query, point))
            });
            let near = pairs.filter(|(_, a, b)| distance(name, a, b, &period) <= radius);
            Vec::from_iter(near.map(|(pair, ..)| pair))
        };
        let [queries, items] =
            [&left, &right].map(|it| AnyItems::from(Vectors::new(it, dimensions).unwrap()));

        let found = engine.join(&queries, &items, predicate.clone()).pairs().wait().unwrap();
        assert!(found.stats().plan().contains("cell list"), "{}", found.stats().plan());
        assert_eq!(Vec::from_iter(found.iter()), naive(&left));

        let (join, mut rows) = (engine.self_join(&items, predicate), naive(&right));
        rows.retain(|(a, b)| a != b);
        let neighbors = join.clone().neighbors().wait().unwrap();
        assert_eq!(neighbors.ids(), Vec::from_iter(rows.iter().map(|&(_, id)| id)));
        rows.retain(|(a, b)| a < b);
        assert_eq!(Vec::from_iter(join.clone().pairs().wait().unwrap().iter()), rows);
        let mut unordered = Vec::from_iter(join.unordered().pairs().wait().unwrap().iter());
        unordered.sort_unstable();
        assert_eq!(unordered, rows);
    }
}
