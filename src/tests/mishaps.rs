//! The driver under mishaps that no input can bring about.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::control::Control;
use crate::base::error::{ErrorKind, Result};
use crate::base::host_limit::HostLimit;
use crate::base::stats::Meter;
use crate::base::tuning::Wishes;
use crate::driver::outputs::Format;
use crate::driver::*;
use crate::gpu::adapters::{Request, open};
use crate::gpu::memory::{Allocator, Buffer};
use crate::sinks::Detail;
use crate::vectors::{Criterion, Norm, VectorQuery};
use crate::{Algorithm, Filter, Pairs, Tuning, Vectors};

const RADIUS: f64 = 0.1;
const WITHIN: Criterion = Criterion::Within(Norm::Euclidean, RADIUS);

fn walking(axes: usize) -> Wishes {
    Wishes {
        algorithm: Algorithm::Grid,
        tuning: Tuning::new().grid_axes(axes).filter(Filter::PerQuery),
        trial_stride: None,
    }
}

fn tiled(algorithm: Algorithm, filter: Filter) -> Wishes {
    Wishes { algorithm, tuning: Tuning::new().filter(filter), trial_stride: None }
}

#[derive(Clone, Copy)]
enum Mishap {
    /// Each query walks all of its candidates in one dispatch.
    LongWalks,
    /// Every submission fails after this many.
    DeviceFails(usize),
}

struct Unlucky<'j> {
    job: Box<dyn Job + 'j>,
    mishap: Mishap,
    submissions: Arc<AtomicUsize>,
}

struct Failing<'f> {
    search: Box<dyn GpuSearch + 'f>,
    submissions: Arc<AtomicUsize>,
    allowed: usize,
}

impl GpuSearch for Failing<'_> {
    fn stages(&self) -> Stages {
        self.search.stages()
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        let mut buffers = self.search.buffers();
        if self.submissions.fetch_add(1, Ordering::Relaxed) >= self.allowed {
            // A storage buffer where a uniform one belongs, which wgpu rejects.
            let [uniform, storage] =
                ["blocks", "left"].map(|name| buffers.iter().position(|it| it.0 == name).unwrap());
            buffers[uniform].1 = buffers[storage].1;
        }
        buffers
    }
}

impl Job for Unlucky<'_> {
    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
        spare_bytes: u64,
        detail: Detail,
    ) -> Result<(Box<dyn GpuSearch + '_>, Ledger)> {
        let (search, ledger) = self.job.on_gpu(pair, allocator, spare_bytes, detail)?;
        Ok(match self.mishap {
            Mishap::LongWalks => (search, ledger.with_window(1 << 17)),
            Mishap::DeviceFails(allowed) => (
                Box::new(Failing { search, submissions: self.submissions.clone(), allowed }),
                ledger,
            ),
        })
    }
    fn len(&self, side: Side) -> u32 {
        self.job.len(side)
    }
    fn workload(&self) -> Workload {
        self.job.workload()
    }
    fn host_block_len(&self) -> u32 {
        self.job.host_block_len()
    }
    fn is_self_join(&self) -> bool {
        self.job.is_self_join()
    }
    fn distance(&self, left: u32, right: u32) -> f64 {
        self.job.distance(left, right)
    }
    fn settle(
        &self,
        doubts: &[[u32; 2]],
        allocator: Allocator,
        bytes: u64,
    ) -> Result<Vec<[u32; 2]>> {
        self.job.settle(doubts, allocator, bytes)
    }
    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>> {
        self.job.blocks(side, rows, block_len)
    }
    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        self.job.too_far_apart(left, right)
    }
    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        self.job.block_bytes(block_len)
    }
    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()> {
        self.job.prepare(block, allocator, meter)
    }
    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>> {
        self.job.on_cpu(pair, meter)
    }
}

