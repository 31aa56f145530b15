//! What a join did, and where its time went.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use super::algorithm::Algorithm;
use super::runtime::{Stopwatch, lock};

#[derive(Clone, Copy)]
pub enum Stage {
    Plan,
    Upload,
    Index,
    Search,
    Settle,
    Collect,
}

const STAGE_NAMES: [&str; 6] = ["plan", "upload", "index", "search", "settle", "collect"];

/// Counters and times of one join. A streamed batch carries the totals so far.
///
/// What the counters come to depends on the algorithms, and may change between releases.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub(crate) device: String,
    pub(crate) algorithm: Algorithm,
    pub(crate) plan: String,
    pub(crate) fallback: Option<String>,
    pub(crate) candidates: u64,
    pub(crate) refinements: u64,
    pub(crate) evaluations: Option<u64>,
    pub(crate) rechecks: u64,
    pub(crate) batches: u64,
    pub(crate) gpu_batches: u64,
    pub(crate) retries: u64,
    pub(crate) block_pairs: u64,
    pub(crate) skipped_block_pairs: u64,
    pub(crate) peak_device_bytes: u64,
    pub(crate) split: QuerySplit,
    pub(crate) loads: Vec<DeviceLoad>,
    pub(crate) on_cpu: Timing,
    stage_seconds: [f64; STAGE_NAMES.len()],
}

/// The batches of one engine, by which its profile is corrected.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub candidates: f64,
    /// A busy host sees a batch end late, so it knows only bounds on their time.
    pub least_seconds: f64,
    pub most_seconds: f64,
}

impl Timing {
    pub fn add(&mut self, candidates: f64, seconds: RangeInclusive<f64>) {
        self.candidates += candidates;
        self.least_seconds += seconds.start().min(*seconds.end());
        self.most_seconds += seconds.end();
    }
}

/// What one GPU did of a join.
#[derive(Clone, Debug)]
pub struct DeviceLoad {
    pub(crate) name: String,
    pub(crate) batches: u64,
    pub(crate) timing: Timing,
    failure: Option<String>,
}

impl DeviceLoad {
    pub(crate) fn of(name: &str) -> Self {
        Self { name: name.into(), batches: 0, timing: Timing::default(), failure: None }
    }

    /// The adapter's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The batches that it computed.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// The sum of their times: each from its start, or the end of the one before, until the host saw it end.
    pub fn seconds(&self) -> f64 {
        self.timing.most_seconds
    }

    /// Why the other devices took over its work, if they did.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }
}

/// Where a search for nearest neighbours answered its queries.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuerySplit {
    pub(crate) gpu_queries: u64,
    pub(crate) cpu_queries: u64,
    pub(crate) redone_queries: u64,
    /// The time of searching for each of those three.
    pub(crate) gpu_seconds: f64,
    pub(crate) cpu_seconds: f64,
    pub(crate) redone_seconds: f64,
}

impl Stats {
    /// In a join for the nearest, the queries that a GPU was given; otherwise 0.
    pub fn gpu_queries(&self) -> u64 {
        self.split.gpu_queries
    }

    /// Likewise, those that the CPU was given from the start.
    pub fn cpu_queries(&self) -> u64 {
        self.split.cpu_queries
    }

    /// Likewise, those whose first answer could not be certified, and that the CPU redid exactly.
    pub fn redone_queries(&self) -> u64 {
        self.split.redone_queries
    }

    /// Each GPU that the join was given, in the engine's order; none on the CPU.
    pub fn device_loads(&self) -> &[DeviceLoad] {
        &self.loads
    }

    /// The mean of the devices' [seconds](DeviceLoad::seconds) over the greatest: 1 if all worked
    /// equally long, or if there are none.
    pub fn load_balance(&self) -> f64 {
        let seconds = self.loads.iter().map(DeviceLoad::seconds);
        let most = seconds.clone().fold(0.0, f64::max);
        if most > 0.0 { seconds.sum::<f64>() / self.loads.len() as f64 / most } else { 1.0 }
    }

