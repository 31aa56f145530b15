//! What the planner believes of each engine. A belief starts from what the adapter says, and
//! measurements correct it.

use std::collections::{HashSet, VecDeque};
use std::ops::RangeInclusive;

use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;
use crate::candidates::Strategy;
use crate::gpu::adapter::AdapterKind;
use crate::gpu::hardware::{Compiler, Hardware, Vendor};

/// Prices are rough, so a measurement within this factor confirms a belief. Plans then stay the same
/// from one join to the next.
const TOLERANCE: f64 = 3.0;
const REMEMBERED: usize = 5;
/// A join compiles its kernels on several threads, and waits for about so many of them.
const KERNELS_A_FAMILY: f64 = 4.0;
/// The kernel for matrix units compiles for as long as this many others.
const KERNELS_FOR_MATRICES: f64 = 25.0;

/// How many times as long as its prices say an engine takes.
#[derive(Clone, Debug)]
pub struct Slowdown {
    /// The latest beliefs, oldest first.
    recent: VecDeque<f64>,
}

impl Slowdown {
    pub fn new(factor: f64) -> Self {
        Self { recent: [factor].into() }
    }

    /// The median, so that one join on unusual data does not decide.
    pub fn factor(&self) -> f64 {
        let mut sorted = Vec::from(self.recent.clone());
        sorted.sort_by(f64::total_cmp);
        (sorted[(sorted.len() - 1) / 2] * sorted[sorted.len() / 2]).sqrt()
    }

    /// Work has taken between so many times the price that it had under this belief.
    pub fn correct(&mut self, ratios: RangeInclusive<f64>) {
        let nearest = 1f64.max(*ratios.start()).min(*ratios.end());
        let is_confirmed = (1.0 / TOLERANCE..=TOLERANCE).contains(&nearest);
        self.recent.push_back(self.factor() * if is_confirmed { 1.0 } else { nearest });
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
    }
}

/// Strategies of one family share most of their kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct KernelFamily {
    algorithm: Algorithm,
    filter: Filter,
    compared_words: u32,
}

impl KernelFamily {
    fn of(&Strategy { algorithm, filter, work, .. }: &Strategy) -> Self {
        Self { algorithm, filter, compared_words: work.compared_words as u32 }
    }
}

#[derive(Clone, Debug)]
pub struct GpuProfile {
    /// Of all kernels but that for matrix units.
    pub slowdown: Slowdown,
    /// `None` without matrix units.
    pub matrix_slowdown: Option<Slowdown>,
    /// Whether four products of bytes take one instruction.
    pub has_byte_products: bool,
    /// What compiling a usual kernel takes.
    pub seconds_a_kernel: f64,
    /// The most that a strategy may have to bind at once.
    pub most_bytes: u64,
    compiled: HashSet<KernelFamily>,
}

impl GpuProfile {
    /// The H100 that the prices were taken on.
    pub fn reference(has_matrices: bool) -> Self {
        Self {
            slowdown: Slowdown::new(1.0),
            matrix_slowdown: has_matrices.then(|| Slowdown::new(1.0)),
            has_byte_products: true,
            seconds_a_kernel: 0.04,
            most_bytes: u64::MAX,
            compiled: HashSet::new(),
        }
    }

    pub fn guess(hardware: &Hardware) -> Self {
        let slowdown = guessed_slowdown(hardware);
        // Apple's matrix instructions run on the ordinary arithmetic units, as a software adapter's do.
        let matrix_handicap = match hardware.vendor {
            Vendor::Nvidia => 1.0,
            _ if hardware.kind == AdapterKind::Software => 8.0,
            Vendor::Apple => 7.0,
            Vendor::Other => 2.0,
        };
        let reference = Self::reference(false);
        Self {
            slowdown: Slowdown::new(slowdown),
            matrix_slowdown: hardware
                .has_matrices
                .then(|| Slowdown::new(slowdown * matrix_handicap)),
            has_byte_products: hardware.has_byte_products,
            seconds_a_kernel: match hardware.compiler {
                Compiler::Driver => reference.seconds_a_kernel,
                Compiler::Metal => 0.1,
                Compiler::Dxc => 0.2,
                Compiler::Fxc => 1.0,
            },
            ..reference
        }
    }

    /// For a strategy that both have to run. The first sets the pace.
    pub fn together(self, other: Self) -> Self {
        Self {
            matrix_slowdown: other.matrix_slowdown.and(self.matrix_slowdown),
            has_byte_products: self.has_byte_products && other.has_byte_products,
            most_bytes: self.most_bytes.min(other.most_bytes),
            ..self
        }
    }

    /// [Corrects](Slowdown::correct) the belief that prices `strategy`, but to no less than 1. A GPU that
    /// seems several times as fast as the reference has met a price that is too high. Believing it would
    /// put its other kernels ahead of its matrix units, and ahead of indexes that the host builds.
    pub fn correct(&mut self, strategy: &Strategy, ratios: RangeInclusive<f64>) {
        let on_matrices =
            self.matrix_slowdown.as_mut().filter(|_| strategy.matrix_kernel.is_some());
        let belief = on_matrices.unwrap_or(&mut self.slowdown);
        belief.correct(*ratios.start()..=ratios.end().max(1.0 / belief.factor()));
    }

    pub fn note_compiled(&mut self, strategy: &Strategy) {
        self.compiled.insert(KernelFamily::of(strategy));
    }

    /// What `strategy` would wait for its kernels.
    pub fn compiling_seconds(&self, strategy: &Strategy) -> f64 {
        if self.compiled.contains(&KernelFamily::of(strategy)) {
            return 0.0;
        }
        let for_matrices = strategy.matrix_kernel.map_or(0.0, |_| KERNELS_FOR_MATRICES);
        self.seconds_a_kernel * (KERNELS_A_FAMILY + for_matrices)
    }
}

/// By the peak rates of each class. An adapter does not tell its speed, but a card's memory grows with it.
fn guessed_slowdown(hardware: &Hardware) -> f64 {
    const APPLE_CLASSES: [(&str, f64); 3] = [("Ultra", 2.5), ("Max", 4.0), ("Pro", 8.0)];
    match hardware.kind {
        AdapterKind::Software => 5000.0,
        _ if hardware.vendor == Vendor::Apple => {
            let class = APPLE_CLASSES.iter().find(|(suffix, _)| hardware.name.ends_with(suffix));
            class.map_or(16.0, |&(_, slowdown)| slowdown)
        }
        AdapterKind::Discrete => match hardware.memory_bytes.map(|bytes| bytes >> 30) {
            Some(20..) => 1.0,
            Some(10..) => 2.0,
            Some(5..) | None => 4.0,
            Some(_) => 12.0,
        },
        AdapterKind::Integrated | AdapterKind::Other => 40.0,
    }
}
