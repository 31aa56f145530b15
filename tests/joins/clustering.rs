//! Connected components and DBSCAN.

use simjoin::{
    Algorithm, Bits, Cosine, Engine, ErrorKind, Euclidean, Filter, Hamming, Jaccard, Join,
    Levenshtein, Overlap, Sets, Strings, Tuning, Vectors,
};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, Setup, TINY_BUDGET, engines, table_setups};
use crate::table::Case;

fn rows_of(len: usize, matches: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    (0..len).map(|a| (0..len).filter(|&b| a != b && matches(a, b)).collect()).collect()
}

/// Grows one cluster after another, as scikit-learn does.
fn dbscan(rows: &[Vec<usize>], min_points: usize) -> (Vec<i64>, Vec<bool>) {
    let is_core: Vec<bool> = rows.iter().map(|row| row.len() + 1 >= min_points).collect();
    let (mut labels, mut count) = (vec![-1; rows.len()], 0);
    for seed in 0..rows.len() {
        if !is_core[seed] || labels[seed] >= 0 {
            continue;
        }
        let mut reached = vec![seed];
        labels[seed] = count;
        while let Some(id) = reached.pop() {
            for &other in rows[id].iter().filter(|_| is_core[id]) {
                if labels[other] < 0 {
                    labels[other] = count;
                    reached.push(other);
                }
            }
        }
        count += 1;
    }
    (labels, is_core)
}

fn check(setup: &Setup, join: Join, rows: &[Vec<usize>], least_counts: &[usize]) {
    let (components, _) = dbscan(rows, 1);
    let lowest = |label| components.iter().position(|other| other == label).unwrap() as u32;
    let groups = join.clone().groups().wait().unwrap();
    assert_eq!(
        groups.labels(),
        components.iter().map(lowest).collect::<Vec<_>>(),
        "{}",
        setup.name
    );
    assert_eq!(groups.count() as i64, components.iter().max().map_or(0, |last| last + 1));
    for &min_points in least_counts {
        let (clusters, (labels, is_core)) =
            (join.clone().dbscan(min_points).wait().unwrap(), dbscan(rows, min_points));
        assert_eq!(
            (clusters.labels(), clusters.is_core()),
            (&labels[..], &is_core[..]),
            "{}, {min_points}",
            setup.name
        );
        assert_eq!(clusters.count() as i64, labels.iter().max().map_or(0, |last| last + 1));
        assert_eq!(clusters.stats().gpu_batches() > 0, setup.budget.is_some() && !rows.is_empty());
    }
}

#[test]
fn a_cloud_near_percolation_on_every_engine_and_algorithm() {
    let points = Points::cloud(1, 900, 3);
    let rows = rows_of(points.len(), |a, b| {
        Metric::Euclidean.between(points.row(a), points.row(b)) <= 0.1
    });
    let (labels, is_core) = dbscan(&rows, 5);
    let is_disputed = |row: &Vec<usize>| {
        let mut clusters = row.iter().filter(|&&id| is_core[id]).map(|&id| labels[id]);
        clusters.next().is_some_and(|first| clusters.any(|other| other != first))
    };
    assert!(rows.iter().any(is_disputed) && labels.contains(&-1));
    for setup in table_setups() {
        let join = setup.engine.self_join(&points.vectors(), Euclidean.within(0.1));
        let walking =
            join.clone().algorithm(Algorithm::Grid).tuning(Tuning::new().filter(Filter::PerQuery));
        check(setup, walking, &rows, &[1, 2, 3, 5, 1000]);
        for algorithm in [Algorithm::NestedLoop, Algorithm::Directory] {
            check(setup, join.clone().algorithm(algorithm), &rows, &[5]);
        }
    }
    for algorithm in [Algorithm::Lc, Algorithm::Sss] {
        let join = SETUPS[0].engine.self_join(&points.vectors(), Euclidean.within(0.1));
        check(&SETUPS[0], join.algorithm(algorithm), &rows, &[5]);
    }
}

#[test]
fn copies_count_as_many_under_any_measure() {
    let few = Points::cloud(2, 40, 3);
    let mut random = fastrand::Rng::with_seed(2);
    let points = Points::new(
        (0..400).flat_map(|_| few.row(random.usize(..40).min(random.usize(..40))).to_vec()),
        3,
    );
    let boxed = Metric::Boxed(&Metric::Euclidean, &[1.0, 0.0, 0.0]);
    for (metric, radius) in
        [(Metric::Euclidean, 0.0), (boxed, 0.22), (Metric::CosineDistance, 0.005)]
    {
        let rows =
            rows_of(points.len(), |a, b| metric.between(points.row(a), points.row(b)) <= radius);
        for setup in &SETUPS[..2] {
            check(
                setup,
                Case::under(metric, &points, None, radius).join(&setup.engine),
                &rows,
                &[2, 12, 30],
            );
        }
    }
}

