//! The planner: a pure choice of engine, algorithm and parameters from sampled costs.

use std::fmt;

use crate::base::algorithm::{Algorithm, Tuning};
use crate::base::error::{Error, ErrorKind, Result};
use crate::driver::Strategy;

/// What opening a GPU and compiling the first kernels takes.
const OPENING_SECONDS: f64 = 0.8;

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
        self.choice.strategy.candidates as u64
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}: {}; ", self.algorithm(), self.device, self.device_reason)?;
        match self.choice.strategy.grid_axes {
            0 => write!(f, "no index")?,
            1 => write!(f, "1 indexed axis")?,
            axes => write!(f, "{axes} indexed axes")?,
        }
        let reason = if self.choice.forced { "as asked" } else { "the cheapest on a sample" };
        write!(f, ", {reason}, with about {:.1e} candidates", self.choice.strategy.candidates)
    }
}

/// Rough seconds for each unit of work. They only have to rank strategies and engines.
#[derive(Clone, Copy)]
pub struct Rates {
    start: f64,
    sorted_item: f64,
    copied_word: f64,
    lookup: f64,
    indexed_word: f64,
    tiled_word: f64,
}

impl Rates {
    pub const GPU: Self = Self {
        start: 1e-3,
        sorted_item: 0.5e-9,
        copied_word: 0.2e-9,
        lookup: 4e-11,
        indexed_word: 2e-12,
        tiled_word: 0.4e-12,
    };

    pub fn cpu(threads: usize) -> Self {
        let each = |nanoseconds: f64| nanoseconds * 1e-9 / threads as f64;
        Self {
            start: 0.0,
            sorted_item: each(50.0),
            copied_word: each(2.0),
            lookup: each(20.0),
            indexed_word: each(0.12),
            tiled_word: each(0.07),
        }
    }

    fn seconds(&self, strategy: &Strategy) -> f64 {
        let (sorted_item, compared_word) = match strategy.algorithm {
            Algorithm::NestedLoop => (0.0, self.tiled_word),
            _ => (self.sorted_item, self.indexed_word),
        };
        self.start
            + strategy.items_to_index * (sorted_item + strategy.item_words * self.copied_word)
            + strategy.lookups * self.lookup
            + strategy.candidates * strategy.item_words * compared_word
    }
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub strategy: Strategy,
    pub seconds: f64,
    forced: bool,
}

/// The cheapest strategy that the caller allows.
pub fn choose(
    strategies: &[Strategy],
    algorithm: Algorithm,
    tuning: &Tuning,
    rates: Rates,
) -> Result<Choice> {
    let most_axes = strategies.iter().map(|strategy| strategy.grid_axes).max().unwrap_or(0);
    if let Some(axes) = tuning.grid_axes.filter(|axes| !(1..=most_axes).contains(axes)) {
        let message = format!("a grid on these items indexes 1 to {most_axes} axes, not {axes}");
        return Err(Error::new(ErrorKind::InvalidOption, message));
    }
    let is_allowed = |strategy: &&Strategy| {
        (algorithm == Algorithm::Auto || algorithm == strategy.algorithm)
            && (strategy.grid_axes == 0
                || tuning.grid_axes.is_none_or(|axes| axes == strategy.grid_axes))
    };
    let forced = algorithm != Algorithm::Auto;
    let priced = |strategy: &Strategy| Choice {
        strategy: strategy.clone(),
        seconds: rates.seconds(strategy),
        forced,
    };
    let cheapest = strategies
        .iter()
        .filter(is_allowed)
        .map(priced)
        .min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    cheapest.ok_or_else(|| {
        Error::new(ErrorKind::InvalidOption, format!("`{algorithm}` cannot run this join"))
    })
}

/// Whether a GPU pays. A closed one does once it would have saved its opening, counting what
/// earlier joins `forwent` too: so many small joins never lose more than that much in all.
pub fn gpu_pays(cpu: &Choice, gpu: &Choice, is_open: bool, forwent: f64) -> bool {
    let saving = cpu.seconds - gpu.seconds;
    saving > 0.0 && (is_open || saving + forwent > OPENING_SECONDS)
}
