//! Inputs that are many times the device's budget.

use std::sync::LazyLock;

use simjoin::{Algorithm, Engine, Euclidean, Filter, Tuning};

use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, Setup};
use crate::table::Case;

/// Its blocks are large enough to be cut by a sample.
static MODEST: LazyLock<Setup> = LazyLock::new(|| Setup::new("4 MiB", Engine::builder(), 4 << 20));

#[test]
fn a_lattice_meets_its_neighbours_only_in_their_overlap() {
    const SIDE: u32 = 60;
    let mut cells: Vec<u32> = (0..SIDE.pow(3)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut cells);
    let place = |cell: u32| [cell % SIDE, cell / SIDE % SIDE, cell / SIDE / SIDE];
    let points = Points::new(cells.iter().flat_map(|&cell| place(cell).map(f64::from)), 3);
    let join = MODEST
        .engine
        .self_join(&points.vectors(), Euclidean.within(1.0))
        .algorithm(Algorithm::Grid);
    let pairs =
        join.tuning(Tuning::new().grid_axes(3).filter(Filter::PerQuery)).pairs().wait().unwrap();

    assert_eq!(pairs.len() as u32, 3 * SIDE * SIDE * (SIDE - 1));
    assert!(pairs.iter().is_sorted_by(|a, b| a < b));
    assert!(pairs.iter().all(|(a, b)| a < b
        && Metric::Euclidean.between(points.row(a as usize), points.row(b as usize)) == 1.0));
    // Each block meets itself, and the fringes of all the others at once; in each of two passes.
    let stats = pairs.stats();
    assert!(
        (20..=4 * 14).contains(&stats.block_pairs()) && stats.peak_device_bytes() <= 4 << 20,
        "{stats:?}"
    );
}

#[test]
fn copies_and_clusters_fill_blocks_unevenly() {
    let crowd = Points::cloud(2, 60_000, 3).map(|value| 0.5 + 1e-9 * value);
    let points = Points::cloud(3, 60_000, 3).and(crowd).and(Points::new(vec![0.25; 90_000], 3));
    let queries = Points::cloud(4, 60, 3).and(Points::new([0.25, 0.25, 0.26, 0.5, 0.5, 0.5], 3));
    let case = Case::new(&queries, Some(&points), 0.03);
    assert!(
        case.check_pairs(&MODEST, case.join(&MODEST.engine).algorithm(Algorithm::Grid))
            .block_pairs()
            > 4
    );
}

#[test]
fn the_nearest_leave_their_block_only_from_its_edge() {
    let points = Points::cloud(5, 40_000, 3);
    let nearest = |setup: &Setup| {
        let join = setup
            .engine
            .self_join(&points.vectors(), Euclidean.nearest(4))
            .algorithm(Algorithm::Tree);
        join.distances().neighbors().wait().unwrap()
    };
    let (whole, in_blocks) = (nearest(&SETUPS[0]), nearest(&SETUPS[2]));
    assert!(
        in_blocks.stats().block_pairs() > 6
            && in_blocks.stats().candidates() < 2 * whole.stats().candidates()
    );
    assert!(in_blocks.into_parts() == whole.into_parts());

    let queries = Points::cloud(6, 100, 3).map(|value| 3.0 * value - 1.0);
    for metric in [Metric::Euclidean, Metric::CosineSimilarity] {
        let few = Points::new(points.values[..45_000].to_vec(), 3);
        let case = Case::nearest(metric, &queries, Some(&few), 4, metric.no_threshold());
        case.check_pairs(&SETUPS[2], case.join(&SETUPS[2].engine).algorithm(Algorithm::Tree));
    }
}
