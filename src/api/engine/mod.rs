//! The engine: it owns the device, and decides where each join runs.

pub mod builder;
mod decision;
mod device;
pub mod experience;

use std::sync::{Arc, Mutex, OnceLock};

use crate::base::error::Result;
use crate::base::runtime::Workers;
use crate::gpu::Gpu;
use crate::gpu::adapters::Request;
use experience::Experience;

pub use builder::EngineBuilder;
pub(crate) use decision::Decision;
pub use device::Device;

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
    gpus: OnceLock<Result<Vec<Arc<Gpu>>>>,
    pub experience: Mutex<Experience>,
}

impl Engine {
    /// The device memory that the engine holds now, in use or pooled, on all of its devices.
    pub fn device_bytes(&self) -> u64 {
        self.0.open_gpus().iter().map(|gpu| gpu.allocated_bytes()).sum()
    }

    /// Gives back all device memory that no running join needs. Indexes upload again on next use.
    ///
    /// ```
    /// let engine = simjoin::Engine::new();
    /// engine.trim();
    /// assert_eq!(engine.device_bytes(), 0);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    pub fn trim(&self) {
        self.0.open_gpus().iter().for_each(|gpu| gpu.trim());
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("device", &self.0.device).finish_non_exhaustive()
    }
}

impl Shared {
    /// Whether every join has to run on a GPU.
    pub fn needs_gpu(&self) -> bool {
        !matches!(self.device, Device::Auto | Device::Cpu)
    }

    /// The first, on which buffers and frames are.
    pub fn gpu(&self) -> Result<Arc<Gpu>> {
        Ok(self.gpus()?[0].clone())
    }

    /// At least one.
    pub fn gpus(&self) -> Result<Vec<Arc<Gpu>>> {
        self.gpus.get_or_init(|| self.device.open(&self.request)).clone()
    }

    pub fn open_gpus(&self) -> &[Arc<Gpu>] {
        self.gpus.get().and_then(|gpus| gpus.as_deref().ok()).unwrap_or_default()
    }
}
