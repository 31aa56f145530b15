//! Finding an adapter and opening its device.

use std::panic::catch_unwind;
use std::path::PathBuf;

use super::adapter::{Adapter, AdapterKind, PowerPreference};
use super::byte_products;
use super::device::Gpu;
use super::guard::unpanicked;
use super::hardware::Compiler;
use super::kernel_cache::{self, KernelCache};
use super::matrices::{self, MatrixUnits};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::{CAN_BLOCK, block_on};

/// The adapters of this machine, fastest kind first.
///
/// ```
/// for adapter in simjoin::adapters() {
///     println!("{} on {}", adapter.name(), adapter.backend());
/// }
/// # Ok::<(), simjoin::Error>(())
/// ```
pub fn adapters() -> Vec<Adapter> {
    ranked(PowerPreference::default()).into_iter().map(|(_, adapter)| adapter).collect()
}

fn ranked(preference: PowerPreference) -> Vec<(wgpu::Adapter, Adapter)> {
    if !CAN_BLOCK {
        return Vec::new();
    }
    let found = catch_unwind(|| {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(descriptor.with_env());
        block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY))
    });
    let described = |adapter: wgpu::Adapter| {
        let description = Adapter::describe(adapter.get_info());
        (adapter, description)
    };
    let mut found: Vec<_> = found.unwrap_or_default().into_iter().map(described).collect();
    found.sort_by_key(|(_, adapter)| match (adapter.kind(), preference) {
        (AdapterKind::Integrated, PowerPreference::LowPower) => 0,
        (kind, _) => 1 + kind as u8,
    });
    found
}

/// Which adapter to open, and how.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub name: Option<String>,
    /// In [`adapters`].
    pub number: Option<usize>,
    pub preference: PowerPreference,
    pub webgpu_limits: bool,
    pub no_optional_features: bool,
    pub budget: Option<u64>,
    pub kernel_cache: Option<PathBuf>,
    /// The caller's device, to use in place of any adapter.
    pub given: Option<(wgpu::Device, wgpu::Queue)>,
    /// The adapter of that device, if the caller named it.
    pub given_adapter: Option<wgpu::Adapter>,
    #[cfg(test)]
    pub poses_as_fxc: bool,
}

/// Opens the best adapter that meets `request` and works.
pub fn open(request: &Request) -> Result<Gpu> {
    if let Some((device, queue)) = &request.given {
        let gpu = request.equip(request.given_adapter.as_ref(), device.clone(), queue.clone())?;
        return if request.accepts(&gpu.adapter) {
            Ok(gpu)
        } else {
            Err(request.refusal(&[&gpu.adapter]))
        };
    }
    let found = ranked(if request.number.is_some() {
        PowerPreference::default()
    } else {
        request.preference
    });
    let wanted = request.number.map_or(&found[..], |at| found.get(at..=at).unwrap_or_default());
    let mut failure = None;
    for (adapter, description) in wanted.iter().filter(|(_, adapter)| request.accepts(adapter)) {
        let with_matrices =
            !request.no_optional_features && adapter.features().contains(matrices::FEATURES);
        let mut features = adapter.features() & kernel_cache::FEATURE;
        if request.kernel_cache.is_none() || request.no_optional_features {
            features = Default::default();
        }
        let descriptor = |with_matrices| wgpu::DeviceDescriptor {
            label: Some("simjoin"),
            required_features: if with_matrices { features | matrices::FEATURES } else { features },
            // SAFETY: this accepts that wgpu may check uses of cooperative matrices too little. The
            // one kernel that has them keeps every fragment inside whole panels of its buffers.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            required_limits: if request.webgpu_limits {
                wgpu::Limits::default()
            } else {
                adapter.limits()
            },
            // Small allocator blocks keep what the driver reserves close to the budget.
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let open = |with_matrices| {
            let request = || block_on(adapter.request_device(&descriptor(with_matrices)));
            unpanicked(request)?.map_err(Error::device_fault)
        };
        // Lavapipe with subgroups of 4 lists matrices and then refuses them, at which wgpu panics.
        let opened = open(with_matrices)
            .or_else(|error| if with_matrices { open(false) } else { Err(error) })
            .map_err(|cause| {
                Error::new(
                    ErrorKind::NoDevice,
                    format!("cannot open {}: {cause}", description.name()),
                )
            });
        match opened.and_then(|(device, queue)| request.equip(Some(adapter), device, queue)) {
            Ok(gpu) => return Ok(gpu),
            Err(error) => _ = failure.get_or_insert(error),
        }
    }
    Err(failure.unwrap_or_else(|| {
        request.refusal(&found.iter().map(|(_, adapter)| adapter).collect::<Vec<_>>())
    }))
}

impl Request {
    /// Opens the browser's GPU, if it has one that opens, as the [given](Self::given) device.
    #[cfg(target_family = "wasm")]
    pub async fn ask_the_browser(&mut self) {
        if self.given.is_some() || !wgpu::util::is_browser_webgpu_supported().await {
            return;
        }
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let power_preference = match self.preference {
            PowerPreference::HighPerformance => wgpu::PowerPreference::HighPerformance,
            PowerPreference::LowPower => wgpu::PowerPreference::LowPower,
        };
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let Ok(adapter) = instance.request_adapter(&options).await else { return };
        // Only these two speed a join up, and a browser may know limits by other names than wgpu does.
        let offered = if self.webgpu_limits { wgpu::Limits::default() } else { adapter.limits() };
        let required_limits = wgpu::Limits {
            max_buffer_size: offered.max_buffer_size,
            max_storage_buffer_binding_size: offered.max_storage_buffer_binding_size,
            ..Default::default()
        };
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("simjoin"),
            required_limits,
            ..Default::default()
        };
        self.given = adapter.request_device(&descriptor).await.ok();
    }

    fn equip(
        &self,
        adapter: Option<&wgpu::Adapter>,
        device: wgpu::Device,
        queue: wgpu::Queue,
    ) -> Result<Gpu> {
        let mut gpu = Gpu::new(device, queue, self.budget)?;
        if let Some(adapter) = adapter {
            gpu.compiler = Compiler::of(adapter.get_info().backend, adapter.features());
        }
        #[cfg(test)]
        if self.poses_as_fxc {
            gpu.compiler = Compiler::Fxc;
        }
        gpu.has_byte_products = byte_products::are_fast(adapter, &gpu.device);
        let adapter = adapter.filter(|_| !self.no_optional_features);
        gpu.matrix_units = adapter.and_then(|adapter| MatrixUnits::of(adapter, &gpu.device));
        gpu.cache =
            self.kernel_cache.as_ref().and_then(|folder| KernelCache::open(&gpu.device, folder));
        Ok(gpu)
    }

    fn refusal(&self, found: &[&Adapter]) -> Error {
        let names = found.iter().map(|adapter| adapter.name()).collect::<Vec<_>>().join(", ");
        let message = match (&self.name, self.number) {
            (_, Some(number)) if !found.is_empty() => {
                format!("there is no gpu:{number}; from 0, there are {names}")
            }
            (Some(name), _) if !found.is_empty() => {
                format!("no adapter's name contains `{name}`; found {names}")
            }
            _ if !CAN_BLOCK => {
                "there is no WebGPU adapter, or `build_async` did not ask for it".to_owned()
            }
            _ => "found no GPU adapter, not even a software one".to_owned(),
        };
        Error::new(ErrorKind::NoDevice, message)
    }

    fn accepts(&self, adapter: &Adapter) -> bool {
        let named = |name: &String| adapter.name().to_lowercase().contains(&name.to_lowercase());
        self.name.as_ref().is_none_or(named)
    }
}
