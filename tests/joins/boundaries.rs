//! Sizes around everything that the engines cut work by.

use simjoin::{Algorithm, Filter, Tuning};

use crate::oracle::{Metric, Points};
use crate::setups::{SETUPS, TINY_BUDGET, table_setups};
use crate::table::{Case, check_join, check_self};

/// A radius that is some pair's very distance, and takes in about `per_point` neighbours.
fn radius_for(points: &Points, per_point: usize) -> f64 {
    Metric::Euclidean.threshold_for(points, per_point)
}

#[test]
fn around_a_vector_a_panel_and_a_workgroup() {
    for len in [2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 257] {
        let points = Points::cloud(len as u64, len, 2).into_f32();
        assert!(!check_self(&points, radius_for(&points, 10)).is_empty());
    }
}

#[test]
fn around_a_scan_span_and_a_sort_tile() {
    for len in [511, 512, 513, 1023, 1024, 1025] {
        let points = Points::cloud(len as u64, len, 3);
        assert!(!check_self(&points, radius_for(&points, 5)).is_empty());
    }
}

/// Every candidate matches, so a row is as long as the right side.
#[test]
fn around_the_longest_sorted_run_and_a_window_of_candidates() {
    let queries = Points::cloud(1, 3, 2);
    for len in [63, 64, 65, 511, 512, 513, 2047, 2048, 2049, 4095, 4096, 4097, 8193] {
        assert_eq!(check_join(&queries, &Points::cloud(len as u64, len, 2), 1.5).len(), 3 * len);
    }
}

#[test]
fn around_a_quad_and_a_staged_stretch_of_axes() {
    for dimensions in [1, 2, 3, 4, 5, 7, 8, 11, 12, 15, 16, 17, 31, 32, 33, 100] {
        let points = Points::cloud(dimensions as u64, 200, dimensions).into_f32();
        assert!(!check_self(&points, radius_for(&points, 5)).is_empty());
    }
}

#[test]
fn thousands_of_dimensions() {
    for dimensions in [1000, 4097] {
        let points = Points::cloud(dimensions as u64, 24, dimensions);
        assert!(!check_self(&points, radius_for(&points, 5)).is_empty());
    }
}

#[test]
fn every_number_of_indexed_axes() {
    let (left, right) = (Points::cloud(1, 700, 7), Points::cloud(2, 500, 7));
    for case in [Case::new(&left, None, 0.3), Case::new(&left, Some(&right), 0.3)] {
        assert!(!case.pairs.is_empty());
        for setup in &SETUPS[..3] {
            let candidates = (1..=6).map(|axes| {
                let join = case.join(&setup.engine).algorithm(Algorithm::Grid).tuning(
                    Tuning::new().grid_axes(axes).sort_cells(axes == 6).filter(Filter::PerQuery),
                );
                case.check(setup, join).candidates()
            });
            assert!(
                candidates.collect::<Vec<_>>().is_sorted_by(|fewer_axes, more| fewer_axes > more)
            );
        }
    }
}

#[test]
fn around_the_size_at_which_an_input_becomes_several_blocks() {
    let points = |len| Points::cloud(6, len, 150);
    for algorithm in [Algorithm::NestedLoop, Algorithm::Grid] {
        let (setup, tuning) = (&SETUPS[2], Tuning::new().grid_axes(2));
        let join =
            |case: &Case| case.join(&setup.engine).algorithm(algorithm).tuning(tuning.clone());
        let is_one_block = |&len: &usize| {
            let vectors = points(len).vectors();
            let join = setup.engine.self_join(&vectors, simjoin::Euclidean.within(4.5));
            join.algorithm(algorithm)
                .tuning(tuning.clone())
                .count()
                .wait()
                .unwrap()
                .stats()
                .block_pairs()
                == 1
        };
        let first_split = 2 + (2..1500).collect::<Vec<_>>().partition_point(is_one_block);
        // One block needs room for one copy; several need it for two, so there may be three.
        for (len, block_pairs) in [(first_split - 1, 1..=1), (first_split, 3..=6)] {
            let points = points(len);
            let case = Case::new(&points, None, 4.5);
            assert!(!case.pairs.is_empty());
            assert!(block_pairs.contains(&case.check(setup, join(&case)).block_pairs()));
        }
    }
}

#[test]
fn many_blocks_of_which_the_far_ones_are_skipped() {
    // A long thin slab, in a dimension that makes its records large.
    let slab = |seed, len| {
        let mut axes = (0..250).cycle();
        Points::cloud(seed, len, 250)
            .map(|value| if axes.next() == Some(7) { value * 50.0 } else { value / 50.0 })
    };
    let (left, right) = (slab(7, 900), slab(8, 600));
    for case in [Case::new(&left, None, 0.8), Case::new(&left, Some(&right), 0.8)] {
        assert!(case.pairs.len() > 10_000);
        for (setup, stats) in case.check_everywhere() {
            let is_tiny = setup.budget == Some(TINY_BUDGET);
            assert_eq!(
                (stats.block_pairs() > 1, stats.skipped_block_pairs() > 0),
                (is_tiny, is_tiny),
                "{}",
                setup.name
            );
        }
    }
}

#[test]
fn a_dense_spot_that_the_sample_misses_overflows_and_is_rerun() {
    let spot = Points::cloud(9, 400, 2).map(|value| 0.9 + value / 1e4);
    let points = Points::cloud(10, 2000, 2).and(spot);
    for (setup, stats) in Case::new(&points, None, 0.004).check_everywhere() {
        assert!(stats.retries() > 0 || setup.budget != Some(TINY_BUDGET), "{}", setup.name);
    }
}

/// One tile of queries, whose twins lie a panel apart. A tile filter's queue holds 127 of them.
#[test]
fn around_a_queue_of_survivors() {
    const DIMENSIONS: usize = 20;
    let left = Points::cloud(11, 128, DIMENSIONS);
    for twins in [126, 127, 128, 200] {
        let mut right = Points::cloud(12, 32 * twins, DIMENSIONS);
        for twin in 0..twins {
            let start = (32 * twin + twin % 32) * DIMENSIONS;
            right.values[start..][..DIMENSIONS].copy_from_slice(left.row(twin % 128));
        }
        let case = Case::new(&left, Some(&right), 0.01);
        assert_eq!(case.pairs.len(), twins);
        for setup in table_setups() {
            let matrices = setup.has_matrices().then_some(Filter::Matrices);
            for filter in [Filter::Products, Filter::Bytes].into_iter().chain(matrices) {
                let join = case.join(&setup.engine).algorithm(Algorithm::NestedLoop);
                case.check_pairs(setup, join.tuning(Tuning::new().filter(filter)));
            }
        }
    }
}
