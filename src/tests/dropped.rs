//! Each submission of each output of each family is dropped in turn. `faults` does the same to
//! joins in many blocks, and compares those with an oracle.

use crate::api::interop::neighbors_on_device;
use crate::gpu::faults::Fault;
use crate::{
    Algorithm, Bits, Device, Engine, ErrorKind, Euclidean, Filter, Hamming, Jaccard, Join,
    Levenshtein, Result, Sets, Stats, Strings, Tuning, Vectors,
};

const ITEMS: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Output {
    Count,
    Counts,
    CountAt,
    Pairs,
    Neighbors,
    Batches,
    NeighborBatches,
    Groups,
    OnDevice,
}

/// A join, and the threshold to count at.
struct Family {
    name: &'static str,
    join: fn(&Engine) -> Result<Join<'static>>,
    /// `None` for the nearest, which have no groups.
    threshold: Option<f64>,
}

fn points() -> Result<Vectors<'static>> {
    let mut random = fastrand::Rng::with_seed(1);
    Vectors::shared(
        (0..2 * ITEMS).map(|_| f32::from(random.u8(..14)) / 10.0).collect::<Vec<_>>(),
        2,
    )
}

fn words() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(2);
    (0..ITEMS).map(|_| (0..6).map(|_| random.char('a'..='d')).collect()).collect()
}

fn hashes() -> Result<Bits<'static>> {
    let mut random = fastrand::Rng::with_seed(3);
    Bits::shared((0..ITEMS).map(|_| random.u16(..)).collect::<Vec<_>>(), 1)
}

