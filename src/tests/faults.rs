//! A failed allocation, a lost device, a dispatch that ends early and a dropped submission, at every
//! stage of every join.

use std::sync::Arc;

use wgpu::util::DeviceExt;

use crate::api::interop::{BufferPoints, FrameReport, FrameSearch, neighbors_on_device};
use crate::gpu::Gpu;
use crate::gpu::faults::Fault;
use crate::gpu::memory::Allocator;
use crate::{
    Algorithm, Bits, Device, Engine, ErrorKind, Euclidean, Filter, Hamming, Join, Overlap,
    Predicate, Result, Sets, SparseCosine, SparseVectors, Stats, Tuning, Vectors,
};

const RADIUS: f64 = 0.2;
const PERIOD: f64 = 1.375;
pub(super) const K: usize = 4;
const POINTS: u32 = 500;
const HASHES: u32 = 160;
const DIFFERING_BITS: u32 = 3;
/// Of 16. So many pairs share them that batches overflow.
const SHARED_TOKENS: u32 = 9;

type Rows = Vec<(u32, u32)>;

/// Tenths, so that some pairs are doubtful.
fn coordinates() -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..2 * POINTS).map(|_| f32::from(random.u8(..14)) / 10.0).collect()
}

fn oracle() -> Rows {
    let values = coordinates();
    let gap = |a: u32, b: u32, axis: u32| {
        f64::from(values[(2 * a + axis) as usize]) - f64::from(values[(2 * b + axis) as usize])
    };
    let is_near = |&(a, b): &(u32, u32)| {
        a != b && (gap(a, b, 0) * gap(a, b, 0) + gap(a, b, 1) * gap(a, b, 1)).sqrt() <= RADIUS
    };
    (0..POINTS).flat_map(|a| (0..POINTS).map(move |b| (a, b))).filter(is_near).collect()
}

/// Each row's first entries by (distance, id).
fn nearest_oracle() -> Rows {
    let values = coordinates();
    let distance = |&(a, b): &(u32, u32)| {
        let gap = |axis| {
            f64::from(values[(2 * a + axis) as usize]) - f64::from(values[(2 * b + axis) as usize])
        };
        (gap(0) * gap(0) + gap(1) * gap(1)).sqrt()
    };
    let row = |a| {
        let mut row: Rows = (0..POINTS).filter(|&b| b != a).map(|b| (a, b)).collect();
        row.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        row.truncate(K);
        row.sort_unstable();
        row
    };
    (0..POINTS).flat_map(row).collect()
}

fn hashes() -> Vec<u16> {
    let mut random = fastrand::Rng::with_seed(2);
    (0..HASHES).map(|_| random.u16(..)).collect()
}

fn hash_oracle(k: Option<usize>, most: u32) -> Rows {
    let hashes = hashes();
    let distance = |&(a, b): &(u32, u32)| (hashes[a as usize] ^ hashes[b as usize]).count_ones();
    let row = |a| {
        let mut row: Rows = (0..HASHES).filter(|&b| b != a).map(|b| (a, b)).collect();
        row.retain(|pair| k.is_some() || distance(pair) <= most);
        row.sort_by_key(distance);
        row.truncate(k.unwrap_or(usize::MAX));
        row.sort_unstable();
        row
    };
    (0..HASHES).flat_map(row).collect()
}

fn open(device: Device) -> (Engine, Arc<Gpu>) {
    let engine = Engine::builder().device(device).device_budget(1 << 20).build().unwrap();
    let gpu = engine.0.gpu().unwrap();
    (engine, gpu)
}

fn buffer(gpu: &Gpu) -> wgpu::Buffer {
    let (values, usage) = (coordinates(), wgpu::BufferUsages::STORAGE);
    gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&values),
        usage,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Output {
    Stream,
    TiledStream,
    IndexedRows,
    OnDevice,
    Nearest(Algorithm),
    /// The nearest by tiles, with the definition's sums on the GPU.
    SummedNearest,
    /// A stream of the rows of hashes, within a radius or the k nearest.
    Hashes(Algorithm, Option<usize>),
    /// Rows from a set for each hash.
    Sets(Algorithm),
    /// In a box that is periodic along one axis, with any k.
    Periodic(Option<usize>),
    /// Not rows: each item with its cluster, and then each radius's number with its total.
    Summaries,
}

/// A token for each bit, so that two hashes share one for each bit in which they agree.
fn tokens(hash: u16) -> Vec<u32> {
    (0..16).map(|bit| 2 * bit + u32::from(hash >> bit & 1)).collect()
}

