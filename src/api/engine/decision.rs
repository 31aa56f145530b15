//! Where a join runs, and by which of its strategies.

use std::sync::Arc;

use super::Shared;
use super::device::Device;
use super::experience::KnownGpu;
use crate::base::algorithm::Algorithm;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::lock;
use crate::base::stats::Stats;
use crate::base::tuning::{DeviceNeed, Filter, Overrides};
use crate::candidates::Strategy;
use crate::candidates::vectors::probe::has_sound_matrices;
use crate::exec::Placement;
use crate::gpu::Gpu;
use crate::plan::{self, Choice, GpuProfile, Host, Plan};

/// A GPU that was asked for is taken to be used again and again, so no kernel is too slow to compile.
const ENDLESS_CREDIT: f64 = f64::INFINITY;

/// A plan, and what carrying it out needs.
pub(crate) struct Decision {
    pub plan: Plan,
    pub placement: Placement,
    /// What the CPU's search is priced at.
    cpu_seconds: f64,
    /// What a GPU with all of its kernels compiled saves this join.
    saving: f64,
}

/// The outcome of weighing the engines.
struct Verdict {
    placement: Placement,
    reason: String,
    /// `None` if no strategy can run there.
    choice: Option<Choice>,
    saving: f64,
}

impl Verdict {
    fn new(placement: Placement, reason: impl ToString, choice: Option<Choice>) -> Self {
        Self { placement, reason: reason.to_string(), choice, saving: 0.0 }
    }
}

/// One join's strategies, and what they are weighed by.
#[derive(Clone, Copy)]
struct Weighing<'w> {
    engine: &'w Shared,
    strategies: &'w [Strategy],
    host: Host,
    control: &'w Control<'w>,
}

impl Shared {
    pub fn host(&self) -> Host {
        Host {
            threads: rayon::current_num_threads(),
            slowdown: lock(&self.experience).cpu.factor(),
        }
    }

    pub fn decide(
        &self,
        strategies: &[Strategy],
        overrides: &Overrides,
        control: &Control,
    ) -> Result<Decision> {
        let host = self.host();
        let credit = lock(&self.experience).credit;
        let weighing = Weighing { engine: self, strategies, host, control };
        let Verdict { placement, reason, choice, saving } = match (&self.device, overrides.devices)
        {
            (_, DeviceNeed::FirstGpu) => {
                weighing.forced(vec![self.gpu()?], "the result stays on the GPU")
            }
            (Device::Cpu, DeviceNeed::Any) => Verdict::new(
                Placement::Cpu,
                "the CPU was asked for",
                plan::choose_on_cpu(strategies, host),
            ),
            (Device::Auto, DeviceNeed::Any) => weighing.automatic(credit),
            _ => weighing.forced(self.gpus()?, "a GPU was asked for"),
        };
        let names: Vec<_> = placement.gpus().iter().map(|gpu| gpu.adapter.name()).collect();
        let device = if names.is_empty() { "cpu".into() } else { names.join(" + ") };
        let choice = choice.ok_or_else(|| refusal(&device, overrides))?;
        let cpu_seconds = plan::rival(&choice.strategy, host).price.searching;
        let (on_gpu, is_forced) = (!names.is_empty(), overrides.algorithm != Algorithm::Auto);
        let plan = Plan { device, on_gpu, device_reason: reason, choice, is_forced };
        Ok(Decision { plan, placement, cpu_seconds, saving })
    }

    /// Notes how a decision has turned out.
    pub fn learn(&self, decision: &Decision, stats: &Stats) {
        let Decision { plan, placement, cpu_seconds, saving } = decision;
        let mut experience = lock(&self.experience);
        experience.credit += saving;
        experience.learn(plan, *cpu_seconds, stats, placement.gpus());
    }

    /// The profile of `gpu` after `trials`. No lock is held while they run, so two joins may both run them.
    fn profile_after(&self, gpu: &Gpu, trials: impl FnOnce(&mut KnownGpu)) -> GpuProfile {
        let mut known = {
            let known = &mut lock(&self.experience).gpus;
            let unknown = self.open_gpus().iter().skip(known.len());
            known.extend(unknown.map(|gpu| KnownGpu::new(gpu, self.device != Device::Auto)));
            known[gpu.number].clone()
        };
        trials(&mut known);
        lock(&self.experience).gpus[gpu.number] = known.clone();
        known.profile
    }
}

