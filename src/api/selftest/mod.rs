//! A quick check of a GPU and its driver against the CPU engine.

mod comparison;
mod embedded;
mod inputs;
mod packed;
mod speed;
mod vectors;

use std::fmt;

use crate::base::error::Bytes;
use crate::base::runtime::{CAN_BLOCK, Stopwatch, block_on};
use crate::gpu::hardware::{Compiler, Hardware};
use crate::gpu::{Compilation, Gpu};
use crate::{Adapter, Device, Engine, EngineBuilder, Filter, Result};

/// What [`EngineBuilder::selftest`] found. Displayed, it is a report to paste into a bug tracker.
#[derive(Clone, Debug)]
pub struct SelfTest {
    adapter: Adapter,
    abilities: String,
    checks: Vec<(&'static str, Result<u64>)>,
    pub(crate) compilations: Vec<Compilation>,
    timings: speed::Timings,
    seconds: f64,
}

impl SelfTest {
    /// Whether the GPU gave the CPU's result in every check.
    pub fn passed(&self) -> bool {
        self.checks.iter().all(|(_, outcome)| outcome.is_ok())
            && self.timings.iter().all(|(_, outcome)| outcome.is_ok())
    }

    /// The adapter that was tested.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }
}

impl fmt::Display for SelfTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use std::env::consts::{ARCH, OS};
        let (adapter, version) = (&self.adapter, env!("CARGO_PKG_VERSION"));
        let (name, backend, driver) = (adapter.name(), adapter.backend(), adapter.driver());
        writeln!(f, "simjoin {version} on {OS} {ARCH}: {name} ({backend}, {driver})")?;
        writeln!(f, "{}", self.abilities)?;
        for (name, outcome) in &self.checks {
            match outcome {
                Ok(pairs) => writeln!(f, "  ok      {name}: {pairs} pairs")?,
                Err(error) => writeln!(f, "  FAILED  {name}: {error}")?,
            }
        }
        for (name, outcome) in &self.timings {
            match outcome {
                Ok(timing) => writeln!(f, "  speed   {name}: {timing}")?,
                Err(error) => writeln!(f, "  FAILED  {name}: {error}")?,
            }
        }
        let kernels = &self.compilations;
        if let Some(slowest) = kernels.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)) {
            let (count, sum) = (kernels.len(), kernels.iter().map(|it| it.seconds).sum::<f64>());
            let Compilation { path, seconds } = slowest;
            writeln!(f, "compiled {count} kernels in {sum:.1} s; {path} took {seconds:.2} s")?;
        }
        write!(f, "{} in {:.1} s", if self.passed() { "passed" } else { "FAILED" }, self.seconds)
    }
}

impl EngineBuilder {
    /// Runs a few seconds of joins on this builder's GPU, a software one included, and compares
    /// every output with the CPU engine's. A difference or a fault is a failed check in the report.
    /// The joins use every family of kernels that the planner can give that GPU.
    ///
    /// ```no_run
    /// let report = simjoin::Engine::builder().selftest()?;
    /// assert!(report.passed(), "{report}");
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no adapter to test, or the builder is set to the CPU.
    pub fn selftest(self) -> Result<SelfTest> {
        block_on(self.check_and_then(|_, _| Vec::new()))
    }

    /// As [`selftest`](Self::selftest), on the browser's GPU.
    ///
    /// # Errors
    /// As [`selftest`](Self::selftest).
    #[cfg(target_family = "wasm")]
    pub async fn selftest_async(mut self) -> Result<SelfTest> {
        self.request.ask_the_browser().await;
        self.check_and_then(|_, _| Vec::new()).await
    }

    /// As [`selftest`](Self::selftest), and the report also has the times of a few joins on the GPU
    /// and on the CPU. Those take some seconds more, and mean little unless the build is optimised.
    ///
    /// # Errors
    /// As [`selftest`](Self::selftest).
    pub fn selftest_with_speed(self) -> Result<SelfTest> {
        block_on(self.check_and_then(speed::run))
    }

    async fn check_and_then(
        self,
        time: fn(&Engine, &Engine) -> speed::Timings,
    ) -> Result<SelfTest> {
        let stopwatch = Stopwatch::start();
        let builder = self.forcing_a_gpu();
        let (roomy, reference) =
            (builder.clone().build()?, Engine::builder().device(Device::Cpu).build()?);
        let gpu = roomy.0.gpu()?;
        let mut tight = builder.device(Device::Gpu).device_budget(1 << 20);
        tight.request.given = Some((gpu.device.clone(), gpu.queue.clone()));
        let tight = tight.build()?;
        let on_vectors = vectors::CHECKS.iter().filter(|check| match check.filter {
            Filter::Matrices => gpu.matrix_units.is_some(),
            // FXC takes long over that kernel, and the planner never gives it to FXC.
            Filter::Bytes => gpu.hardware().compiler != Compiler::Fxc,
            _ => true,
        });
        let mut checks = Vec::new();
        for check in on_vectors {
            let engine = if check.small_budget { &tight } else { &roomy };
            checks.push((check.name, check.run(engine, &reference).await));
        }
        // Planning reads a caller's buffer synchronously.
        if CAN_BLOCK {
            checks
                .push(("points in a buffer, and a frame", embedded::run(&roomy, &reference).await));
        }
        checks.extend(packed::run(&roomy, &reference).await);
        Ok(SelfTest {
            adapter: gpu.adapter.clone(),
            abilities: abilities(&gpu),
            checks,
            compilations: gpu.compilations(),
            timings: time(&roomy, &reference),
            seconds: stopwatch.seconds(),
        })
    }
}

fn abilities(gpu: &Gpu) -> String {
    let (info, features) = (gpu.device.adapter_info(), gpu.device.features());
    let Hardware { kind, compiler, has_matrices, has_byte_products, .. } = gpu.hardware();
    format!(
        "kind: {kind:?}, compiler: {compiler:?}, subgroups: {} to {}, bindings: {}, CPU threads: {}\n\
         matrix units: {has_matrices}, byte products: {has_byte_products}, features: {}",
        info.subgroup_min_size,
        info.subgroup_max_size,
        Bytes(gpu.binding_limit),
        rayon::current_num_threads(),
        if features.is_empty() { "none".to_owned() } else { features.to_string() },
    )
}
