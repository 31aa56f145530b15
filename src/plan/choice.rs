//! The choice of engine, algorithm and parameters, as pure functions of sampled work.

use std::fmt;

use super::profile::GpuProfile;
use super::rates::{Host, Rates};
use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;
use crate::candidates::{Strategy, Workload};
use crate::exec::{Price, Rival};

/// What opening a GPU and compiling the first kernels takes.
const OPENING_SECONDS: f64 = 0.4;

/// Matrix units have to save this much even where compiling is free, because they also need a probe.
const LEAST_MATRIX_SAVING: f64 = 1e-3;

/// What a join will run, and why. Its text may change between releases.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) device: String,
    pub(crate) on_gpu: bool,
    pub(crate) device_reason: String,
    pub(crate) choice: Choice,
    pub(crate) is_forced: bool,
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

    /// Whether waking threads is much of its time. A worker may take up one such join in the midst of
    /// another, which a long one would hold up.
    pub(crate) fn is_short_on_cpu(&self) -> bool {
        !self.on_gpu && self.choice.price.seconds() < 0.02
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
        let (strategy, seconds) = (&self.choice.strategy, self.choice.price.seconds());
        write!(f, "{} on {}: {}; ", self.algorithm(), self.device, self.device_reason)?;
        let reason = if self.is_forced { "as asked" } else { "the cheapest by the survey" };
        write!(
            f,
            "{}, {reason}, with about {:.1e} candidates",
            strategy.parameters, strategy.work.candidates
        )?;
        if strategy.filter != Filter::PerQuery {
            write!(f, " and {:.1e} survivors", strategy.work.survivors)?;
        }
        if self.on_gpu && strategy.work.sums.is_some_and(|sums| sums.are_on_gpu) {
            f.write_str(", summed on the GPU")?;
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
    pub price: Price,
}

/// The cheapest of `strategies` that the CPU can run. Slower cores are slower at all of them, so what
/// has been measured changes the price and never the choice.
pub fn choose_on_cpu(strategies: &[Strategy], host: Host) -> Option<Choice> {
    let as_priced = Host { slowdown: 1.0, ..host };
    let Choice { strategy, .. } = cheapest(strategies, Rates::cpu(as_priced), |_| 0.0)?;
    Some(Choice { price: Rates::cpu(host).price(&strategy)?, strategy })
}

/// The same on a GPU. Compiling counts only beyond a `credit` of seconds.
///
/// That credit is what a GPU saved earlier joins, or would have. So a series of joins compiles a
/// kernel that none would repay alone, and loses about that kernel's price at most.
pub fn choose_on_gpu(
    strategies: &[Strategy],
    gpu: &GpuProfile,
    host: Host,
    credit: f64,
) -> Option<Choice> {
    cheapest(strategies, Rates::gpu(gpu, host), |strategy| {
        let needs_probe = strategy.matrix_kernel.is_some() && !strategy.is_built;
        let least = if needs_probe { LEAST_MATRIX_SAVING } else { 0.0 };
        (gpu.compiling_seconds(strategy) - credit).max(least)
    })
}

fn cheapest(
    strategies: &[Strategy],
    rates: Rates,
    surcharge: impl Fn(&Strategy) -> f64,
) -> Option<Choice> {
    let priced = strategies.iter().filter_map(|strategy| {
        let price = rates.price(strategy)?;
        Some((strategy, Price { fixed: price.fixed + surcharge(strategy), ..price }))
    });
    let (strategy, price) = priced.min_by(|a, b| a.1.seconds().total_cmp(&b.1.seconds()))?;
    Some(Choice { strategy: strategy.clone(), price })
}

/// The seconds by which a GPU's choice beats the CPU's, if it does.
pub fn saving(on_cpu: Option<&Choice>, on_gpu: Option<&Choice>) -> f64 {
    match (on_cpu, on_gpu) {
        (Some(cpu), Some(gpu)) => (cpu.price.seconds() - gpu.price.seconds()).max(0.0),
        (None, _) => f64::INFINITY,
        (_, None) => 0.0,
    }
}

/// Whether a GPU that is still closed could repay its opening, given the `saving` of the best one.
pub fn repays_opening(saving: f64, credit: f64) -> bool {
    saving > 0.0 && saving + credit > OPENING_SECONDS
}

/// The credit of a GPU that is open. The price of opening it has covered its first kernels.
pub fn credit_once_open(credit: f64) -> f64 {
    credit + OPENING_SECONDS
}

/// The CPU as the rival of a GPU that runs `strategy`. A lap lasts for several batches.
pub fn rival(strategy: &Strategy, host: Host) -> Rival {
    let price = Rates::of_taking_over(host, strategy);
    Rival { price, patience_seconds: 0.1, least_lap_seconds: 0.08, most_ratio: 3.0 }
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