    pub(crate) fn load_of(&mut self, device: usize) -> Option<&mut DeviceLoad> {
        self.loads.get_mut(device)
    }

    pub(crate) fn note_failure(&mut self, device: usize, cause: &str) {
        self.load_of(device).into_iter().for_each(|load| load.failure = Some(cause.into()));
    }

    pub(crate) fn seconds_in(&self, stage: Stage) -> f64 {
        self.stage_seconds[stage as usize]
    }

    /// The adapter's name, or `cpu`; several have ` + ` between them.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// The algorithm that ran; [`Algorithm::Auto`] only before a stream has begun.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The text of the [`Plan`](crate::Plan) that ran. It may change between releases.
    pub fn plan(&self) -> &str {
        &self.plan
    }

    /// Why an automatic engine left the GPU and finished on the CPU, if it did: the GPU failed, or
    /// proved the slower.
    pub fn fallback(&self) -> Option<&str> {
        self.fallback.as_deref()
    }

    /// Pairs that the index handed to the filter. Outputs that count first meet each twice.
    pub fn candidates(&self) -> u64 {
        self.candidates
    }

    /// Pairs that a tile filter let through, and that were then compared on every axis. In a join for
    /// the nearest, those whose [sums a GPU took](crate::Tuning::sums_on_gpu).
    pub fn refinements(&self) -> u64 {
        self.refinements
    }

    /// The distances that the search computed, those to centres and pivots included, and those of
    /// building an index left out. `None` for the grids, tiles and trees of vectors, which compare
    /// each of their [`candidates`](Self::candidates).
    pub fn distance_evaluations(&self) -> Option<u64> {
        self.evaluations
    }

    pub(crate) fn add_evaluations(&mut self, more: u64) {
        self.evaluations = self.evaluations.map(|so_far| so_far + more);
    }

    /// Pairs that the filter left in doubt, and the definition settled.
    pub fn rechecks(&self) -> u64 {
        self.rechecks
    }

    /// Batches committed, on any device.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// Batches that a GPU computed.
    pub fn gpu_batches(&self) -> u64 {
        self.gpu_batches
    }

    /// Batches that overflowed or ended early, and were split and run again.
    pub fn retries(&self) -> u64 {
        self.retries
    }

    /// Pairs of blocks that were joined. An input that fits the device is one block.
    pub fn block_pairs(&self) -> u64 {
        self.block_pairs
    }

    /// Pairs of blocks that lay too far apart to hold a match.
    pub fn skipped_block_pairs(&self) -> u64 {
        self.skipped_block_pairs
    }

    /// The most that the engine held on any one device during the join, pools and other joins included.
    pub fn peak_device_bytes(&self) -> u64 {
        self.peak_device_bytes
    }

    /// The host's seconds in each stage, by name. GPU work that overlaps the host's is not counted.
    ///
    /// The names are for people to read, and may change between releases.
    pub fn stage_seconds(&self) -> impl Iterator<Item = (&'static str, f64)> + '_ {
        STAGE_NAMES.into_iter().zip(self.stage_seconds)
    }

    /// The sum of [`stage_seconds`](Self::stage_seconds).
    pub fn seconds(&self) -> f64 {
        self.stage_seconds.iter().sum()
    }
}

/// The statistics of a join that is still running.
#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<Stats>>);

impl Meter {
    pub fn update(&self, change: impl FnOnce(&mut Stats)) {
        change(&mut lock(&self.0));
    }

    pub fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let stopwatch = Stopwatch::start();
        let output = work();
        self.update(|stats| stats.stage_seconds[stage as usize] += stopwatch.seconds());
        output
    }

    /// As [`time`](Self::time), for work that awaits.
    pub async fn timed<T>(&self, stage: Stage, work: impl Future<Output = T>) -> T {
        let stopwatch = Stopwatch::start();
        let output = work.await;
        self.update(|stats| stats.stage_seconds[stage as usize] += stopwatch.seconds());
        output
    }

    pub fn snapshot(&self) -> Stats {
        lock(&self.0).clone()
    }
}
