//! Each optimisation can be switched, saves the work that it should, and leaves the result alone.

use simjoin::{Algorithm, ErrorKind, Filter, Manhattan, Stats, Tuning};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::setups::SETUPS;
use crate::table::Case;

/// Checks the join with a switch off and then on, on both engines.
fn assert_saves(
    case: &Case,
    algorithm: Algorithm,
    tuning: impl Fn(bool) -> Tuning,
    work: fn(&Stats) -> u64,
    share: f64,
) {
    assert!(!case.pairs.is_empty());
    for setup in &SETUPS[..2] {
        let [off, on] = [false, true].map(|on| {
            work(&case.check_pairs(
                setup,
                case.join(&setup.engine).algorithm(algorithm).tuning(tuning(on)),
            ))
        });
        assert!((on as f64) < share * off as f64, "{}: {on} against {off}", setup.name);
    }
}

/// Eight axes of noise, and then `wide` that tell points apart.
fn late_axes(len: usize, wide: usize) -> Points {
    let mut scales = [0.01; 8].into_iter().chain(vec![1.0; wide]).cycle();
    Points::cloud(1, len, 8 + wide).map(|value| value * scales.next().unwrap())
}

fn walking() -> Tuning {
    Tuning::new().filter(Filter::PerQuery)
}

#[test]
fn reordering_indexes_the_axes_that_prune() {
    let tuning = |on| walking().grid_axes(2).reorder_axes(on);
    assert_saves(
        &Case::new(&late_axes(2000, 2), None, 0.05),
        Algorithm::Grid,
        tuning,
        Stats::candidates,
        0.1,
    );
}

#[test]
fn sorted_cells_prune_along_an_axis_that_is_not_indexed_or_along_the_last() {
    let points = Points::cloud(2, 3000, 3);
    for (axes, share) in [(2, 0.2), (3, 0.85)] {
        let tuning = |on| walking().grid_axes(axes).sort_cells(on);
        assert_saves(
            &Case::new(&points, None, 0.05),
            Algorithm::Grid,
            tuning,
            Stats::candidates,
            share,
        );
    }
}

#[test]
fn short_circuiting_changes_no_result() {
    for dimensions in [7, 40] {
        let points = Points::cloud(3, 600, dimensions);
        let case = Case::new(&points, None, Metric::Euclidean.threshold_for(&points, 3));
        for (setup, on) in SETUPS[..2].iter().flat_map(|setup| [(setup, false), (setup, true)]) {
            case.check_pairs(setup, case.join(&setup.engine).tuning(walking().short_circuit(on)));
        }
    }
    let (engine, points) = (&SETUPS[0].engine, Points::cloud(4, 5000, 300));
    // A sketch in bytes is padded to a multiple of 16 axes.
    for (filter, all_axes) in [(Filter::Products, "on 300 axes"), (Filter::Bytes, "on 304 axes")] {
        let plan = |on| {
            let join = engine.self_join(&points.vectors(), simjoin::Euclidean.within(1.0));
            join.algorithm(Algorithm::NestedLoop)
                .tuning(Tuning::new().filter(filter).short_circuit(on))
                .plan()
                .unwrap()
                .to_string()
        };
        assert!(plan(false).contains(all_axes) && !plan(true).contains(all_axes));
    }
}

#[test]
fn more_levels_of_a_directory_prune_more_tiles() {
    let points = Points::cloud(5, 9000, 2);
    let tuning = |on| Tuning::new().directory_levels(if on { 2 } else { 1 }).directory_fanout(8);
    let case = Case::new(&points, None, 0.1);
    assert_saves(&case, Algorithm::Directory, tuning, Stats::candidates, 0.7);
    let fewer = Points::cloud(5, 3000, 2);
    let case = Case::new(&fewer, None, 0.1);
    for setup in &SETUPS[1..3] {
        case.check(setup, case.join(&setup.engine).algorithm(Algorithm::Directory));
    }
}

/// A line that runs diagonally through 60 dimensions.
fn diagonal(len: usize) -> Points {
    let (along, mut axes) = (Points::cloud(6, len, 1), 0..);
    Points::cloud(7, len, 60).map(|noise| {
        let at = axes.next().unwrap();
        noise / 20.0 + along.values[at / 60] * if at % 3 == 0 { -1.0 } else { 1.0 }
    })
}

