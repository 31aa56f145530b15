//! A quick check of a GPU and its driver against the CPU engine.

mod embedded;
mod packed;
mod vectors;

use std::fmt;

use crate::base::runtime::Stopwatch;
use crate::interop::neighbors_on_device;
use crate::{Adapter, Device, Engine, EngineBuilder, Error, Filter, Join, Result};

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

/// Numbers from 0 to 1, the same in every run.
fn random_numbers() -> impl FnMut() -> f64 {
    let mut state = 1u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn same(output: &str, is_same: bool) -> Result<()> {
    is_same
        .then_some(())
        .ok_or_else(|| Error::device_fault(format!("its {output} differ from the CPU's")))
}

fn compare_summaries([gpu, cpu]: [Join; 2], radius: f64) -> Result<()> {
    let totals = |join: &Join| join.clone().count_at(&[0.5 * radius, 0.8 * radius, radius]).wait();
    same("totals at several radii", totals(&gpu)?.as_slice() == totals(&cpu)?.as_slice())?;
    same("clusters", gpu.dbscan(5).wait()?.into_parts() == cpu.dbscan(5).wait()?.into_parts())
}

/// Returns the number of pairs.
fn compare(gpu: Join, cpu: Join) -> Result<u64> {
    let (pairs, rows) =
        (unordered_pairs(cpu.clone())?, cpu.clone().neighbors().wait()?.into_parts());
    same("totals", gpu.clone().count().wait()?.get() == pairs.len() as u64)?;
    same("pairs", unordered_pairs(gpu.clone())? == pairs)?;
    same("rows", gpu.clone().neighbors().wait()?.into_parts() == rows)?;
    let (offsets, ids) = neighbors_on_device(gpu).wait()?.read_back()?;
    same(
        "rows on the device",
        offsets.into_iter().map(u64::from).eq(rows.offsets) && ids == rows.ids,
    )?;
    Ok(pairs.len() as u64)
}

fn unordered_pairs(join: Join) -> Result<Vec<(u32, u32)>> {
    let mut pairs: Vec<_> = join.unordered().pairs().wait()?.iter().collect();
    pairs.sort_unstable();
    Ok(pairs)
}
