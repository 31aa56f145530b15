//! An engine's options.

use std::path::Path;
use std::sync::Arc;

use super::device::Device;
use super::{Engine, Shared};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::runtime::Workers;
use crate::gpu::adapter::PowerPreference;
use crate::gpu::adapters::Request;

/// Sets up an [`Engine`].
///
/// ```
/// use simjoin::{Engine, PowerPreference};
///
/// let modest = Engine::builder().power_preference(PowerPreference::LowPower);
/// let engine = modest.device_budget(64 << 20).host_limit(1 << 30).build()?;
/// let portable = Engine::builder().optional_features(false).webgpu_limits(true).build()?;
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct EngineBuilder {
    device: Device,
    pub(crate) request: Request,
    host_limit: Option<u64>,
    workers: Workers,
}

impl EngineBuilder {
    /// Where joins run. The default is [`Device::Auto`].
    pub fn device(mut self, device: Device) -> Self {
        self.device = device;
        self
    }

    /// Which GPU to take where there are several.
    pub fn power_preference(mut self, preference: PowerPreference) -> Self {
        self.request.preference = preference;
        self
    }

    /// The most memory of each device for indexes, pools, staging and all running joins together.
    ///
    /// The default is a quarter of the memory that the device draws on, up to 8 GiB: a discrete GPU's
    /// own, or else what the host has available when the device is opened. A discrete GPU gets 2 GiB
    /// where the back end does not tell. The least is 1 MiB. Larger inputs are joined block against block.
    pub fn device_budget(mut self, bytes: u64) -> Self {
        self.request.budget = Some(bytes);
        self
    }

    /// The largest result to collect in host memory. A larger one is an error, and can be streamed.
    ///
    /// The default is half of the memory available to the process when the join runs.
    pub fn host_limit(mut self, bytes: u64) -> Self {
        self.host_limit = Some(bytes);
        self
    }

    /// Whether to use optional features, such as matrix units. The default is on.
    pub fn optional_features(mut self, on: bool) -> Self {
        self.request.no_optional_features = !on;
        self
    }

    /// Whether to open the device with WebGPU's default limits, and not the adapter's own.
    pub fn webgpu_limits(mut self, on: bool) -> Self {
        self.request.webgpu_limits = on;
        self
    }

    /// Keeps compiled kernels in `folder` for later processes, where the back end has a pipeline cache.
    ///
    /// That is Vulkan, and it pays if the driver keeps no cache of its own. The driver trusts these
    /// files, so nobody else should be able to write there. A damaged file is replaced, and a folder
    /// that cannot be written is no error.
    pub fn kernel_cache(mut self, folder: impl AsRef<Path>) -> Self {
        self.request.kernel_cache = Some(folder.as_ref().into());
        self
    }

    /// Runs joins in a rayon pool of yours. `install` must call the work that it is given, once.
    ///
    /// ```
    /// let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let engine = simjoin::Engine::builder().thread_pool(move |work| pool.install(work)).build();
    /// ```
    pub fn thread_pool(
        mut self,
        install: impl Fn(&mut (dyn FnMut() + Send)) + Send + Sync + 'static,
    ) -> Self {
        self.workers = Workers(Some(Arc::new(install)));
        self
    }

    /// Builds the engine, and opens its device if one is forced.
    ///
    /// # Errors
    /// If the budget is too small, or a forced device does not exist or does not open.
    pub fn build(self) -> Result<Engine> {
        self.request.budget.map_or(Ok(()), Budget::check_limit)?;
        let engine = self.build_lazily();
        if !matches!(engine.0.device, Device::Auto | Device::Cpu) {
            engine.0.gpu()?;
        }
        Ok(engine)
    }

    /// As [`build`](Self::build), with the browser's GPU, which only an `async` call can open. Where there is
    /// no WebGPU, an automatic engine runs on the CPU.
    ///
    /// # Errors
    /// As [`build`](Self::build).
    #[cfg(target_family = "wasm")]
    pub async fn build_async(mut self) -> Result<Engine> {
        if self.device != Device::Cpu {
            self.request.ask_the_browser().await;
        }
        self.build()
    }

    pub(crate) fn forcing_a_gpu(self) -> Self {
        match self.chosen_device() {
            Device::Auto => self.device(Device::Gpu),
            _ => self,
        }
    }

    fn chosen_device(&self) -> Device {
        match (&self.device, std::env::var("SIMJOIN_DEVICE")) {
            // A text that means nothing is a name that no adapter has, which a join then reports.
            (Device::Auto, Ok(text)) => text.parse().unwrap_or(Device::Named(text)),
            (device, _) => device.clone(),
        }
    }

    pub(super) fn build_lazily(self) -> Engine {
        let device = self.chosen_device();
        let Self { request, host_limit, workers, .. } = self;
        Engine(Arc::new(Shared {
            device,
            request,
            host_limit,
            workers,
            gpus: Default::default(),
            experience: Default::default(),
        }))
    }
}

impl std::fmt::Debug for EngineBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EngineBuilder").field("device", &self.device).finish_non_exhaustive()
    }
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
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}
