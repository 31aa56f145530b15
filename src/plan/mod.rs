//! The planner: a pure choice of engine, algorithm and parameters from sampled costs.

pub mod packed;
mod packed_prices;
mod rates;

use std::fmt;

use crate::base::algorithm::Algorithm;
use crate::base::tuning::{Filter, Wishes};
use crate::candidates::Strategy;

pub use rates::Rates;

/// What opening a GPU and compiling the first kernels takes.
const OPENING_SECONDS: f64 = 0.4;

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
pub fn choose(strategies: &[Strategy], wishes: &Wishes, rates: Rates) -> Option<Choice> {
    let priced =
        strategies.iter().filter_map(|strategy| Some((strategy, rates.seconds(strategy)?)));
    let (strategy, seconds) = priced.min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Choice {
        strategy: strategy.clone(),
        seconds,
        forced: wishes.algorithm != Algorithm::Auto,
    })
}

/// Whether a GPU pays. A closed one does once it would have saved its opening, counting what
/// earlier joins `forwent` too: so many small joins never lose more than that much in all.
pub fn gpu_pays(saving: f64, is_open: bool, forwent: f64) -> bool {
    saving > 0.0 && (is_open || saving + forwent > OPENING_SECONDS)
}
