//! What a new engine compiles and allocates, and when.

use std::sync::atomic::Ordering;

use super::faults::{Output, expected, run};
use crate::base::runtime::lock;
use crate::{Algorithm, Device, Engine, Euclidean, Vectors};

#[test]
fn a_join_compiles_what_it_uses_ahead_and_nothing_else() {
    let engine = Engine::builder().device(Device::Gpu).build().unwrap();
    let gpu = engine.0.gpu().unwrap();
    assert_eq!(gpu.compiled_count(), 0);
    for output in [
        Output::Nearest(Algorithm::Tree),
        Output::Stream,
        Output::TiledStream,
        Output::Nearest(Algorithm::NestedLoop),
        Output::Hashes(Algorithm::Segments, None),
    ] {
        let before = gpu.compiled_count();
        run(output, &engine, &mut Vec::new()).unwrap();
        let used = lock(&gpu.faults.used);
        assert!(before < used.len() && used.len() == gpu.compiled_count(), "{output:?}");
        assert!(used.values().all(|&was_expected| was_expected), "{output:?}: {used:?}");
    }
}

#[test]
fn kernels_are_kept_in_a_folder_and_a_damaged_file_is_replaced() {
    let (parent, output) = (tempfile::tempdir().unwrap(), Output::TiledStream);
    let join = |folder: &std::path::Path| {
        let engine = Engine::builder().device(Device::Gpu).kernel_cache(folder).build().unwrap();
        let mut found = Vec::new();
        run(output, &engine, &mut found).unwrap();
        assert!(found == expected(output));
        engine.0.gpu().unwrap().adapter.backend() == "vulkan"
    };
    let folder = parent.path().join("kernels");
    let has_a_cache = join(&folder);
    assert_eq!(folder.exists(), has_a_cache);
    for file in folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let mut content = std::fs::read(&file).unwrap();
        join(&folder);
        *content.last_mut().unwrap() ^= 1;
        std::fs::write(&file, &content).unwrap();
        join(&folder);
        assert!(std::fs::read(&file).unwrap() != content);
        join(&file.join("not a folder"));
    }
}

#[test]
fn blocks_that_exceed_the_budget_reuse_each_others_buffers() {
    let engine = Engine::builder().device(Device::Gpu).device_budget(2 << 20).build().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let coordinates: Vec<f32> = (0..400_000).map(|_| random.f32()).collect();
    let join = engine.self_join(&Vectors::new(&coordinates, 2).unwrap(), Euclidean.within(1e-3));
    let block_pairs = join.pairs().wait().unwrap().stats().block_pairs();
    let created = engine.0.gpu().unwrap().faults.created_bytes.load(Ordering::Relaxed);
    assert!(block_pairs > 30 && created < 3 * (2 << 20), "{created} for {block_pairs}");
}

#[test]
fn a_small_periodic_join_makes_about_as_many_submissions_as_an_open_one() {
    let engine = Engine::builder().device(Device::Gpu).build().unwrap();
    let gpu = engine.0.gpu().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let coordinates: Vec<f32> = (0..3000).map(|_| random.f32()).collect();
    let (points, open) = (Vectors::new(&coordinates, 3).unwrap(), Euclidean.within(0.13));
    let [open, periodic] = [open.clone(), open.periodic([1.0; 3])].map(|predicate| {
        let join = engine.self_join(&points, predicate).algorithm(Algorithm::Grid);
        let stats = join.unordered().pairs().wait().unwrap().stats().clone();
        assert!(stats.gpu_batches() > 0 && stats.block_pairs() == 1);
        gpu.faults.submissions.swap(0, Ordering::Relaxed)
    });
    // The images are a second block, to upload and to sort.
    assert!(periodic <= open + 2, "{periodic} submissions for {open}");
}