fn periodic_distance((a, b): (u32, u32), values: &[f32]) -> f64 {
    let gap = |axis| {
        (f64::from(values[(2 * a + axis) as usize]) - f64::from(values[(2 * b + axis) as usize]))
            .abs()
    };
    let around = gap(0).min(PERIOD - gap(0));
    (around * around + gap(1) * gap(1)).sqrt()
}

fn periodic_oracle(k: Option<usize>) -> Rows {
    let values = coordinates();
    let row = |a| {
        let mut row: Rows = (0..POINTS).filter(|&b| b != a).map(|b| (a, b)).collect();
        row.retain(|&pair| periodic_distance(pair, &values) <= RADIUS);
        row.sort_by(|&a, &b| {
            periodic_distance(a, &values).total_cmp(&periodic_distance(b, &values))
        });
        row.truncate(k.unwrap_or(usize::MAX));
        row.sort_unstable();
        row
    };
    (0..POINTS).flat_map(row).collect()
}

fn stream_rows(join: Join, found: &mut Rows) -> Result<Stats> {
    let mut batches = join.neighbor_batches();
    for batch in &mut batches {
        found.extend(batch?.iter().flat_map(|(left, ids)| ids.iter().map(move |&id| (left, id))));
    }
    found.sort_unstable();
    Ok(batches.stats())
}

/// Adds entries to `found` as they arrive, so that it shows what stands after an error.
pub(super) fn run(output: Output, engine: &Engine, found: &mut Rows) -> Result<Stats> {
    let (points, predicate) = (Vectors::shared(coordinates(), 2)?, Euclidean.within(RADIUS));
    match output {
        Output::Stream | Output::TiledStream => {
            let filter = if output == Output::Stream { Filter::PerQuery } else { Filter::Products };
            let mut batches =
                engine.self_join(&points, predicate).tuning(Tuning::new().filter(filter)).batches();
            for batch in &mut batches {
                found.extend(batch?.iter().flat_map(|(a, b)| [(a, b), (b, a)]));
            }
            found.sort_unstable();
            Ok(batches.stats())
        }
        Output::Nearest(algorithm) => {
            let mut batches =
                engine.self_join(&points, Euclidean.nearest(K)).algorithm(algorithm).batches();
            for batch in &mut batches {
                found.extend(batch?.iter());
            }
            found.sort_unstable();
            Ok(batches.stats())
        }
        Output::SummedNearest => {
            let join = engine.self_join(&points, Euclidean.nearest(K));
            let join =
                join.algorithm(Algorithm::NestedLoop).tuning(Tuning::new().sums_on_gpu(true));
            stream_rows(join, found)
        }
        Output::Hashes(algorithm, k) => {
            let predicate = k.map_or(Hamming.within(DIFFERING_BITS), |k| Hamming.nearest(k));
            let join =
                engine.self_join(&Bits::shared(hashes(), 1)?, predicate).algorithm(algorithm);
            stream_rows(join.tuning(Tuning::new().lc_bucket_size(60)), found)
        }
        Output::Sets(Algorithm::Postings) => {
            let columns: Vec<u32> = hashes().into_iter().flat_map(tokens).collect();
            let offsets: Vec<u64> = (0..=columns.len() as u64).step_by(16).collect();
            let rows = SparseVectors::from_csr(&offsets, &columns, &vec![1.0; columns.len()], 32)?;
            let predicate = SparseCosine.at_least(f64::from(SHARED_TOKENS) / 16.0);
            stream_rows(engine.self_join(&rows, predicate).algorithm(Algorithm::Postings), found)
        }
        Output::Sets(algorithm) => {
            let sets = Sets::new(&hashes().into_iter().map(tokens).collect::<Vec<Vec<_>>>())?;
            let join = engine.self_join(&sets, Overlap.at_least(SHARED_TOKENS));
            stream_rows(join.algorithm(algorithm), found)
        }
        Output::Periodic(k) => {
            let predicate =
                k.into_iter().fold(predicate.periodic([PERIOD, 0.0]), Predicate::nearest);
            let join =
                engine.self_join(&points, predicate).tuning(Tuning::new().filter(Filter::PerQuery));
            let rows = join.neighbors().wait()?;
            found.extend(rows.iter().flat_map(|(left, ids)| ids.iter().map(move |&id| (left, id))));
            found.sort_unstable();
            Ok(rows.stats().clone())
        }
        Output::Summaries => {
            let join = engine.self_join(&points, predicate).algorithm(Algorithm::Grid);
            let join = join.tuning(Tuning::new().filter(Filter::PerQuery));
            let (clusters, totals) =
                (join.clone().dbscan(30).wait()?, join.count_at(&[0.1, RADIUS]).wait()?);
            found.extend((0..).zip(clusters.labels().iter().map(|&label| label as u32)));
            found.extend((0..).zip(totals.as_slice().iter().map(|&total| total as u32)));
            let is_eventful = |stats: &&Stats| stats.fallback().is_some() || stats.retries() > 0;
            Ok(Some(clusters.stats()).filter(is_eventful).unwrap_or(totals.stats()).clone())
        }
        Output::IndexedRows => {
            let rows = engine.index(&points, predicate).wait()?.self_join().neighbors().wait()?;
            found.extend(rows.iter().flat_map(|(left, ids)| ids.iter().map(move |&id| (left, id))));
            Ok(rows.stats().clone())
        }
        Output::OnDevice => {
            let points = BufferPoints::new(&buffer(&*engine.0.gpu()?), POINTS as usize, 2)
                .vectors(engine)?;
            let rows = neighbors_on_device(
                engine.self_join(&points, predicate).algorithm(Algorithm::Grid),
            )
            .wait()?;
            // Reading the rows back is the test's own work, which must not meet the fault.
            let (offsets, ids) =
                engine.0.gpu()?.faults.suspended(|| pollster::block_on(rows.read_back()))?;
            found.extend(
                (0..POINTS)
                    .flat_map(|left| {
                        (offsets[left as usize]..offsets[left as usize + 1])
                            .map(move |at| (left, at))
                    })
                    .map(|(left, at)| (left, ids[at as usize])),
            );
            Ok(rows.stats().clone())
        }
    }
}

