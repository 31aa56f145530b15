//! The paper's filters, kernels and chunks.

use simjoin::Algorithm::{AllPairs, GroupJoin, PpJoin};

use super::oracle::Wanted::Jaccard;
use super::oracle::baskets;
use super::table::Case;
use crate::setups::SETUPS;

#[test]
fn the_positional_filter_saves_verifications() {
    let case = Case::new(&baskets(1, 600, &[12, 20, 25], 300), None, Jaccard(3, 5), None);
    for setup in &SETUPS[..2] {
        let [all, by_position] = [AllPairs, PpJoin].map(|algorithm| {
            case.expected
                .check_pairs(setup, case.join(&setup.engine, (algorithm, "")))
                .distance_evaluations()
                .unwrap()
        });
        assert!(3 * by_position < 2 * all && all < 600 * 599 / 4, "{by_position} {all}");
    }
}

#[test]
fn teams_of_every_size_and_small_chunks() {
    let (setup, case) =
        (&SETUPS[1], Case::new(&baskets(2, 150, &[2, 17, 70], 90), None, Jaccard(1, 3), None));
    for kernel in ["per-candidate", "path"] {
        for team in [4, 128] {
            let tuning = format!(
                "verify-kernel={kernel},verify-threads-per-query={team},verify-max-candidates=1024"
            );
            let stats =
                case.expected.check_pairs(setup, case.join(&setup.engine, (AllPairs, &tuning)));
            assert!(
                stats.gpu_batches() >= stats.distance_evaluations().unwrap().div_ceil(1024).max(3)
            );
        }
    }
}

#[test]
fn groups_expand_on_either_side() {
    // Each prefix of two rare tokens is that of twenty sets, which differ in their common ones.
    let set =
        |row: u32| vec![100 + row % 12, 200 + row % 12, row / 12 % 2, 2 + row / 24 % 2, 4, 5, 6];
    let all: Vec<_> = (0..240).map(set).collect();
    let case = Case::new(&all, None, Jaccard(3, 4), None);
    let setup = &SETUPS[1];
    let [plain, on_gpu, on_cpu] = [
        (PpJoin, ""),
        (GroupJoin, ""),
        (GroupJoin, "verify-groups-on-cpu=yes,verify-kernel=path,verify-threads-per-query=8"),
    ]
    .map(|way| case.expected.check_pairs(setup, case.join(&setup.engine, way)));
    assert!(
        case.expected.pairs.len() > 1000
            && on_gpu.distance_evaluations() == plain.distance_evaluations()
    );
    assert!(on_cpu.distance_evaluations() < on_gpu.distance_evaluations());
}

/// A thread would leave this pair to the host, and a team that shares it does not.
#[test]
fn the_largest_sets_get_intersect_path_unless_told_otherwise() {
    let case =
        Case::new(&[(0..60_000).collect(), (10..60_010).collect()], None, Jaccard(9, 10), None);
    let rechecks = |tuning| {
        case.expected
            .check_pairs(&SETUPS[1], case.join(&SETUPS[1].engine, (PpJoin, tuning)))
            .rechecks()
    };
    assert_eq!(
        ["", "verify-kernel=per-candidate,verify-threads-per-query=32"].map(rechecks),
        [0, 1]
    );
}
