//! What the public API tells of an adapter.

/// What sort of hardware an [`Adapter`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdapterKind {
    /// A GPU with its own memory.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A virtual or unknown GPU.
    Other,
    /// A driver that runs on the CPU, such as lavapipe, SwiftShader or WARP.
    Software,
}

/// Which GPU to take where there are several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PowerPreference {
    /// A discrete GPU first.
    #[default]
    HighPerformance,
    /// An integrated GPU first.
    LowPower,
}

/// A description of one GPU, as one back end presents it.
#[derive(Clone, Debug)]
pub struct Adapter {
    name: String,
    kind: AdapterKind,
    backend: &'static str,
    driver: String,
}

impl Adapter {
    pub(super) fn describe(info: wgpu::AdapterInfo) -> Self {
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Other,
        };
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        // A browser may keep its GPU's name to itself.
        let name = if info.name.is_empty() { "WebGPU".into() } else { info.name };
        Self { name, kind, backend: info.backend.to_str(), driver }
    }

    /// The name that [`Device::Named`](crate::Device::Named) matches.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What sort of hardware it is.
    pub fn kind(&self) -> AdapterKind {
        self.kind
    }

    /// `vulkan`, `metal`, `dx12` or `webgpu`.
    pub fn backend(&self) -> &str {
        self.backend
    }

    /// The driver's name and version, where it gives them.
    pub fn driver(&self) -> &str {
        &self.driver
    }
}
