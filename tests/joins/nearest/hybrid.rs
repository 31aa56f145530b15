//! How the hybrid splits its queries.

use simjoin::{Algorithm, ErrorKind, Stats, Tuning};

use super::case;
use crate::oracle::Points;
use crate::setups::{SETUPS, engines};
use crate::table::Case;

const DENSE: u64 = 2500;
const SPARSE: u64 = 300;

fn town_and_country(dimensions: usize) -> Points {
    Points::cloud(1, DENSE as usize, dimensions)
        .and(Points::cloud(2, SPARSE as usize, dimensions).map(|it| it * 100.0))
}

fn split(case: &Case, tuning: Tuning) -> Stats {
    let join = case.join(&SETUPS[1].engine).algorithm(Algorithm::Hybrid).tuning(tuning);
    let split = case.check_pairs(&SETUPS[1], join);
    assert_eq!(split.gpu_queries() + split.cpu_queries(), DENSE + SPARSE);
    split
}

#[test]
fn dense_regions_go_to_the_gpu_and_sparse_ones_to_the_cpu() {
    for dimensions in [2, 3, 4, 9] {
        let points = town_and_country(dimensions);
        let split = split(&case(&points, None, 5), Tuning::new().grid_axes(dimensions.min(3)));
        assert!(
            split.cpu_queries() >= SPARSE - 5 && split.gpu_queries() > DENSE / 2,
            "{dimensions}: {split:?}"
        );
        assert!(split.redone_queries() < DENSE / 20, "{dimensions}: {split:?}");
    }
}

#[test]
fn each_parameter_moves_the_split_as_the_paper_says() {
    let points = town_and_country(2);
    let case = case(&points, None, 5);
    let on_gpu = |beta, gamma| {
        split(&case, Tuning::new().hybrid_beta(beta).hybrid_gamma(gamma)).gpu_queries()
    };
    assert!(on_gpu(0.0, 1.0) < on_gpu(0.0, 0.0) && on_gpu(0.0, 0.0) < on_gpu(0.5, 0.0));
    for (rho, on_cpu) in [(0.5, 1400), (1.0, 2800)] {
        assert_eq!(split(&case, Tuning::new().hybrid_rho(rho)).cpu_queries(), on_cpu);
    }
}

#[test]
fn queries_that_the_grid_fails_go_to_the_cpu() {
    // One indexed axis makes every cell look crowded, whatever the others hold.
    let points = town_and_country(3);
    let failed = split(
        &case(&points, None, 5),
        Tuning::new().grid_axes(1).reorder_axes(false).hybrid_beta(0.0),
    );
    assert!(failed.redone_queries() > 0, "{failed:?}");
}

#[test]
fn any_number_of_threads_can_share_a_query() {
    let points = town_and_country(3);
    let case = case(&points, None, 5);
    let tunings = [1, 3, 32, 128].map(|threads| Tuning::new().hybrid_threads_per_query(threads));
    let more = [
        Tuning::new().hybrid_min_threads(50_000),
        Tuning::new().sort_cells(true).grid_axes(2).short_circuit(false),
    ];
    for tuning in tunings.into_iter().chain(more) {
        assert!(split(&case, tuning).redone_queries() < DENSE / 20);
    }
}

#[test]
fn calibrated_parameters_can_be_kept_as_text() {
    let points = town_and_country(2);
    let case = case(&points, None, 5);
    let tuning = case.join(engines()[1]).calibrate_hybrid().wait().unwrap();
    assert!(
        ["beta", "gamma", "rho"].iter().all(|name| tuning.to_string().contains(name)),
        "{tuning}"
    );
    assert_eq!(tuning.to_string().parse::<Tuning>().unwrap(), tuning);
    split(&case, tuning);
    assert_eq!(
        case.join(engines()[0]).calibrate_hybrid().wait().unwrap_err().kind(),
        ErrorKind::NoDevice
    );
}
