//! The executor under mishaps that no input can bring about.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::control::Control;
use crate::base::error::{ErrorKind, Result};
use crate::base::host_limit::HostLimit;
use crate::base::runtime::Coroutine;
use crate::base::stats::Meter;
use crate::base::tuning::Overrides;
use crate::candidates::{PassRequest, PlannedJoin, Query, SearchKind, ThresholdSearch};
use crate::data::vectors::norm::Norm;
use crate::exec::sink::Detail;
use crate::exec::*;
use crate::gpu::Gpu;
use crate::gpu::adapters::{Request, open};
use crate::gpu::memory::{Allocator, Buffer, Scratch};
use crate::measures::common::criterion::Criterion;
use crate::outputs::{Format, Outputs};
use crate::plan::vectors::query::VectorQuery;
use crate::{Algorithm, Filter, Pairs, Tuning, Vectors};

const RADIUS: f64 = 0.1;
const WITHIN: Criterion = Criterion::Within(Norm::Euclidean, RADIUS);

/// It races any GPU at once, for a batch or two in each lap.
const EAGER_RIVAL: Rival = Rival {
    price: Price { fixed: 0.0, searching: 0.0 },
    patience_seconds: 0.0,
    least_lap_seconds: 0.0,
    most_ratio: f64::INFINITY,
};

fn walking(axes: usize) -> Overrides {
    Overrides {
        algorithm: Algorithm::Grid,
        tuning: Tuning::new().grid_axes(axes).filter(Filter::PerQuery),
        ..Overrides::default()
    }
}

fn tiled(algorithm: Algorithm, filter: Filter) -> Overrides {
    Overrides { algorithm, tuning: Tuning::new().filter(filter), ..Overrides::default() }
}

#[derive(Clone, Copy)]
enum Mishap {
    /// Each query walks all of its candidates in one dispatch.
    LongWalks,
    /// Every submission fails after this many.
    DeviceFails(usize),
}

/// A search, or its candidates, to which a mishap happens.
struct Unlucky<T> {
    inner: T,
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

    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        self.search.settle(doubts)
    }
}

impl Candidates for Unlucky<Arc<dyn Candidates + '_>> {
    fn on_gpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        allocator: Allocator<'s>,
        spare_bytes: u64,
        detail: Detail,
    ) -> Coroutine<'s, Result<(Box<dyn GpuSearch + 's>, Ledger)>> {
        Box::pin(async move {
            let (search, ledger) = self.inner.on_gpu(pair, allocator, spare_bytes, detail).await?;
            Ok(match self.mishap {
                Mishap::LongWalks => (search, ledger.with_window(1 << 17)),
                Mishap::DeviceFails(allowed) => {
                    let submissions = self.submissions.clone();
                    (Box::new(Failing { search, submissions, allowed }) as _, ledger)
                }
            })
        })
    }
    fn traits(&self) -> Traits {
        self.inner.traits()
    }
    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        self.inner.block_bytes(block_len)
    }
    fn host_block_len(&self) -> u32 {
        self.inner.host_block_len()
    }
    fn divide<'d>(
        &'d self,
        queries: &'d Queries,
        block_len: u32,
        devices: &'d [Allocator],
    ) -> Coroutine<'d, Result<Division>> {
        self.inner.divide(queries, block_len, devices)
    }
    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        self.inner.too_far_apart(left, right)
    }
    fn prepare<'p>(
        &'p self,
        block: &'p Block,
        device: Option<Allocator<'p>>,
        meter: &'p Meter,
    ) -> Coroutine<'p, Result<()>> {
        self.inner.prepare(block, device, meter)
    }
    fn on_cpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        meter: &'s Meter,
    ) -> Coroutine<'s, Result<Box<dyn CpuSearch + 's>>> {
        self.inner.on_cpu(pair, meter)
    }
}

impl<'s> Unlucky<Box<dyn ThresholdSearch + 's>> {
    fn afflict<'p>(&self, pass: Pass<'p>) -> Pass<'p> {
        let (mishap, submissions) = (self.mishap, self.submissions.clone());
        Pass {
            candidates: Arc::new(Unlucky { inner: pass.candidates, mishap, submissions }),
            ..pass
        }
    }
}

impl ThresholdSearch for Unlucky<Box<dyn ThresholdSearch + '_>> {
    fn passes(&self, request: PassRequest) -> Result<Vec<Pass<'_>>> {
        Ok(self.inner.passes(request)?.into_iter().map(|pass| self.afflict(pass)).collect())
    }
    fn is_mutual(&self) -> bool {
        self.inner.is_mutual()
    }
    fn preparation(&self) -> Pass<'_> {
        self.inner.preparation()
    }
    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.inner.value(left_id, right_id)
    }
    fn accepted(&self, doubts: &[[u32; 2]], scratch: Scratch) -> Result<Vec<[u32; 2]>> {
        self.inner.accepted(doubts, scratch)
    }
}

