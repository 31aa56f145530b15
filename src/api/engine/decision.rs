//! Where a join runs, and by which of its strategies.

use std::sync::Arc;

use super::Shared;
use super::device::Device;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::lock;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::Strategy;
use crate::candidates::vectors::probe::has_sound_matrices;
use crate::exec::Placement;
use crate::gpu::Gpu;
use crate::gpu::adapter::AdapterKind;
use crate::plan::{self, Choice, GpuProfile, Plan, Rates};

/// A plan, and what carrying it out needs.
pub(crate) struct Decision {
    pub plan: Plan,
    pub placement: Placement,
    forgone: f64,
}

impl Shared {
    pub fn decide(
        &self,
        strategies: &[Strategy],
        overrides: &Overrides,
        stays_on_device: bool,
        control: &Control,
    ) -> Result<Decision> {
        let threads = rayon::current_num_threads();
        let on_cpu = plan::choose(strategies, overrides, Rates::cpu(threads));
        let any_gpu = GpuProfile {
            threads,
            has_matrices: false,
            has_byte_products: false,
            most_bytes: u64::MAX,
        };
        let on_any_gpu = plan::choose_on_gpu(strategies, overrides, any_gpu);
        let saving = match (&on_cpu, &on_any_gpu) {
            (Some(cpu), Some(gpu)) => cpu.seconds - gpu.seconds,
            _ => f64::INFINITY,
        };
        // A trial of the hybrid is there to time a GPU.
        let urge = if overrides.trial_stride.is_some() { f64::INFINITY } else { saving };
        let (placement, device_reason) = self.place(urge, stays_on_device)?;
        let (device, choice) = match placement.gpus() {
            [] => ("cpu".into(), on_cpu),
            gpus => {
                let names: Vec<_> = gpus.iter().map(|gpu| gpu.adapter.name()).collect();
                (names.join(" + "), choose_on(gpus, strategies, overrides, control))
            }
        };
        let choice = choice.ok_or_else(|| refusal(&device, overrides))?;
        let on_gpu = !matches!(placement, Placement::Cpu);
        let plan = Plan { device, on_gpu, device_reason, choice };
        Ok(Decision { plan, placement, forgone: saving.max(0.0) })
    }

    /// Notes a decision that is carried out, and not only looked at.
    pub fn record(&self, decision: &Decision) {
        *lock(&self.forwent) += decision.forgone;
        tracing::debug!(plan = %decision.plan);
    }

    /// `saving` is the seconds by which an open GPU would beat the CPU.
    fn place(&self, saving: f64, stays_on_device: bool) -> Result<(Placement, String)> {
        let is_open = self.gpus.get().is_some() || self.request.given.is_some();
        let (placement, reason) = match self.device {
            _ if stays_on_device => {
                (Placement::Gpus(vec![self.gpu()?]), "the result stays on the GPU")
            }
            Device::Cpu => (Placement::Cpu, "the CPU was asked for"),
            #[cfg(test)]
            Device::Auto if self.open_gpus().iter().any(|gpu| gpu.faults.is_preferred()) => {
                (Placement::GpuThenCpu(self.gpu()?), "a test prefers the GPU")
            }
            Device::Auto if plan::gpu_pays(saving, is_open, *lock(&self.forwent)) => {
                match self.gpu() {
                    Ok(gpu) if gpu.adapter.kind() == AdapterKind::Software => {
                        (Placement::Cpu, "it beats a software adapter")
                    }
                    Ok(gpu) => (Placement::GpuThenCpu(gpu), "the join is large enough for a GPU"),
                    Err(error) => return Ok((Placement::Cpu, error.to_string())),
                }
            }
            Device::Auto => (Placement::Cpu, "the join is too small for a GPU"),
            _ => (Placement::Gpus(self.gpus()?), "a GPU was asked for"),
        };
        Ok((placement, reason.into()))
    }
}

/// One strategy serves all of them.
fn choose_on(
    gpus: &[Arc<Gpu>],
    strategies: &[Strategy],
    overrides: &Overrides,
    control: &Control,
) -> Option<Choice> {
    let is_alive = |gpu: &&Arc<Gpu>| gpu.check_alive().is_ok();
    let alive: Vec<_> = gpus.iter().filter(is_alive).cloned().collect();
    let gpus = if alive.is_empty() { gpus } else { &alive };
    // A stream has half of the budget, and its ring, two blocks and their staging share that.
    let most_bytes =
        gpus.iter().map(|gpu| (gpu.budget.limit() / 16).min(gpu.binding_limit)).min()?;
    let has_matrices = gpus.iter().all(|gpu| gpu.matrix_units.is_some());
    let has_byte_products = gpus.iter().all(|gpu| gpu.has_byte_products);
    let profile = GpuProfile {
        threads: rayon::current_num_threads(),
        has_matrices,
        has_byte_products,
        most_bytes,
    };
    let choice = plan::choose_on_gpu(strategies, overrides, profile)?;
    let is_sound = |kernel| gpus.iter().all(|gpu| has_sound_matrices(gpu, kernel, control));
    if choice.strategy.matrix_kernel.is_none_or(is_sound) {
        return Some(choice);
    }
    let others: Vec<_> =
        strategies.iter().filter(|it| it.matrix_kernel.is_none()).cloned().collect();
    plan::choose_on_gpu(&others, overrides, profile)
}

fn refusal(device: &str, overrides: &Overrides) -> Error {
    match overrides.tuning.filter {
        Some(Filter::Matrices) => {
            Error::invalid_option(format!("{device} has no matrix units that simjoin can use"))
        }
        _ => Error::new(
            ErrorKind::BudgetTooSmall,
            "the device budget is too small for the join as it is tuned",
        ),
    }
}
