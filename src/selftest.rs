//! A quick check of a GPU and its driver against the CPU engine.

use std::fmt;

use crate::base::runtime::Stopwatch;
use crate::interop::neighbors_on_device;
use crate::{
    Adapter, Algorithm, Device, Engine, EngineBuilder, Error, Euclidean, Filter, Join, Result,
    Tuning, Vectors,
};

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

struct Check {
    name: &'static str,
    algorithm: Algorithm,
    filter: Filter,
    /// Points and dimensions.
    shape: (usize, usize),
    /// Makes a coordinate of a number from 0 to 1.
    coordinate: fn(f64) -> f64,
    radius: f64,
    k: Option<usize>,
    small_budget: bool,
}

const CLOUD: Check = Check {
    name: "a cloud",
    algorithm: Algorithm::Grid,
    filter: Filter::PerQuery,
    shape: (20_000, 3),
    coordinate: |it| it,
    radius: 0.04,
    k: None,
    small_budget: false,
};

const TILES: Check = Check {
    name: "tiles of products",
    algorithm: Algorithm::Directory,
    filter: Filter::Products,
    shape: (1500, 33),
    radius: 1.8,
    ..CLOUD
};

const NEAREST: Check = Check {
    name: "the nearest in a tree",
    algorithm: Algorithm::Tree,
    shape: (8000, 3),
    radius: f64::INFINITY,
    k: Some(8),
    ..CLOUD
};

const CHECKS: [Check; 12] = [
    CLOUD,
    Check {
        name: "ties on a lattice",
        shape: (8000, 3),
        coordinate: |it| (it * 24.0).floor(),
        radius: 2.0,
        ..CLOUD
    },
    Check {
        name: "ties that only f64 settles",
        shape: (8000, 3),
        coordinate: |it| (it * 24.0).floor() * 0.1,
        radius: 0.2,
        ..CLOUD
    },
    Check {
        name: "far from the origin",
        shape: (8000, 3),
        coordinate: |it| it + 1e9 * it.round(),
        ..CLOUD
    },
    Check { name: "long rows", shape: (1200, 3), radius: 0.7, ..CLOUD },
    TILES,
    Check { name: "tiles of differences", filter: Filter::Differences, ..TILES },
    Check { name: "matrix units", filter: Filter::Matrices, ..TILES },
    Check { name: "several blocks", small_budget: true, ..CLOUD },
    NEAREST,
    Check { name: "the nearest in a grid", algorithm: Algorithm::Hybrid, ..NEAREST },
    Check {
        name: "the nearest in tiles",
        algorithm: Algorithm::NestedLoop,
        filter: Filter::Products,
        shape: TILES.shape,
        ..NEAREST
    },
];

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
        let mut tight = builder.device_budget(1 << 20);
        tight.request.given = Some((gpu.device.clone(), gpu.queue.clone()));
        let tight = tight.build()?;
        let checks = CHECKS
            .iter()
            .filter(|check| check.filter != Filter::Matrices || gpu.matrix_units.is_some())
            .map(|check| {
                (
                    check.name,
                    check.run(if check.small_budget { &tight } else { &roomy }, &reference),
                )
            });
        Ok(SelfTest {
            adapter: gpu.adapter.clone(),
            checks: checks.collect(),
            seconds: stopwatch.seconds(),
        })
    }
}

impl Check {
    fn run(&self, gpu: &Engine, cpu: &Engine) -> Result<u64> {
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 11) as f64 / (1u64 << 53) as f64
        };
        let coordinates: Vec<f64> =
            (0..self.shape.0 * self.shape.1).map(|_| (self.coordinate)(random())).collect();
        let points = Vectors::shared(coordinates, self.shape.1)?;
        let join = |engine: &Engine| {
            let within = Euclidean.within(self.radius);
            let join = engine.self_join(&points, self.k.map_or(within, |k| within.nearest(k)));
            let tuned =
                join.clone().algorithm(self.algorithm).tuning(Tuning::new().filter(self.filter));
            if std::ptr::eq(engine, gpu) { tuned } else { join }
        };
        let same = |output: &str, is_same: bool| match is_same {
            true => Ok(()),
            false => Err(Error::device_fault(format!("its {output} differ from the CPU's"))),
        };

        let (pairs, rows) =
            (unordered_pairs(join(cpu))?, join(cpu).neighbors().wait()?.into_parts());
        same("totals", join(gpu).count().wait()?.get() == pairs.len() as u64)?;
        same("pairs", unordered_pairs(join(gpu))? == pairs)?;
        same("rows", join(gpu).neighbors().wait()?.into_parts() == rows)?;
        let (offsets, ids) = neighbors_on_device(join(gpu)).wait()?.read_back()?;
        same(
            "rows on the device",
            offsets.into_iter().map(u64::from).eq(rows.offsets) && ids == rows.ids,
        )?;
        Ok(pairs.len() as u64)
    }
}

fn unordered_pairs(join: Join) -> Result<Vec<(u32, u32)>> {
    let mut pairs: Vec<_> = join.unordered().pairs().wait()?.iter().collect();
    pairs.sort_unstable();
    Ok(pairs)
}