#[test]
fn a_rotation_prunes_correlated_axes_and_the_planner_sees_that() {
    let tuning = |on| Tuning::new().filter(Filter::Products).directory_levels(1).rotate_axes(on);
    assert_saves(
        &Case::new(&diagonal(3000), None, 0.15),
        Algorithm::Directory,
        tuning,
        Stats::candidates,
        0.6,
    );
    let plan = |points: Points, radius| {
        let join = SETUPS[0].engine.self_join(&points.vectors(), simjoin::Euclidean.within(radius));
        join.algorithm(Algorithm::Directory).plan().unwrap().to_string()
    };
    assert!(plan(diagonal(40_000), 0.13).contains("principal"));
}

#[test]
fn an_index_of_tiles_answers_smaller_radii_and_other_queries() {
    let (items, queries) = (diagonal(1500), diagonal(70).map(|value| value + 0.001));
    for setup in &SETUPS[..2] {
        let index =
            setup.engine.index(&items.vectors(), simjoin::Euclidean.within(0.2)).wait().unwrap();
        for radius in [0.2, 0.14, 0.3] {
            let (case, index) = (
                Case::new(&queries, Some(&items), radius),
                index.with_predicate(simjoin::Euclidean.within(radius)),
            );
            assert!(!case.pairs.is_empty());
            case.check_pairs(setup, index.join(&queries.vectors()));
        }
    }
}

/// Sorted outputs of such a join come from one pass.
#[test]
fn a_join_that_is_bound_by_its_search_compares_each_pair_once() {
    let points = Points::cloud(8, 700, 50);
    let case = Case::new(&points, None, 2.1);
    assert!(!case.pairs.is_empty());
    for setup in &SETUPS[..3] {
        let join = case.join(&setup.engine).algorithm(Algorithm::NestedLoop).distances();
        let (pairs, rows) =
            ([join.clone().pairs().wait().unwrap()], [join.neighbors().wait().unwrap()]);
        case.assert_pairs(&pairs, true, setup.name);
        case.assert_rows(&rows, true, setup.name);
        assert_eq!(
            [pairs[0].stats().candidates(), rows[0].stats().candidates()],
            [700 * 699 / 2; 2]
        );
    }
}

#[test]
fn a_tuning_that_cannot_run_says_so() {
    let points = Points::cloud(9, 10, 3).vectors();
    let join = SETUPS[0].engine.self_join(&points, Manhattan.within(0.1));
    for (algorithm, tuning, words) in [
        (Algorithm::Directory, walking(), "as it is tuned"),
        (Algorithm::Auto, Tuning::new().filter(Filter::Products), "as it is tuned"),
        (Algorithm::Auto, Tuning::new().rotate_axes(true), "as it is tuned"),
        (Algorithm::Auto, Tuning::new().directory_levels(9), "1 to 8 levels"),
        (Algorithm::Auto, Tuning::new().directory_fanout(1), "parts, not 1"),
    ] {
        assert_error(
            join.clone().algorithm(algorithm).tuning(tuning).plan(),
            ErrorKind::InvalidOption,
            words,
        );
    }
    let join = SETUPS[3].engine.self_join(&points, simjoin::Euclidean.within(0.1));
    assert_error(
        join.tuning(Tuning::new().filter(Filter::Matrices)).plan(),
        ErrorKind::InvalidOption,
        "no matrix units",
    );
}

#[test]
fn the_methods_for_metrics_strings_and_sets_set_what_their_text_does() {
    let tuning = Tuning::new()
        .lc_bucket_size(5)
        .lc_random_centers(true)
        .lc_early_stop(false)
        .sss_alpha(0.5)
        .sss_max_pivots(7)
        .segments_per_key(2)
        .signature_bits(128)
        .verify_kernel(simjoin::VerifyKernel::Path)
        .verify_threads_per_query(16)
        .verify_max_candidates(2048)
        .verify_groups_on_cpu(true);
    let text = "lc-bucket-size=5,lc-random-centers=yes,lc-early-stop=no,sss-alpha=0.5,\
        sss-max-pivots=7,segments-per-key=2,signature-bits=128,verify-kernel=path,verify-threads-per-query=16,\
        verify-max-candidates=2048,verify-groups-on-cpu=yes";
    assert_eq!((tuning.to_string(), text.parse().unwrap()), (text.to_owned(), tuning));
}