pub(super) fn expected(output: Output) -> Rows {
    match output {
        Output::Nearest(_) | Output::SummedNearest => nearest_oracle(),
        Output::Hashes(_, k) => hash_oracle(k, DIFFERING_BITS),
        Output::Sets(_) => hash_oracle(None, 16 - SHARED_TOKENS),
        Output::Periodic(k) => periodic_oracle(k),
        Output::Summaries => {
            let mut on_cpu = Vec::new();
            run(output, &Engine::builder().device(Device::Cpu).build().unwrap(), &mut on_cpu)
                .unwrap();
            on_cpu
        }
        _ => oracle(),
    }
}

/// Lets the fault strike at its first occasion, then at a later one, until the join has no more.
fn sweep(fault: Fault, stride: usize) {
    let runs = [
        (Device::Auto, Output::Stream),
        (Device::Auto, Output::TiledStream),
        (Device::Auto, Output::IndexedRows),
        (Device::Gpu, Output::Stream),
        (Device::Gpu, Output::OnDevice),
        (Device::Auto, Output::Nearest(Algorithm::Tree)),
        (Device::Auto, Output::Nearest(Algorithm::Hybrid)),
        (Device::Gpu, Output::Nearest(Algorithm::NestedLoop)),
        (Device::Auto, Output::SummedNearest),
        (Device::Auto, Output::Hashes(Algorithm::Lc, None)),
        (Device::Auto, Output::Hashes(Algorithm::Segments, Some(K))),
        (Device::Auto, Output::Sets(Algorithm::Prefixes)),
        (Device::Auto, Output::Sets(Algorithm::GroupJoin)),
        (Device::Auto, Output::Sets(Algorithm::Postings)),
        (Device::Gpu, Output::Hashes(Algorithm::Segments, None)),
        (Device::Auto, Output::Periodic(None)),
        (Device::Auto, Output::Periodic(Some(K))),
        (Device::Auto, Output::Summaries),
    ];
    for (device, output) in runs {
        let expected = expected(output);
        let (mut engine, mut gpu) = open(device.clone());
        // These have few submissions.
        let stride = if matches!(
            output,
            Output::Nearest(_)
                | Output::Sets(Algorithm::Prefixes)
                | Output::Hashes(Algorithm::Segments, None)
        ) {
            1
        } else if matches!(output, Output::Periodic(None) | Output::Summaries) {
            // And these have many.
            2 * stride + 3
        } else {
            stride
        };
        let (mut strikes, mut noticed) = (0, 0);
        for occasion in (0..).step_by(stride) {
            let (label, mut found) =
                (format!("{fault:?} {occasion}, {device:?}, {output:?}"), Vec::new());
            engine.trim();
            super::believe_the_cpu_slow(&engine);
            gpu.faults.arm(fault, occasion);
            let outcome = run(output, &engine, &mut found);
            let has_struck = gpu.faults.has_struck();
            match outcome {
                Ok(stats) => {
                    assert!(found == expected, "{label}");
                    assert!(
                        stats.fallback().is_none() || (has_struck && device == Device::Auto),
                        "{label}"
                    );
                    noticed += usize::from(
                        has_struck && (stats.fallback().is_some() || stats.retries() > 0),
                    );
                }
                Err(error) => {
                    assert!(
                        has_struck
                            && device == Device::Gpu
                            && error.kind() == ErrorKind::DeviceFault,
                        "{label}: {error}"
                    );
                    found.sort_unstable();
                    assert!(
                        found.is_sorted_by(|a, b| a < b)
                            && found.iter().all(|pair| expected.binary_search(pair).is_ok()),
                        "{label}"
                    );
                    noticed += 1;
                }
            }
            engine.trim();
            assert_eq!(engine.device_bytes(), 0, "{label}");
            if !has_struck {
                break;
            }
            strikes += 1;
            if fault == Fault::Loss {
                (engine, gpu) = open(device.clone());
            }
        }
        // A fault while the index is built shows in no join's statistics.
        assert!(
            strikes >= 4
                && noticed >= if output == Output::IndexedRows { strikes / 2 } else { strikes },
            "{fault:?}, {output:?}: {noticed} of {strikes}"
        );
    }
}