fn filtered(join: Join<'static>, filter: Filter) -> Result<Join<'static>> {
    Ok(join.tuning(Tuning::new().filter(filter)))
}

const FAMILIES: [Family; 9] = [
    Family {
        name: "a grid",
        join: |engine| {
            filtered(engine.self_join(&points()?, Euclidean.within(0.2)), Filter::PerQuery)
        },
        threshold: Some(0.2),
    },
    Family {
        name: "tiles",
        join: |engine| {
            filtered(engine.self_join(&points()?, Euclidean.within(0.2)), Filter::Products)
        },
        threshold: Some(0.2),
    },
    Family {
        name: "the nearest in a tree",
        join: |engine| {
            Ok(engine.self_join(&points()?, Euclidean.nearest(3)).algorithm(Algorithm::Tree))
        },
        threshold: None,
    },
    Family {
        name: "the nearest in tiles",
        join: |engine| {
            filtered(engine.self_join(&points()?, Euclidean.nearest(3)), Filter::Products)
        },
        threshold: None,
    },
    Family {
        name: "strings",
        join: |engine| {
            let join = engine.self_join(&Strings::shared(words())?, Levenshtein.within(2));
            Ok(join.algorithm(Algorithm::Segments))
        },
        threshold: Some(2.0),
    },
    Family {
        name: "the nearest strings",
        join: |engine| Ok(engine.self_join(&Strings::shared(words())?, Levenshtein.nearest(9))),
        threshold: None,
    },
    Family {
        name: "bits",
        join: |engine| {
            let join = engine.self_join(&hashes()?, Hamming.within(3)).algorithm(Algorithm::Sss);
            Ok(join.tuning(Tuning::new().sss_max_pivots(2)))
        },
        threshold: Some(3.0),
    },
    Family {
        name: "sets",
        join: |engine| {
            let join = engine.self_join(&Sets::qgrams(&words(), 2)?, Jaccard.at_least(0.5));
            Ok(join.algorithm(Algorithm::Prefixes))
        },
        threshold: Some(0.5),
    },
    Family {
        name: "sets that the host filters",
        join: |engine| {
            let join = engine.self_join(&Sets::qgrams(&words(), 2)?, Jaccard.at_least(0.5));
            Ok(join.algorithm(Algorithm::PpJoin))
        },
        threshold: Some(0.5),
    },
];

/// The result as numbers. On the CPU, a result on the device is what `neighbors` gives.
fn run(family: &Family, output: Output, engine: &Engine) -> Result<(Vec<u64>, Stats)> {
    let join = (family.join)(engine)?;
    let wide = |numbers: &[u32]| numbers.iter().map(|&it| it.into()).collect::<Vec<u64>>();
    let packed = |(left, right): (u32, u32)| u64::from(left) << 32 | u64::from(right);
    match output {
        Output::Count => join.count().wait().map(|it| (vec![it.get()], it.stats().clone())),
        Output::Counts => join.counts().wait().map(|it| (wide(it.as_slice()), it.stats().clone())),
        Output::CountAt => {
            let totals = join.count_at(&[family.threshold.unwrap_or(1.0)]).wait()?;
            Ok((totals.as_slice().to_vec(), totals.stats().clone()))
        }
        Output::Pairs => {
            join.pairs().wait().map(|it| (it.iter().map(packed).collect(), it.stats().clone()))
        }
        Output::Groups => join.groups().wait().map(|it| (wide(it.labels()), it.stats().clone())),
        Output::Batches => {
            let (mut batches, mut pairs) = (join.batches(), Vec::new());
            for batch in &mut batches {
                pairs.extend(batch?.iter().map(packed));
            }
            pairs.sort_unstable();
            Ok((pairs, batches.stats()))
        }
        Output::NeighborBatches => {
            let (mut batches, mut ids) = (join.neighbor_batches(), Vec::new());
            for batch in &mut batches {
                ids.extend(wide(batch?.ids()));
            }
            Ok((ids, batches.stats()))
        }
        Output::OnDevice if !engine.0.open_gpus().is_empty() => {
            let rows = neighbors_on_device(join).wait()?;
            let (offsets, ids) =
                engine.0.gpu()?.faults.suspended(|| pollster::block_on(rows.read_back()))?;
            Ok(([wide(&offsets), wide(&ids)].concat(), rows.stats().clone()))
        }
        Output::Neighbors | Output::OnDevice => {
            let rows = join.neighbors().wait()?;
            Ok(([rows.offsets().to_vec(), wide(rows.ids())].concat(), rows.stats().clone()))
        }
    }
}

fn sweep(fault: Fault) {
    use Output::*;
    let [on_cpu, engine] =
        [Device::Cpu, Device::Gpu].map(|device| Engine::builder().device(device).build().unwrap());
    let gpu = engine.0.gpu().unwrap();
    let outputs =
        [Count, Counts, CountAt, Pairs, Neighbors, Batches, NeighborBatches, Groups, OnDevice];
    for (family, output) in FAMILIES.iter().flat_map(|it| outputs.map(|output| (it, output))) {
        if output == Groups && family.threshold.is_none() {
            continue;
        }
        // Full rows are counted without a search.
        let is_searched = family.threshold.is_some() || ![Count, Counts].contains(&output);
        let (expected, _) = run(family, output, &on_cpu).unwrap();
        for occasion in 0.. {
            let label = format!("{fault:?} {occasion}: {output:?} of {}", family.name);
            gpu.faults.arm(fault, occasion);
            let outcome = run(family, output, &engine);
            let has_struck = gpu.faults.has_struck();
            match outcome {
                Ok((found, stats)) => {
                    assert!(found == expected, "{label}");
                    // The right result may only be what an earlier run left in the buffers.
                    assert!(
                        !has_struck || (fault == Fault::Dropped && stats.retries() > 0),
                        "{label}"
                    );
                    assert!(stats.gpu_batches() > 0 || !is_searched, "{label}");
                }
                Err(error) => {
                    assert!(
                        has_struck && error.kind() == ErrorKind::DeviceFault,
                        "{label}: {error}"
                    );
                }
            }
            if !has_struck {
                assert!(occasion >= 2 || !is_searched, "{label}");
                break;
            }
        }
    }
}

#[test]
fn one_dropped_submission_is_run_again_or_is_an_error() {
    sweep(Fault::Dropped);
}

#[test]
fn a_device_that_drops_everything_is_an_error() {
    sweep(Fault::AllDropped);
}

/// The batches of this self-join fill each other's bags, and the one after a failed batch is under way.
#[test]
fn a_failed_batch_of_a_mutual_search_spoils_no_later_row() {
    let mut random = fastrand::Rng::with_seed(4);
    let values: Vec<f32> = (0..3 * 400).map(|_| random.f32()).collect();
    let points = Vectors::shared(values, 3).unwrap();
    let nearest = |engine: &Engine| {
        // A batch holds only two tiles of such long rows, so there are three batches.
        let join = engine.self_join(&points, Euclidean.nearest(390));
        filtered(join, Filter::Products)?.neighbors().wait()
    };
    let expected = nearest(&Engine::builder().device(Device::Cpu).build().unwrap()).unwrap();
    let engine = Engine::builder().device(Device::Gpu).build().unwrap();
    let gpu = engine.0.gpu().unwrap();
    assert!(nearest(&engine).unwrap().stats().candidates() < 400 * 400 * 3 / 4);
    for (fault, stride) in [(Fault::Dropped, 1), (Fault::EarlyEnd, 2)] {
        let mut redone = 0;
        for occasion in (0..).step_by(stride) {
            gpu.faults.arm(fault, occasion);
            match nearest(&engine) {
                Ok(found) => {
                    assert!(found.ids() == expected.ids(), "{fault:?} {occasion}");
                    redone += found.stats().redone_queries();
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::DeviceFault),
            }
            if !gpu.faults.has_struck() {
                break;
            }
        }
        assert!(redone > 0, "{fault:?} never struck with a batch behind it");
    }
}