fn pairs(
    query: &VectorQuery,
    overrides: &Overrides,
    mishap: Mishap,
    placement: Placement,
    unordered: bool,
) -> Result<Pairs> {
    let (meter, control) = (Meter::default(), Control::default());
    let survey = query.survey(overrides, None, &control)?;
    let strategy = survey.strategies().last().unwrap();
    let planned = survey.plan(strategy, &control)?;
    let search = match planned.search {
        SearchKind::Threshold(inner) => {
            SearchKind::Threshold(Box::new(Unlucky { inner, mishap, submissions: Arc::default() }))
        }
        best @ SearchKind::Best(_) => best,
    };
    let planned = PlannedJoin { search, ..planned };
    let executor = Executor::new(placement, Delivery::Collected, &meter, &control);
    let mut outputs = Outputs::new(executor, &planned, &[], strategy.work);
    pollster::block_on(outputs.pairs(Format { distances: false, unordered }, HostLimit::new(None)))
}

fn sorted(pairs: &Pairs) -> Vec<(u32, u32)> {
    let mut pairs: Vec<_> = pairs.iter().collect();
    pairs.sort_unstable();
    pairs
}

/// A self-join of a cloud, and its pairs.
fn cloud() -> (VectorQuery<'static>, Vec<(u32, u32)>) {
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
    let points = Vectors::shared(points.into_flattened(), 3).unwrap();
    (VectorQuery::new(None, &points, WITHIN.into(), None), expected)
}

fn raced(gpu: &Arc<Gpu>) -> Placement {
    Placement::GpuFirst { gpu: gpu.clone(), rival: EAGER_RIVAL }
}

#[test]
fn whoever_wins_a_race_each_pair_comes_once_even_if_the_device_fails_in_it() {
    let (query, expected) = cloud();
    let gpu = Arc::new(open(&Request { budget: Some(1 << 20), ..Default::default() }).unwrap());
    for (overrides, unordered) in
        [(walking(3), true), (tiled(Algorithm::Directory, Filter::Products), false)]
    {
        for allowed in [5, 9, usize::MAX] {
            let found =
                pairs(&query, &overrides, Mishap::DeviceFails(allowed), raced(&gpu), unordered)
                    .unwrap();
            let stats = found.stats();
            assert!(sorted(&found) == expected, "{:?}, {allowed} submissions", overrides.tuning);
            assert!(stats.gpu_batches() < stats.batches(), "{stats:?}");
            assert!(stats.gpu_batches() > 0 || allowed < usize::MAX, "{stats:?}");
        }
    }
}

#[test]
fn the_nearest_are_the_same_after_a_race() {
    let gpu = Arc::new(open(&Request { budget: Some(1 << 20), ..Default::default() }).unwrap());
    // On a line, ties go to the lower id.
    let points = Vectors::shared((0..40_000).map(f64::from).collect::<Vec<_>>(), 1).unwrap();
    let query = VectorQuery::new(
        None,
        &points,
        Criterion::Within(Norm::Euclidean, f64::INFINITY).into(),
        Some(1),
    );
    let overrides = Overrides { algorithm: Algorithm::Tree, ..Overrides::default() };
    let found =
        pairs(&query, &overrides, Mishap::DeviceFails(usize::MAX), raced(&gpu), false).unwrap();
    assert!(found.iter().eq((0..40_000_u32).map(|id| (id, id.abs_diff(1)))));
    assert!((1..found.stats().batches()).contains(&found.stats().gpu_batches()));
}

#[test]
fn the_cpu_finishes_what_a_failed_device_began_and_repeats_nothing() {
    let (query, expected) = cloud();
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
    for (overrides, unordered) in ways {
        let placement = Placement::GpuFirst {
            gpu: gpu.clone(),
            rival: Rival { patience_seconds: f64::INFINITY, ..EAGER_RIVAL },
        };
        let run = |allowed| {
            pairs(&query, &overrides, Mishap::DeviceFails(allowed), placement.clone(), unordered)
                .unwrap()
        };
        let mut shared_the_work = false;
        // The device fails ever later, until the join ends first.
        for allowed in std::iter::successors(Some(0), |allowed| Some(2 * allowed + 1)) {
            let found = run(allowed);
            assert!(sorted(&found) == expected, "{:?}, {allowed} submissions", overrides.tuning);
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
