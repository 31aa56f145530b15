//! Only a GPU chooses mirrored rounds for strings and sets, and the CPU can still finish them.

use std::sync::atomic::Ordering::Relaxed;

use crate::gpu::faults::Fault;
use crate::{Algorithm, AnyItems, Device, Engine, Jaccard, Levenshtein, Sets, Strings};

#[test]
fn the_cpu_finishes_mirrored_rounds() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tokens = |_| (0..random.usize(2..12)).map(|_| random.u32(..9)).collect();
    let sets: Vec<Vec<u32>> = (0..300).map(&mut tokens).collect();
    let texts: Vec<String> =
        sets.iter().map(|set| set.iter().map(u32::to_string).collect()).collect();
    let cases: [(AnyItems, _); 2] = [
        (Strings::shared(texts).unwrap().into(), Levenshtein.most_similar(2).into_any()),
        (Sets::new(&sets).unwrap().into(), Jaccard.at_least(0.01).nearest(2).into_any()),
    ];
    let [cpu, engine] =
        [Device::Cpu, Device::Auto].map(|it| Engine::builder().device(it).build().unwrap());
    let gpu = engine.0.gpu().unwrap();
    for (items, predicate) in cases {
        let run = |engine: &Engine| {
            super::believe_the_cpu_slow(engine);
            let join = engine.self_join(&items, predicate.clone()).algorithm(Algorithm::Signatures);
            let pairs = join.pairs().wait().unwrap();
            (pairs.iter().collect::<Vec<_>>(), pairs.stats().clone())
        };
        let (directed, stats) = run(&cpu);
        assert!(stats.block_pairs() <= 4);
        gpu.faults.submissions.store(0, Relaxed);
        assert!(run(&engine).0 == directed);

        gpu.faults.arm(Fault::AllDropped, gpu.faults.submissions.load(Relaxed) / 3);
        let (shared, stats) = run(&engine);
        assert!(gpu.faults.has_struck() && stats.fallback().is_some());
        assert!(shared == directed && stats.block_pairs() > 10 && stats.gpu_batches() > 0);
    }
}
