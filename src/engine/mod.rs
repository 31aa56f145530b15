//! The engine: it owns the device, and decides where each join runs.

mod builder;

use std::sync::{Arc, Mutex, OnceLock};

use crate::base::algorithm::{Algorithm, Tuning};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::{Workers, lock};
use crate::driver::{Placement, Strategy};
use crate::gpu::Gpu;
use crate::gpu::adapters::{self, AdapterKind, Request};
use crate::plan::{self, Plan, Rates};
use crate::{Index, Join, Measure, Predicate, Task};
pub use builder::{Device, EngineBuilder};

/// Runs joins. Clones share the device, its compiled kernels and its budget, so keep one.
///
/// ```
/// use simjoin::{Engine, Euclidean, Vectors};
///
/// let towns = Vectors::new(&[0.0, 0.0, 3.0, 4.0, 9.0, 9.0], 2)?;
/// let wells = Vectors::new(&[3.0, 3.0], 2)?;
/// let engine = Engine::new();
///
/// let close = engine.self_join(&towns, Euclidean.within(5.0)).count().wait()?;
/// assert_eq!(close.get(), 1);
/// let served = engine.join(&towns, &wells, Euclidean.within(1.0)).counts().wait()?;
/// assert_eq!(served.as_slice(), [0, 1, 0]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    device: Device,
    request: Request,
    pub host_limit: Option<u64>,
    pub workers: Workers,
    gpu: OnceLock<Result<Arc<Gpu>>>,
    /// The seconds that a GPU would have saved so far, had it been open.
    forwent: Mutex<f64>,
}

/// A plan, and what carrying it out needs.
pub(crate) struct Decision {
    pub plan: Plan,
    pub placement: Placement,
    forgone: f64,
}

impl Engine {
    /// An automatic engine. It opens a GPU when a join first earns it, and until then costs nothing.
    pub fn new() -> Self {
        Self::builder().build_lazily()
    }

    /// Sets up an engine with other options.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Joins `items` with themselves. An item never matches itself; its duplicates do.
    pub fn self_join<'a, M: Measure>(
        &self,
        items: &M::Items<'a>,
        predicate: Predicate<M>,
    ) -> Join<'a> {
        Join::new(self, predicate.query(None, items))
    }

    /// Joins each of `left`, the queries, with each of `right`.
    pub fn join<'a, M: Measure>(
        &self,
        left: &M::Items<'a>,
        right: &M::Items<'a>,
        predicate: Predicate<M>,
    ) -> Join<'a> {
        Join::new(self, predicate.query(Some(left), right))
    }

    /// Builds an index to join with many times. It copies borrowed items, and keeps shared ones.
    pub fn index<'a, M: Measure>(
        &self,
        items: &M::Items<'a>,
        predicate: Predicate<M>,
    ) -> Task<'a, Index<M>> {
        Index::build(self, items, predicate)
    }

    /// The device memory that the engine holds now, in use or pooled.
    pub fn device_bytes(&self) -> u64 {
        self.0.open_gpu().map_or(0, |gpu| gpu.allocated_bytes())
    }

    /// Gives back all device memory that no running join needs. Indexes upload again on next use.
    pub fn trim(&self) {
        if let Some(gpu) = self.0.open_gpu() {
            gpu.trim();
        }
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("device", &self.0.device).finish_non_exhaustive()
    }
}

impl Shared {
    pub fn gpu(&self) -> Result<Arc<Gpu>> {
        if self.device == Device::Cpu {
            return Err(Error::new(
                ErrorKind::NoDevice,
                "this needs a GPU, and the engine is set to the CPU",
            ));
        }
        self.gpu.get_or_init(|| adapters::open(&self.request).map(Arc::new)).clone()
    }

    fn open_gpu(&self) -> Option<&Arc<Gpu>> {
        self.gpu.get()?.as_ref().ok()
    }

    pub fn decide(
        &self,
        strategies: &[Strategy],
        (algorithm, tuning): (Algorithm, &Tuning),
        stays_on_device: bool,
    ) -> Result<Decision> {
        let on_cpu =
            plan::choose(strategies, algorithm, tuning, Rates::cpu(rayon::current_num_threads()))?;
        let on_gpu = plan::choose(strategies, algorithm, tuning, Rates::GPU)?;
        let is_open = self.gpu.get().is_some() || self.request.given.is_some();
        let (placement, device_reason) = match self.device {
            _ if stays_on_device => {
                (Placement::Gpu(self.gpu()?), "the result stays on the GPU".into())
            }
            Device::Cpu => (Placement::Cpu, "the CPU was asked for".into()),
            Device::Gpu | Device::Named(_) => {
                (Placement::Gpu(self.gpu()?), "a GPU was asked for".into())
            }
            #[cfg(test)]
            Device::Auto if self.open_gpu().is_some_and(|gpu| gpu.faults.is_preferred()) => {
                (Placement::GpuThenCpu(self.gpu()?), "a test prefers the GPU".into())
            }
            Device::Auto if plan::gpu_pays(&on_cpu, &on_gpu, is_open, *lock(&self.forwent)) => {
                match self.gpu() {
                    Ok(gpu) if gpu.adapter.kind() == AdapterKind::Software => {
                        (Placement::Cpu, "it beats a software adapter".into())
                    }
                    Ok(gpu) => {
                        (Placement::GpuThenCpu(gpu), "the join is large enough for a GPU".into())
                    }
                    Err(error) => (Placement::Cpu, error.to_string()),
                }
            }
            Device::Auto => (Placement::Cpu, "the join is too small for a GPU".into()),
        };
        let forgone = (on_cpu.seconds - on_gpu.seconds).max(0.0);
        let plan = match &placement {
            Placement::Cpu => {
                Plan { device: "cpu".into(), on_gpu: false, device_reason, choice: on_cpu }
            }
            Placement::Gpu(gpu) | Placement::GpuThenCpu(gpu) => Plan {
                device: gpu.adapter.name().into(),
                on_gpu: true,
                device_reason,
                choice: on_gpu,
            },
        };
        Ok(Decision { plan, placement, forgone })
    }

    /// Notes a decision that is carried out, and not only looked at.
    pub fn record(&self, decision: &Decision) {
        *lock(&self.forwent) += decision.forgone;
        tracing::debug!(plan = %decision.plan);
    }
}