/// So many that they take a pass of their own.
#[test]
fn borders_with_many_matches() {
    let points = Points::cloud(3, 2500, 3);
    let rows = rows_of(points.len(), |a, b| {
        Metric::Euclidean.between(points.row(a), points.row(b)) <= 0.5
    });
    assert!(rows.iter().map(Vec::len).filter(|&len| len < 1100).sum::<usize>() > 1 << 20);
    for setup in &SETUPS[..2] {
        check(
            setup,
            setup.engine.self_join(&points.vectors(), Euclidean.within(0.5)),
            &rows,
            &[1101],
        );
    }
}

/// Clumps of several densities that touch, nearly touch or lie across the walls, among lone points.
fn clumps(dimensions: usize) -> Points {
    let shapes =
        [(0.0, 0.02, 250), (0.3, 0.01, 200), (0.335, 0.01, 150), (0.6, 0.15, 350), (0.5, 1.0, 150)];
    let clump = |(seed, (centre, side, len))| {
        Points::cloud(seed, len, dimensions).map(|it: f64| (centre + side * (it - 0.5) + 1.0) % 1.0)
    };
    let clumps = (0..).zip(shapes).map(clump).reduce(Points::and).unwrap();
    let mut rows: Vec<&[f64]> = clumps.values.chunks(dimensions).collect();
    fastrand::Rng::with_seed(6).shuffle(&mut rows);
    Points::new(rows.concat(), dimensions)
}

#[test]
fn clumps_in_open_and_periodic_space() {
    let cases = [
        (Metric::Chebyshev, 1, 0.002),
        (Metric::Boxed(&Metric::Euclidean, &[1.0; 3]), 3, 0.035),
        (Metric::Manhattan, 5, 0.11),
    ];
    for (metric, dimensions, radius) in cases {
        let points = clumps(dimensions);
        let rows =
            rows_of(points.len(), |a, b| metric.between(points.row(a), points.row(b)) <= radius);
        for setup in if dimensions == 3 { table_setups() } else { vec![&SETUPS[0], &SETUPS[1]] } {
            let join = Case::under(metric, &points, None, radius).join(&setup.engine);
            check(setup, join.tuning(Tuning::new().filter(Filter::PerQuery)), &rows, &[4, 60]);
        }
    }
}

#[test]
fn a_dense_clump_costs_far_less_than_its_pairs() {
    for (setup, dimensions, centre) in [(0, 5, 0.3), (0, 2, 0.0), (1, 3, 0.0), (2, 3, 0.3)] {
        let setup = &SETUPS[setup];
        let candidates_of = |len: usize| {
            // A clump at 0 lies across the walls. The last point is the only one outside it.
            let clump = Points::cloud(7, len, dimensions).map(|it| centre + 0.02 * (it - 0.5));
            let points = clump.and(Points::new(vec![0.6; dimensions], dimensions)).vectors();
            let predicate = Euclidean.within(0.017).periodic(vec![1.0; dimensions]);
            let join = setup.engine.self_join(&points, predicate);
            let (groups, clusters) =
                (join.clone().groups().wait().unwrap(), join.dbscan(3).wait().unwrap());
            assert_eq!(groups.labels(), [vec![0; len], vec![len as u32]].concat());
            assert_eq!(clusters.labels(), [vec![0; len], vec![-1]].concat());
            assert_eq!(groups.stats().gpu_batches() > 0, setup.budget.is_some());
            [groups.stats(), clusters.stats()].map(|stats| stats.candidates())
        };
        // About half of all pairs match, or more.
        for (few, many) in candidates_of(4000).into_iter().zip(candidates_of(16_000)) {
            let label = format!("{}, {dimensions} dimensions: {few}, {many}", setup.name);
            assert!(many < 16_000 * 16_000 / 2 / 10, "{label}");
            // Blocks add passes of their own, so only one block's cost is linear.
            assert!(many < 6 * few || setup.budget == Some(TINY_BUDGET), "{label}");
        }
    }
}

/// The CPU can finish a lost device's work only if both count the same candidates.
#[test]
fn both_engines_look_at_the_same_candidates_among_tight_clumps() {
    let mut random = fastrand::Rng::with_seed(8);
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for site in 0..64 {
        let (first, len) = (labels.len() as u32, [1, 2, 20, 70][random.usize(..4)]);
        for _ in 0..len {
            values.extend([site % 8, site / 8].map(|at| 1.1 * f64::from(at) + 1e-6 * random.f64()));
            labels.push(first);
        }
    }
    let points = Vectors::new(&values, 2).unwrap();
    for sorts_cells in [false, true] {
        let tuning = Tuning::new().grid_axes(2).sort_cells(sorts_cells);
        let [on_cpu, on_gpu] = engines().map(|engine| {
            let join = engine.self_join(&points, Euclidean.within(1.0)).tuning(tuning.clone());
            let groups = join.groups().wait().unwrap();
            assert_eq!(groups.labels(), labels);
            groups.stats().candidates()
        });
        assert_eq!(on_cpu, on_gpu);
    }
}

