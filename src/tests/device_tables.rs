//! A device builds large tables of segments itself, and the host can still take its work over.

use std::sync::atomic::Ordering::Relaxed;

use crate::candidates::segments::device_build;
use crate::gpu::faults::Fault;
use crate::{Algorithm, Bits, Device, Engine, Hamming, Tuning};

#[test]
fn the_cpu_finishes_a_join_whose_tables_only_the_device_had() {
    const PAIRS: u32 = 23_000;
    // Each number is there four times, so that hashes of two pairs differ in at least three bits.
    let hash = |row: u32| (u64::from(row / 2) * 0x0001_0001_0001_0001) ^ u64::from(row % 2);
    let hashes = Bits::shared((0..2 * PAIRS).map(hash).collect::<Vec<_>>(), 1).unwrap();
    let engine = Engine::builder().device(Device::Auto).build().unwrap();
    let gpu = engine.0.gpu().unwrap();
    let run = || {
        super::believe_the_cpu_slow(&engine);
        let join = engine.self_join(&hashes, Hamming.within(2)).algorithm(Algorithm::Segments);
        let pairs = join.tuning(Tuning::new().segments_per_key(2)).unordered().pairs().wait();
        let pairs = pairs.unwrap();
        let mut found: Vec<_> = pairs.iter().collect();
        found.sort_unstable();
        assert!(found.into_iter().eq((0..PAIRS).map(|pair| (2 * pair, 2 * pair + 1))));
        pairs.stats().clone()
    };

    gpu.faults.submissions.store(0, Relaxed);
    let whole = run();
    let [_, filling] = device_build::variants();
    assert!(gpu.has_compiled(&filling) && whole.fallback().is_none() && whole.gpu_batches() > 1);

    // The last submission delivers the last batch. A run that the pacer cuts into fewer batches ends too soon.
    let struck_at = |occasion| {
        gpu.faults.arm(Fault::AllDropped, occasion);
        Some(run()).filter(|_| gpu.faults.has_struck())
    };
    let shared = (0..gpu.faults.submissions.load(Relaxed) - 1).rev().find_map(struck_at).unwrap();
    assert!(shared.fallback().is_some());
    assert!(shared.batches() > shared.gpu_batches());
}
