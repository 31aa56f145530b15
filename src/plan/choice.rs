//! The choice of engine, algorithm and parameters, as pure functions of sampled work.

use std::fmt;

use super::rates::{GpuProfile, Rates};
use crate::base::algorithm::Algorithm;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::{Strategy, Workload};

/// What opening a GPU and compiling the first kernels takes.
const OPENING_SECONDS: f64 = 0.4;

/// Matrix units have to save this much, because their kernel is one more to compile and to probe.
const LEAST_MATRIX_SAVING: f64 = 1e-3;

/// What a join will run, and why. Its text may change between releases.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) device: String,
    pub(crate) on_gpu: bool,
    pub(crate) device_reason: String,
    pub(crate) choice: Choice,
}

impl Plan {
    /// The adapter's name, or `cpu`.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// Whether the join runs on a GPU adapter, a software one included.
    pub fn uses_gpu(&self) -> bool {
        self.on_gpu
    }

    /// The algorithm; never [`Algorithm::Auto`].
    pub fn algorithm(&self) -> Algorithm {
        self.choice.strategy.algorithm
    }

    /// About how many pairs the filter will compare, going by a sample.
    pub fn estimated_candidates(&self) -> u64 {
        self.choice.strategy.work.candidates as u64
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Choice { strategy, seconds, forced } = &self.choice;
        write!(f, "{} on {}: {}; ", self.algorithm(), self.device, self.device_reason)?;
        let reason = if *forced { "as asked" } else { "the cheapest on a sample" };
        write!(
            f,
            "{}, {reason}, with about {:.1e} candidates",
            strategy.parameters, strategy.work.candidates
        )?;
        if strategy.filter != Filter::PerQuery {
            write!(f, " and {:.1e} survivors", strategy.work.survivors)?;
        }
        if strategy.is_built {
            f.write_str(", already built")?;
        }
        write!(f, ", priced at {seconds:.1e} s")
    }
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub strategy: Strategy,
    pub seconds: f64,
    forced: bool,
}

/// The cheapest of `strategies` that an engine with these `rates` can run.
pub fn choose(strategies: &[Strategy], overrides: &Overrides, rates: Rates) -> Option<Choice> {
    let priced =
        strategies.iter().filter_map(|strategy| Some((strategy, rates.seconds(strategy)?)));
    let (strategy, seconds) = priced.min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Choice {
        strategy: strategy.clone(),
        seconds,
        forced: overrides.algorithm != Algorithm::Auto,
    })
}

/// Whether a GPU pays. A closed one does once it would have saved its opening, counting what
/// earlier joins `forwent` too: so many small joins never lose more than that much in all.
pub fn gpu_pays(saving: f64, is_open: bool, forwent: f64) -> bool {
    saving > 0.0 && (is_open || saving + forwent > OPENING_SECONDS)
}

/// As [`choose`], but matrix units have to repay their kernel.
pub fn choose_on_gpu(
    strategies: &[Strategy],
    overrides: &Overrides,
    gpu: GpuProfile,
) -> Option<Choice> {
    let best = choose(strategies, overrides, Rates::gpu(gpu))?;
    // An index that was built for matrix units is chosen without them too.
    let plain =
        choose(strategies, overrides, Rates::gpu(GpuProfile { has_matrices: false, ..gpu }));
    Some(plain.filter(|plain| plain.seconds - best.seconds <= LEAST_MATRIX_SAVING).unwrap_or(best))
}

/// Whether finding a match costs so much more than sorting it that an ordered output should collect
/// its pairs once and regroup them, and not count them first.
pub fn repays_regrouping(work: &Workload) -> bool {
    let search = work.candidates * work.compared_words + 30.0 * work.steps;
    work.matches.is_some_and(|matches| search > 1000.0 * matches)
}

/// Whether so many `crowded` items of `len` can have more pairs than it costs to tell them from the rest.
pub fn repays_sparing(crowded: u64, len: u32) -> bool {
    crowded.saturating_mul(crowded) > 8 * u64::from(len)
}

/// Up to how many queries in a periodic box should share one pass with their images. That compares
/// each pair of a self-join twice, so it pays only while a GPU's round trips cost more than its work.
pub fn most_merged_queries(work: &Workload) -> usize {
    if work.candidates <= 1e8 { 1 << 15 } else { 0 }
}

/// Up to how many queries for the nearest should scan the records, and not go through `filter`. A tile
/// filter takes as long for one query as for 128, but matrix units read half as much as a scan does.
pub fn most_scanned_queries(filter: Filter) -> u32 {
    if filter == Filter::Matrices { 0 } else { 32 }
}

/// From how many unsettled queries on a GPU should try again. Its kernel for that has to be compiled,
/// which takes longer than the CPU's search unless the right side has many values.
pub fn least_retried_queries(right_values: f64) -> u32 {
    (1e7 / right_values).clamp(1.0, 512.0) as u32
}