#[test]
fn strings_bits_and_sets_with_and_without_copies() {
    for kinds in [40u16, 1024] {
        let mut random = fastrand::Rng::with_seed(4);
        let hashes: Vec<u16> = (0..300).map(|_| random.u16(..kinds) * 37 % 1024).collect();
        let tokens = |hash: u16| (0..10).filter(|bit| hash >> bit & 1 == 1).collect::<Vec<u32>>();
        // Letters that differ from place to place leave nothing to gain from a shift.
        let word = |&hash: &u16| {
            (0..10).map(|bit| char::from(b'a' + 2 * bit + (hash >> bit & 1) as u8)).collect()
        };
        let words = Strings::shared(hashes.iter().map(word).collect::<Vec<String>>()).unwrap();
        let sets = Sets::new(&hashes.iter().map(|&hash| tokens(hash)).collect::<Vec<_>>()).unwrap();
        let one_apart = rows_of(300, |a, b| (hashes[a] ^ hashes[b]).count_ones() <= 1);
        let shared = |a: usize, b: usize| (hashes[a] & hashes[b]).count_ones();
        let alike = rows_of(300, |a, b| {
            shared(a, b) > 0 && 5 * shared(a, b) >= 4 * (hashes[a] | hashes[b]).count_ones()
        });
        for setup in &SETUPS[..2] {
            let engine = &setup.engine;
            check(
                setup,
                engine.self_join(&Bits::new(&hashes, 1).unwrap(), Hamming.within(1)),
                &one_apart,
                &[4],
            );
            check(setup, engine.self_join(&words, Levenshtein.within(1)), &one_apart, &[4]);
            check(setup, engine.self_join(&sets, Jaccard.at_least(0.8)), &alike, &[4]);
            check(
                setup,
                engine.self_join(&sets, Overlap.at_least(6)),
                &rows_of(300, |a, b| shared(a, b) >= 6),
                &[2],
            );
        }
    }
}

#[test]
fn a_million_equal_points_are_one_cluster_and_no_pair() {
    let points = Vectors::shared(vec![0.5f32; 3_000_000], 3).unwrap();
    let clusters =
        Engine::new().self_join(&points, Euclidean.within(0.1)).dbscan(1_000_000).wait().unwrap();
    assert!(clusters.labels().iter().all(|&label| label == 0));
    assert_eq!((clusters.count(), clusters.stats().candidates()), (1, 0));
}

#[test]
fn a_long_chain_in_any_order_is_one_group() {
    let mut places: Vec<f64> = (0..100_000).map(f64::from).collect();
    fastrand::Rng::with_seed(5).shuffle(&mut places);
    let groups = Engine::new()
        .self_join(&Vectors::new(&places, 1).unwrap(), Euclidean.within(1.0))
        .groups()
        .wait();
    assert!(groups.unwrap().into_labels().iter().all(|&label| label == 0));
}

#[test]
fn what_cannot_be_clustered() {
    let (engine, points) = (Engine::new(), Points::cloud(1, 2, 2).vectors());
    for join in [
        engine.join(&points, &points, Euclidean.within(1.0)),
        engine.self_join(&points, Euclidean.nearest(1)),
        engine.self_join(&points, Euclidean.within_each([1.0, 2.0])),
    ] {
        assert_error(
            join.clone().groups().wait(),
            ErrorKind::InvalidOption,
            "self-join with one threshold",
        );
        assert_error(
            join.dbscan(3).wait(),
            ErrorKind::InvalidOption,
            "self-join with one threshold",
        );
    }
    assert_error(
        engine.self_join(&points, Euclidean.within(1.0)).dbscan(0).wait(),
        ErrorKind::InvalidOption,
        "1 or more",
    );
    check(
        &SETUPS[0],
        SETUPS[0].engine.self_join(&Points::cloud(1, 0, 2).vectors(), Euclidean.within(1.0)),
        &[],
        &[1, 3],
    );

    let mut copies = vec![1.0; 1000];
    copies[700] = 0.0;
    let zero =
        engine.self_join(&Vectors::new(&copies, 1).unwrap(), Cosine.within(0.1)).groups().wait();
    assert_eq!(
        assert_error(zero, ErrorKind::InvalidInput, "row 700 holds only zeros").row(),
        Some(700)
    );
}