impl Weighing<'_> {
    fn forced(self, gpus: Vec<Arc<Gpu>>, reason: &str) -> Verdict {
        let choice = self.choose_on(&gpus, ENDLESS_CREDIT, f64::INFINITY);
        Verdict::new(Placement::Gpus(gpus), reason, choice)
    }

    fn automatic(self, credit: f64) -> Verdict {
        let Self { engine, strategies, host, .. } = self;
        let on_cpu = plan::choose_on_cpu(strategies, host);
        let saving_on = |profile: &GpuProfile| {
            let on_gpu = plan::choose_on_gpu(strategies, profile, host, ENDLESS_CREDIT);
            plan::saving(on_cpu.as_ref(), on_gpu.as_ref())
        };
        let stay = |reason: &str, saving| Verdict {
            saving,
            ..Verdict::new(Placement::Cpu, reason, on_cpu.clone())
        };

        // No adapter is known before it is open, so until then the fastest stands in.
        let hope = saving_on(&GpuProfile::reference(false));
        let is_open = engine.gpus.get().is_some() || engine.request.given.is_some();
        if hope == 0.0 || !(is_open || plan::repays_opening(hope, credit)) {
            return stay("the join is too small for a GPU", hope);
        }
        let gpu = match engine.gpu().and_then(|gpu| gpu.check_alive().map(|()| gpu)) {
            Ok(gpu) => gpu,
            Err(error) => return stay(&error.to_string(), 0.0),
        };
        let cpu_seconds = on_cpu.as_ref().map_or(f64::INFINITY, |it| it.price.seconds());
        let on_gpu =
            self.choose_on(std::slice::from_ref(&gpu), plan::credit_once_open(credit), cpu_seconds);
        let saving = saving_on(&engine.profile_after(&gpu, |_| {}));
        match on_gpu.filter(|it| it.price.seconds() < cpu_seconds) {
            Some(choice) => {
                let placement =
                    Placement::GpuFirst { gpu, rival: plan::rival(&choice.strategy, host) };
                Verdict {
                    saving,
                    ..Verdict::new(placement, "the join is large enough for a GPU", Some(choice))
                }
            }
            None if saving > 0.0 => {
                stay("the join is too small to compile a GPU's kernels for", saving)
            }
            None => stay(&format!("it beats {}", gpu.adapter.name()), 0.0),
        }
    }

    /// One strategy serves all of `gpus`. Matrix units are tried only for a choice below `most_seconds`.
    fn choose_on(self, gpus: &[Arc<Gpu>], credit: f64, most_seconds: f64) -> Option<Choice> {
        let Self { engine, strategies, host, control } = self;
        let alive: Vec<_> = gpus.iter().filter(|gpu| gpu.check_alive().is_ok()).cloned().collect();
        let gpus = if alive.is_empty() { gpus } else { &alive };
        let profile_after = |trials: &dyn Fn(&mut KnownGpu, &Gpu)| {
            let profiles =
                gpus.iter().map(|gpu| engine.profile_after(gpu, |known| trials(known, gpu)));
            profiles.reduce(GpuProfile::together)
        };
        let mut profile = profile_after(&|known, gpu| known.try_speed(gpu, control))?;
        let choice = plan::choose_on_gpu(strategies, &profile, host, credit)?;
        let Some(kernel) =
            choice.strategy.matrix_kernel.filter(|_| choice.price.seconds() < most_seconds)
        else {
            return Some(choice);
        };
        // Only this kernel has been probed, so no other on matrix units may take its place.
        let is_sound = gpus.iter().all(|gpu| has_sound_matrices(gpu, kernel, control));
        let others = strategies.iter().filter(|it| it.matrix_kernel.is_none());
        let remaining: Vec<_> =
            others.chain(is_sound.then_some(&choice.strategy)).cloned().collect();
        if is_sound {
            profile = profile_after(&|known, gpu| known.try_matrices(gpu, kernel, control))?;
            profile.note_compiled(&choice.strategy);
        }
        plan::choose_on_gpu(&remaining, &profile, host, credit)
    }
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
