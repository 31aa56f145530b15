//! The other devices of an engine finish the work of one that fails.

use super::faults::{K, Output, expected, run};
use crate::gpu::faults::Fault;
use crate::{Algorithm, Device, Engine, ErrorKind};

fn open() -> Engine {
    Engine::builder()
        .device(Device::Several(vec![Device::Gpu; 2]))
        .device_budget(1 << 20)
        .build()
        .unwrap()
}

#[test]
fn a_device_fails_at_any_stage() {
    let engine = open();
    let outputs = [
        Output::Stream,
        Output::Nearest(Algorithm::Tree),
        Output::Hashes(Algorithm::Lc, None),
        Output::Hashes(Algorithm::Segments, Some(K)),
    ];
    for (output, gpu) in outputs.into_iter().zip(engine.0.gpus().unwrap().iter().cycle()) {
        let (expected, mut taken_over) = (expected(output), 0);
        for occasion in (0..).step_by(3) {
            let mut found = Vec::new();
            engine.trim();
            gpu.faults.arm(Fault::Allocation, occasion);
            let stats = run(output, &engine, &mut found).unwrap();
            assert!(found == expected && stats.fallback().is_none(), "{output:?}, {occasion}");
            if !gpu.faults.has_struck() {
                break;
            }
            taken_over += usize::from(stats.device_loads()[gpu.number].failure().is_some());
        }
        assert!(taken_over >= 2, "{output:?}: {taken_over}");
    }
}

#[test]
fn a_lost_device_stays_out_and_the_last_one_is_an_error() {
    let (engine, mut found) = (open(), Vec::new());
    let (gpus, output) = (engine.0.gpus().unwrap(), Output::Nearest(Algorithm::Tree));
    gpus[0].faults.arm(Fault::Loss, 12);
    for batches in [1..u64::MAX, 0..1] {
        let stats = run(output, &engine, &mut found).unwrap();
        let lost = &stats.device_loads()[0];
        assert!(std::mem::take(&mut found) == expected(output));
        assert!(lost.failure().is_some() && batches.contains(&lost.batches()), "{lost:?}");
    }
    gpus[1].device.destroy();
    assert_eq!(run(output, &engine, &mut found).unwrap_err().kind(), ErrorKind::DeviceFault);
}
