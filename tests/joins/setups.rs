//! The engines that every case runs on.

use std::sync::{LazyLock, OnceLock};

use simjoin::interop::wgpu;
use simjoin::{Device, Engine, EngineBuilder, Euclidean, Filter, Tuning, Vectors};

pub const TINY_BUDGET: u64 = 1 << 20;
pub const NORMAL_BUDGET: u64 = 512 << 20;

pub struct Setup {
    pub name: &'static str,
    pub engine: Engine,
    /// `None` on the CPU.
    pub budget: Option<u64>,
    pub row_reader: OnceLock<wgpu::ComputePipeline>,
}

impl Setup {
    pub fn new(name: &'static str, builder: EngineBuilder, budget: u64) -> Self {
        Self::on(Device::Gpu, name, builder, budget)
    }

    pub fn on(device: Device, name: &'static str, builder: EngineBuilder, budget: u64) -> Self {
        let engine = builder
            .device(device)
            .device_budget(budget)
            .build()
            .expect("the tests need an adapter");
        Self { name, engine, budget: Some(budget), row_reader: OnceLock::new() }
    }

    /// Outputs are independent of the limits, so to save CI's time one setup of each budget checks them all.
    pub fn checks_every_output(&self) -> bool {
        !["gpu, tiny budget", "gpu, default limits"].contains(&self.name)
    }

    pub fn has_matrices(&self) -> bool {
        let join = self.engine.self_join(&Vectors::new(&[0.0], 1).unwrap(), Euclidean.within(1.0));
        join.tuning(Tuning::new().filter(Filter::Matrices)).plan().is_ok()
    }
}

/// For the least GPU that WebGPU allows.
pub fn plain_builder() -> EngineBuilder {
    Engine::builder().webgpu_limits(true).optional_features(false)
}

pub static SETUPS: LazyLock<[Setup; 5]> = LazyLock::new(|| {
    [
        Setup {
            name: "cpu",
            engine: Engine::builder().device(Device::Cpu).build().unwrap(),
            budget: None,
            row_reader: OnceLock::new(),
        },
        Setup::new("gpu", Engine::builder(), NORMAL_BUDGET),
        Setup::new("gpu, tiny budget", Engine::builder(), TINY_BUDGET),
        Setup::new("gpu, default limits", plain_builder(), NORMAL_BUDGET),
        Setup::new("gpu, default limits, tiny budget", plain_builder(), TINY_BUDGET),
    ]
});

/// All of them; or, to try many adapters in little time, those that `SIMJOIN_TEST_SETUP` names, with `|` between.
pub fn table_setups() -> Vec<&'static Setup> {
    let wanted = std::env::var("SIMJOIN_TEST_SETUP").ok();
    let setups: Vec<_> = SETUPS
        .iter()
        .filter(|setup| {
            wanted.as_ref().is_none_or(|names| names.split('|').any(|it| it == setup.name))
        })
        .collect();
    assert!(!setups.is_empty(), "no setup is called {wanted:?}");
    setups
}

/// The CPU engine, and a GPU with room to spare.
pub fn engines() -> [&'static Engine; 2] {
    [&SETUPS[0].engine, &SETUPS[1].engine]
}