fn pairs(
    query: &VectorQuery,
    wishes: &Wishes,
    mishap: Mishap,
    placement: Placement,
    unordered: bool,
) -> Result<Pairs> {
    let (meter, control) = (Meter::default(), Control::default());
    let survey = query.survey(wishes, None, &control)?;
    let job = Unlucky {
        job: survey.job(survey.strategies().last().unwrap(), &control)?,
        mishap,
        submissions: Arc::default(),
    };
    let mut driver = Driver::new(&job, placement, &meter, &control, Delivery::Collected)?;
    pollster::block_on(driver.pairs(Format { distances: false, unordered }, HostLimit::new(None)))
}

fn sorted(pairs: &Pairs) -> Vec<(u32, u32)> {
    let mut pairs: Vec<_> = pairs.iter().collect();
    pairs.sort_unstable();
    pairs
}

#[test]
fn the_cpu_finishes_what_a_failed_device_began_and_repeats_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    let points: Vec<[f64; 3]> = (0..7000).map(|_| [(); 3].map(|()| random.f64())).collect();
    let is_near = |&(a, b): &(u32, u32)| {
        points[a as usize]
            .iter()
            .zip(points[b as usize])
            .map(|(a, b)| (a - b) * (a - b))
            .sum::<f64>()
            .sqrt()
            <= RADIUS
    };
    let expected: Vec<_> =
        (0..7000).flat_map(|a| (a + 1..7000).map(move |b| (a, b))).filter(is_near).collect();
    let query = VectorQuery::new(
        None,
        &Vectors::new(points.as_flattened(), 3).unwrap(),
        WITHIN.into(),
        None,
    );
    let gpu = Arc::new(open(&Request { budget: Some(1 << 20), ..Default::default() }).unwrap());

    let mut ways = vec![
        (tiled(Algorithm::NestedLoop, Filter::Products), true),
        (tiled(Algorithm::Directory, Filter::Differences), false),
        (walking(1), true),
        (walking(3), true),
        (walking(3), false),
    ];
    ways.extend(
        gpu.matrix_units.as_ref().map(|_| (tiled(Algorithm::Directory, Filter::Matrices), true)),
    );
    for (wishes, unordered) in ways {
        let placement = Placement::GpuThenCpu(gpu.clone());
        let run = |allowed| {
            pairs(&query, &wishes, Mishap::DeviceFails(allowed), placement.clone(), unordered)
                .unwrap()
        };
        let mut shared_the_work = false;
        // The device fails ever later, until the join ends first.
        for allowed in std::iter::successors(Some(0), |allowed| Some(2 * allowed + 1)) {
            let found = run(allowed);
            assert!(sorted(&found) == expected, "{:?}, {allowed} submissions", wishes.tuning);
            shared_the_work |=
                found.stats().gpu_batches() > 0 && found.stats().fallback().is_some();
            if found.stats().fallback().is_none() {
                assert!(shared_the_work && found.stats().gpu_batches() == found.stats().batches());
                break;
            }
        }
    }
    let forced =
        pairs(&query, &walking(3), Mishap::DeviceFails(3), Placement::Gpus(vec![gpu]), true);
    assert_eq!(forced.unwrap_err().kind(), ErrorKind::DeviceFault);
}

#[test]
fn walks_that_a_driver_cuts_short_are_noticed_and_split() {
    let many: Vec<f32> =
        (0..100_000).map(|at| if at % 1000 == 999 { 0.0 } else { 0.101 }).collect();
    let query = VectorQuery::new(
        Some(&Vectors::new(&[0.0], 1).unwrap()),
        &Vectors::new(&many, 1).unwrap(),
        WITHIN.into(),
        None,
    );
    let gpu = Arc::new(open(&Request::default()).unwrap());
    let caps_loops = gpu.adapter.driver().contains("llvmpipe Mesa 22");

    let found =
        pairs(&query, &walking(1), Mishap::LongWalks, Placement::Gpus(vec![gpu]), true).unwrap();
    assert_eq!(sorted(&found), (1..=100).map(|at| (0, 1000 * at - 1)).collect::<Vec<_>>());
    assert!(found.stats().retries() > 0 || !caps_loops);
}
