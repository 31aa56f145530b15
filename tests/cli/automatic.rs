//! The automatic choice of an engine, on a GPU that claims to be fast and is far slower than the CPU.

use std::process::Command;

use crate::{Desk, Ran};

/// Enough for one thread to need a GPU, going by the planner's prices for the fastest kind of CPU.
const POINTS: usize = 44_000;

/// Rows 2i and 2i + 1 are 1 apart. Any other two are about 32 apart, and none comes within 12.
fn twins() -> String {
    let row = |id: usize| {
        let mut random = fastrand::Rng::with_seed(id as u64 / 2);
        let axes = (0..63).map(|_| random.u8(..10).to_string());
        axes.chain([(id % 2).to_string()]).collect::<Vec<_>>().join(",") + "\n"
    };
    (0..POINTS).map(row).collect()
}

/// The result, and the statistics.
fn run_on(kind: &str, arguments: &str) -> (String, serde_json::Value) {
    let desk = Desk::new();
    desk.put("twins.csv", twins());
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/mock-gpu"));
    command.args([kind, env!("CARGO_BIN_EXE_simjoin")]);
    command.args(arguments.split(' ')).arg("--stats").current_dir(desk.path(""));
    let ran = Ran::of(command.env_remove("SIMJOIN_DEVICE").env("RAYON_NUM_THREADS", "1"));
    assert_eq!(ran.status, 0, "{ran:?}");
    (ran.out, serde_json::from_str(ran.err.lines().last().unwrap()).unwrap())
}

fn as_csv(pairs: impl Iterator<Item = (usize, usize)>) -> String {
    pairs.fold("left,right\n".into(), |text, (left, right)| text + &format!("{left},{right}\n"))
}

fn each_twin_once() -> String {
    as_csv((0..POINTS).step_by(2).map(|id| (id, id + 1)))
}

const RADIUS: &str =
    "radius twins.csv --radius 12 --algorithm nested-loop --tuning short-circuit=no,rotate-axes=no";

#[test]
fn an_integrated_or_small_discrete_gpu_is_timed_first_and_passed_over() {
    for kind in ["integrated", "discrete"] {
        let (out, stats) = run_on(kind, RADIUS);
        assert!(out == each_twin_once(), "{kind}");
        assert!(stats["plan"].as_str().unwrap().contains("on cpu: it beats llvmpipe"), "{stats}");
    }
}

#[test]
fn a_large_discrete_gpu_is_trusted_and_then_left() {
    let each_to_its_twin = as_csv((0..POINTS).map(|id| (id, id ^ 1)));
    for (arguments, expected) in
        [(RADIUS, each_twin_once()), ("knn twins.csv -k 1", each_to_its_twin)]
    {
        let (out, stats) = run_on("large", arguments);
        assert!(out == expected, "{arguments}");
        assert!(stats["gpu_batches"].as_u64() > Some(0), "{stats}");
        assert_eq!(stats["fallback"], "the GPU proved slower than the CPU", "{stats}");
    }
}