#[test]
fn an_allocation_fails() {
    sweep(Fault::Allocation, 1);
}

#[test]
fn a_dispatch_ends_early() {
    sweep(Fault::EarlyEnd, 1);
}

#[test]
fn a_submission_is_dropped() {
    sweep(Fault::Dropped, 1);
}

#[test]
fn all_submissions_from_one_on_are_dropped() {
    sweep(Fault::AllDropped, 1);
}

/// Each loss needs a new device and new kernels, so only every third submission has its turn.
#[test]
fn the_device_is_lost() {
    sweep(Fault::Loss, 3);
}

#[test]
fn a_frame_reports_any_dispatch_that_ends_early() {
    let (engine, gpu) = open(Device::Gpu);
    let (points, meter) = (buffer(&gpu), Default::default());
    for occasion in 0.. {
        gpu.faults.arm(Fault::EarlyEnd, occasion);
        let mut search = FrameSearch::builder(2, POINTS as usize)
            .neighbor_capacity(100_000)
            .build(&engine)
            .unwrap();
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        search
            .record(
                &mut encoder,
                BufferPoints::new(&points, POINTS as usize, 2),
                Euclidean.within(RADIUS),
            )
            .unwrap();
        gpu.queue.submit([encoder.finish()]);
        let has_struck = gpu.faults.has_struck();
        let words = pollster::block_on(
            Allocator::new(&gpu, &meter).fetch(search.frames.buffer("report"), 5),
        )
        .unwrap();
        assert_eq!(
            FrameReport::from_bytes(bytemuck::cast_slice(&words)).unwrap().finished(),
            !has_struck,
            "{occasion}"
        );
        if !has_struck {
            return assert!(occasion > 20);
        }
    }
}

#[test]
fn the_report_of_an_earlier_frame_does_not_pass_for_a_dropped_one() {
    let (engine, gpu) = open(Device::Gpu);
    let (points, meter) = (buffer(&gpu), Default::default());
    let mut search = FrameSearch::builder(2, POINTS as usize).build(&engine).unwrap();
    let mut last_to_run = 0;
    for frame in 1..=300 {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let points = BufferPoints::new(&points, POINTS as usize, 2);
        search.record(&mut encoder, points, Euclidean.within(RADIUS)).unwrap();
        if [2, 3, 257].contains(&frame) {
            gpu.queue.submit([encoder.finish()]);
            last_to_run = frame;
        }
        let words = pollster::block_on(
            Allocator::new(&gpu, &meter).fetch(search.frames.buffer("report"), 8),
        )
        .unwrap();
        let report = FrameReport::from_bytes(bytemuck::cast_slice(&words)).unwrap();
        assert_eq!((search.frame(), report.frame()), (frame, last_to_run));
        assert_eq!(report.finished(), last_to_run > 0);
    }
}

#[test]
fn a_recorded_search_whose_constants_were_dropped_is_not_built() {
    let (engine, gpu) = open(Device::Gpu);
    gpu.faults.arm(Fault::Dropped, 0);
    let refused = FrameSearch::builder(2, POINTS as usize).build(&engine).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::DeviceFault);
}

#[test]
fn the_selftest_reports_a_failing_device() {
    let (_, gpu) = open(Device::Gpu);
    gpu.device.destroy();
    let report = crate::api::interop::engine_on(&gpu.device, &gpu.queue).selftest().unwrap();
    assert!(
        !report.passed() && report.to_string().contains("FAILED  a cloud: the GPU failed"),
        "{report}"
    );
}
