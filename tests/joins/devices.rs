//! One engine on several devices. `SIMJOIN_TEST_DEVICES` names them; else one adapter is opened twice.

use std::sync::LazyLock;

use simjoin::{
    Algorithm, Bits, Device, Engine, ErrorKind, Euclidean, Filter, Hamming, Join, Overlap, Sets,
    Stats, Tuning,
};

use crate::bad_input::assert_error;
use crate::expected::Expected;
use crate::oracle::{Metric, Points};
use crate::setups::{Setup, TINY_BUDGET};
use crate::table::Case;

/// With room for all the data on each, and without.
static CREWS: LazyLock<[Setup; 2]> = LazyLock::new(|| {
    let devices = std::env::var("SIMJOIN_TEST_DEVICES").unwrap_or("gpu+gpu".into());
    [("several", 256 << 20), ("several, tiny budget", TINY_BUDGET)]
        .map(|(name, budget)| Setup::on(devices.parse().unwrap(), name, Engine::builder(), budget))
});

#[track_caller]
fn assert_all_worked(stats: &Stats) {
    let loads = stats.device_loads();
    assert!(
        loads.len() > 1 && loads.iter().all(|load| load.batches() > 0 && load.seconds() > 0.0),
        "{loads:?}"
    );
    assert_eq!(loads.iter().map(|load| load.batches()).sum::<u64>(), stats.gpu_batches());
    assert!(loads.iter().all(|load| load.failure().is_none()));
    assert!((1.0 / loads.len() as f64..=1.0).contains(&stats.load_balance()));
}

fn walking(join: Join) -> Join {
    join.algorithm(Algorithm::Grid).tuning(Tuning::new().grid_axes(2).filter(Filter::PerQuery))
}

#[test]
fn vectors_replicated_and_in_blocks() {
    let points = Points::cloud(1, 12_000, 3);
    let case = Case::new(&points, None, 0.04);
    let stats = case.check(&CREWS[0], walking(case.join(&CREWS[0].engine)));
    assert_eq!(stats.block_pairs(), 1);
    assert_all_worked(&stats);
    let stats = case.check_pairs(&CREWS[1], walking(case.join(&CREWS[1].engine)));
    assert!(stats.block_pairs() > 2);
    assert_all_worked(&stats);
}

#[test]
fn blocks_that_all_meet_each_other_and_the_nearest() {
    let (queries, points) = (Points::cloud(2, 200, 24), Points::cloud(3, 4000, 24));
    let case = Case::new(&queries, Some(&points), 1.2);
    let tiles = Tuning::new().filter(Filter::Differences);
    assert_all_worked(&case.check_pairs(&CREWS[1], case.join(&CREWS[1].engine).tuning(tiles)));

    let (queries, points) = (Points::cloud(4, 600, 3), Points::cloud(5, 12_000, 3));
    let case = Case::nearest(Metric::Euclidean, &queries, Some(&points), 4, 0.1);
    for crew in &*CREWS {
        assert_all_worked(
            &case.check_pairs(crew, case.join(&crew.engine).algorithm(Algorithm::Tree)),
        );
    }
}

fn hashes_within(hashes: &[u16], bits: u32) -> Expected {
    let distance = |a: u32, b: u32| (hashes[a as usize] ^ hashes[b as usize]).count_ones();
    let row = |a| {
        (0..hashes.len() as u32)
            .filter(move |&b| a != b && distance(a, b) <= bits)
            .map(move |b| (a, b, f64::from(distance(a, b)).to_bits()))
    };
    Expected::within(
        "hashes".into(),
        hashes.len(),
        true,
        (0..hashes.len() as u32).flat_map(row).collect(),
    )
}

#[test]
fn both_strategies_of_the_list_of_clusters() {
    let mut random = fastrand::Rng::with_seed(6);
    let hashes: Vec<u16> = (0..500).map(|_| random.u16(..)).collect();
    let (bits, expected, crew) =
        (Bits::new(&hashes, 1).unwrap(), hashes_within(&hashes, 2), &CREWS[0]);
    let (queries, points) = (Points::cloud(7, 100, 3), Points::cloud(8, 900, 3));
    let case = Case::new(&queries, Some(&points), 0.08);
    let candidates = [false, true].map(|routes| {
        let tuning = Tuning::new().lc_bucket_size(5).lc_route_queries(routes);
        let join = crew
            .engine
            .self_join(&bits, Hamming.within(2))
            .algorithm(Algorithm::Lc)
            .tuning(tuning.clone());
        let rows = join.clone().distances().neighbors().wait().unwrap();
        expected.assert_rows(&[rows], true, "rows of dealt clusters");
        assert_all_worked(&expected.check_pairs(crew, join));
        let stats =
            case.check_pairs(crew, case.join(&crew.engine).algorithm(Algorithm::Lc).tuning(tuning));
        assert_all_worked(&stats);
        assert_eq!(stats.block_pairs() as usize, stats.device_loads().len());
        stats.candidates()
    });
    assert!(candidates[0] == 100 * 900 && candidates[1] < candidates[0], "{candidates:?}");
}

#[test]
fn strings_and_sets() {
    let mut random = fastrand::Rng::with_seed(9);
    let hashes: Vec<u16> = (0..9000).map(|_| random.u16(..)).collect();
    let (expected, crew) = (hashes_within(&hashes, 1), &CREWS[0]);
    let join = crew.engine.self_join(&Bits::new(&hashes, 1).unwrap(), Hamming.within(1));
    assert_all_worked(&expected.check_pairs(crew, join.algorithm(Algorithm::Signatures)));

    let tokens = |&hash: &u16| (0..16).map(|bit| 2 * bit + u32::from(hash >> bit & 1)).collect();
    let sets = Sets::new(&hashes.iter().map(tokens).collect::<Vec<Vec<u32>>>()).unwrap();
    let pairs = crew
        .engine
        .self_join(&sets, Overlap.at_least(15))
        .algorithm(Algorithm::PpJoin)
        .pairs()
        .wait()
        .unwrap();
    assert!(pairs.iter().eq(expected.pairs.iter().map(|&(a, b, _)| (a, b))));
    assert_all_worked(pairs.stats());
}

#[test]
fn naming_devices() {
    let build = |text: &str| Engine::builder().device(text.parse().unwrap()).build();
    let several = Device::Several(vec![Device::Numbered(1), Device::All]);
    assert_eq!("GPU:1+all".parse::<Device>().unwrap(), several);
    assert_error("gpu:x".parse::<Device>(), ErrorKind::InvalidOption, "a number");
    assert_error("gpu+".parse::<Device>(), ErrorKind::InvalidOption, "beside a +");
    let join =
        build("all").unwrap().self_join(&Points::cloud(1, 9, 1).vectors(), Euclidean.within(1.0));
    assert!(join.plan().unwrap().device().starts_with(simjoin::adapters()[0].name()));
    assert_error(build("gpu+gpu:99"), ErrorKind::NoDevice, "no gpu:99");
    assert_error(build("gpu+cpu"), ErrorKind::InvalidOption, "only GPUs");
    assert_error(
        Engine::builder().device(Device::Several(Vec::new())).build(),
        ErrorKind::InvalidOption,
        "one device or more",
    );
}
