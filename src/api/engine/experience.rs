//! What an engine has learned of its devices and of the CPU: by short trials, and from its joins.

use std::sync::Arc;

use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::{CAN_BLOCK, block_on};
use crate::base::stats::{Stats, Timing};
use crate::candidates::vectors::probe;
use crate::gpu::adapter::AdapterKind;
use crate::gpu::matrices::MatrixKernel;
use crate::gpu::memory::Scratch;
use crate::gpu::{Gpu, trial};
use crate::plan::{self, Choice, GpuProfile, Plan, Slowdown};

/// Shorter batches are mostly round trips, and say little of an engine's speed.
const LEAST_TELLING_SECONDS: f64 = 0.02;
/// A trial that comes this close to a guess confirms it.
const TRIAL_TOLERANCE: f64 = 2.0;
/// The weak discrete GPUs of laptops and office machines have less memory than this.
const LEAST_TRUSTED_BYTES: u64 = 7 << 30;

pub struct Experience {
    pub cpu: Slowdown,
    /// In the order of the engine's devices, once they are open.
    pub gpus: Vec<KnownGpu>,
    /// The seconds that a GPU has saved the joins so far, or would have with its kernels compiled.
    pub credit: f64,
}

impl Default for Experience {
    fn default() -> Self {
        Self { cpu: Slowdown::new(1.0), gpus: Vec::new(), credit: 0.0 }
    }
}

#[derive(Clone)]
pub struct KnownGpu {
    pub profile: GpuProfile,
    /// A software adapter that is forced stands in for a GPU in somebody's tests. So it gets the plans
    /// of the reference GPU, and no timing changes them.
    is_stand_in: bool,
    needs_trial: bool,
    needs_matrix_trial: bool,
}

impl KnownGpu {
    pub fn new(gpu: &Arc<Gpu>, is_forced: bool) -> Self {
        let hardware = gpu.hardware();
        let is_software = hardware.kind == AdapterKind::Software;
        let is_stand_in = is_software && is_forced;
        let mut profile = match is_stand_in {
            true => GpuProfile::reference(hardware.has_matrices),
            false => GpuProfile::guess(&hardware),
        };
        profile.has_byte_products = hardware.has_byte_products;
        // A stream has half of the budget, and its ring, two blocks and their staging share that.
        profile.most_bytes = (gpu.budget.limit() / 16).min(gpu.binding_limit);
        // A large discrete GPU hardly ever loses to the CPU, and a software adapter always does.
        let is_trusted = hardware.kind == AdapterKind::Discrete
            && hardware.memory_bytes >= Some(LEAST_TRUSTED_BYTES);
        // Planning is synchronous, so a browser runs no trial. Its joins correct the guess.
        let needs_trial = !is_software && !is_trusted && CAN_BLOCK;
        Self { profile, is_stand_in, needs_trial, needs_matrix_trial: !is_software }
    }

    /// Replaces the guess of its speed by a measurement, if that is due. A failure leaves the guess:
    /// the join will meet the same fault, and knows what to do about it.
    pub fn try_speed(&mut self, gpu: &Gpu, control: &Control) {
        if !std::mem::take(&mut self.needs_trial) {
            return;
        }
        let run =
            |scratch: Scratch| block_on(trial::seconds_a_turn(scratch.allocator, plan::TRIAL_TURN));
        let measured = Scratch::lend(gpu, control, run).map(|seconds| seconds / plan::TRIAL_TURN);
        let guessed = self.profile.slowdown.factor();
        adopt(&mut self.profile.slowdown, measured);
        // Matrix units are guessed in proportion to the rest.
        let change = self.profile.slowdown.factor() / guessed;
        let matrices = self.profile.matrix_slowdown.as_mut().filter(|_| self.needs_matrix_trial);
        matrices.into_iter().for_each(|it| *it = Slowdown::new(it.factor() * change));
    }

    /// The same for its matrix units, by `kernel`. If they fall short of the guess, so may the rest.
    pub fn try_matrices(&mut self, gpu: &Gpu, kernel: MatrixKernel, control: &Control) {
        let is_due = std::mem::take(&mut self.needs_matrix_trial);
        let Some(slowdown) = self.profile.matrix_slowdown.as_mut().filter(|_| is_due) else {
            return;
        };
        let (kernel, guessed) = (probe::shared_form(kernel), slowdown.factor());
        let reference = plan::matrix_pair_seconds(kernel.width);
        let measured =
            probe::seconds_a_pair(gpu, kernel, TRIAL_TOLERANCE * guessed * reference, control);
        adopt(slowdown, measured.map(|seconds| seconds / reference));
        self.needs_trial = slowdown.factor() > guessed;
        self.try_speed(gpu, control);
    }
}

fn adopt(belief: &mut Slowdown, measured: Result<f64>) {
    tracing::debug!(guessed = belief.factor(), ?measured, "tried a GPU's speed");
    let differs = |factor: &f64| (factor / belief.factor()).ln().abs() > TRIAL_TOLERANCE.ln();
    if let Some(factor) = measured.ok().filter(differs) {
        *belief = Slowdown::new(factor.max(1.0));
    }
}

impl Experience {
    /// Learns from a join that ran by `plan`, whose search the CPU was to do in `cpu_seconds`.
    pub fn learn(&mut self, plan: &Plan, cpu_seconds: f64, stats: &Stats, gpus: &[Arc<Gpu>]) {
        let Choice { strategy, price } = &plan.choice;
        let timings = stats.loads.iter().map(|load| load.timing).chain([stats.on_cpu]);
        // A price is for the estimated candidates, and an output may search several times.
        let priced =
            timings.map(|timing| timing.candidates).sum::<f64>().min(strategy.work.candidates);
        // Bounds on how many times as long as its price the search took, if that tells of the engine.
        let ratios = |timing: Timing, seconds: f64| {
            let expected = seconds * timing.candidates / priced;
            tracing::debug!(expected, ?timing, "timed a join");
            let most_seconds =
                if strategy.work.is_ceiling { f64::INFINITY } else { timing.most_seconds };
            // An algorithm that the planner would not pick may have a very rough price.
            let is_telling = !plan.is_forced
                && expected.is_normal()
                && timing.least_seconds.max(expected) >= LEAST_TELLING_SECONDS;
            is_telling.then(|| timing.least_seconds / expected..=most_seconds / expected)
        };
        if let Some(ratios) = ratios(stats.on_cpu, cpu_seconds) {
            self.cpu.correct(ratios);
        }
        for ((known, gpu), load) in self.gpus.iter_mut().zip(gpus).zip(&stats.loads) {
            let profile = &mut known.profile;
            profile.note_compiled(strategy);
            if known.is_stand_in {
                continue;
            }
            profile.seconds_a_kernel = gpu.seconds_a_kernel().unwrap_or(profile.seconds_a_kernel);
            if let Some(ratios) = ratios(load.timing, price.searching) {
                profile.correct(strategy, ratios);
            }
        }
    }
}
