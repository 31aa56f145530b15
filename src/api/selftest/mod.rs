//! A quick check of a GPU and its driver against the CPU engine.

mod comparison;
mod embedded;
mod packed;
mod vectors;

use std::fmt;

use crate::base::runtime::Stopwatch;
use crate::{Adapter, Device, Engine, EngineBuilder, Filter, Result};

/// What [`EngineBuilder::selftest`] found. Displayed, it is a report to paste into a bug tracker.
#[derive(Clone, Debug)]
pub struct SelfTest {
    adapter: Adapter,
    checks: Vec<(&'static str, Result<u64>)>,
    seconds: f64,
}

impl SelfTest {
    /// Whether the GPU gave the CPU's result in every check.
    pub fn passed(&self) -> bool {
        self.checks.iter().all(|(_, outcome)| outcome.is_ok())
    }

    /// The adapter that was tested.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }
}

impl fmt::Display for SelfTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (adapter, version, system) =
            (&self.adapter, env!("CARGO_PKG_VERSION"), std::env::consts::OS);
        writeln!(
            f,
            "simjoin {version} on {system}: {} ({}, {})",
            adapter.name(),
            adapter.backend(),
            adapter.driver()
        )?;
        for (name, outcome) in &self.checks {
            match outcome {
                Ok(pairs) => writeln!(f, "  ok      {name}: {pairs} pairs")?,
                Err(error) => writeln!(f, "  FAILED  {name}: {error}")?,
            }
        }
        write!(f, "{} in {:.1} s", if self.passed() { "passed" } else { "FAILED" }, self.seconds)
    }
}

impl EngineBuilder {
    /// Runs a few seconds of joins on this builder's GPU, a software one included, and compares
    /// every output with the CPU engine's. A difference or a fault is a failed check in the report.
    ///
    /// ```
    /// let report = simjoin::Engine::builder().selftest()?;
    /// assert!(report.passed(), "{report}");
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no adapter to test, or the builder is set to the CPU.
    pub fn selftest(self) -> Result<SelfTest> {
        let stopwatch = Stopwatch::start();
        let builder = self.forcing_a_gpu();
        let (roomy, reference) =
            (builder.clone().build()?, Engine::builder().device(Device::Cpu).build()?);
        let gpu = roomy.0.gpu()?;
        let mut tight = builder.device(Device::Gpu).device_budget(1 << 20);
        tight.request.given = Some((gpu.device.clone(), gpu.queue.clone()));
        let tight = tight.build()?;
        let on_vectors = vectors::CHECKS
            .iter()
            .filter(|check| check.filter != Filter::Matrices || gpu.matrix_units.is_some())
            .map(|check| {
                (
                    check.name,
                    check.run(if check.small_budget { &tight } else { &roomy }, &reference),
                )
            });
        let in_a_buffer = ("points in a buffer, and a frame", embedded::run(&roomy, &reference));
        let checks = on_vectors.chain([in_a_buffer]).chain(packed::run(&roomy, &reference));
        Ok(SelfTest {
            adapter: gpu.adapter.clone(),
            checks: checks.collect(),
            seconds: stopwatch.seconds(),
        })
    }
}
