//! What a device says of itself, from which its speed is guessed and its default budget follows.

use super::adapter::AdapterKind;
use crate::base::host_limit::available_memory;

const NVIDIA: u32 = 0x10de;
/// More memory than this makes no join faster.
const MOST_DEFAULT_BUDGET: u64 = 8 << 30;
const LEAST_DEFAULT_BUDGET: u64 = 64 << 20;
/// What a discrete GPU is taken to have where the back end does not tell.
const USUAL_DEVICE_MEMORY: u64 = 8 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Nvidia,
    Apple,
    Other,
}

impl Vendor {
    pub fn of(info: &wgpu::AdapterInfo) -> Self {
        match info.vendor {
            NVIDIA => Self::Nvidia,
            // Metal reports no vendor.
            _ if info.name.starts_with("Apple") => Self::Apple,
            _ => Self::Other,
        }
    }
}

/// What turns a shader into the driver's input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compiler {
    /// Vulkan's drivers take naga's output as it is.
    Driver,
    Metal,
    Dxc,
    Fxc,
}

impl Compiler {
    /// wgpu does not name its compiler for DX12, but only DXC gives an adapter subgroups.
    pub fn of(backend: wgpu::Backend, features: wgpu::Features) -> Self {
        match backend {
            wgpu::Backend::Dx12 if features.contains(wgpu::Features::SUBGROUP) => Self::Dxc,
            wgpu::Backend::Dx12 => Self::Fxc,
            wgpu::Backend::Metal => Self::Metal,
            _ => Self::Driver,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Hardware<'h> {
    pub name: &'h str,
    pub kind: AdapterKind,
    pub vendor: Vendor,
    pub memory_bytes: Option<u64>,
    pub compiler: Compiler,
    pub has_matrices: bool,
    pub has_byte_products: bool,
}

/// The device budget of an engine that was given none.
pub fn default_budget(kind: AdapterKind, device: &wgpu::Device) -> u64 {
    budget_within(kind, memory_of(device), available_memory())
}

/// A quarter of the memory that the device draws on. Any kind but a discrete GPU shares the host's,
/// half of which a result may take.
fn budget_within(kind: AdapterKind, device_memory: Option<u64>, host_memory: Option<u64>) -> u64 {
    let memory = match kind {
        AdapterKind::Discrete => device_memory,
        // Its own heap may be a small reserve beside the shared one, and so says nothing.
        _ => host_memory,
    };
    (memory.unwrap_or(USUAL_DEVICE_MEMORY) / 4).clamp(LEAST_DEFAULT_BUDGET, MOST_DEFAULT_BUDGET)
}

/// wgpu does not tell how much memory a device has, but Vulkan does.
#[cfg(any(target_os = "linux", windows))]
pub fn memory_of(device: &wgpu::Device) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are only read, while the guard keeps the device and its instance alive.
    let memory = unsafe {
        let raw = device.as_hal::<wgpu::hal::api::Vulkan>()?;
        raw.shared_instance()
            .raw_instance()
            .get_physical_device_memory_properties(raw.raw_physical_device())
    };
    let heaps = memory.memory_heaps.iter().take(memory.memory_heap_count as usize);
    heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).max()
}

#[cfg(not(any(target_os = "linux", windows)))]
pub fn memory_of(_: &wgpu::Device) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::AdapterKind::{Discrete, Integrated, Software};
    use super::budget_within;

    #[test]
    fn a_budget_follows_the_memory_that_its_device_draws_on() {
        const GIB: u64 = 1 << 30;
        assert_eq!(budget_within(Discrete, Some(4 * GIB), Some(64 * GIB)), GIB);
        assert_eq!(budget_within(Discrete, Some(80 * GIB), Some(GIB)), 8 * GIB);
        assert_eq!(budget_within(Discrete, None, Some(GIB)), 2 * GIB);
        assert_eq!(budget_within(Integrated, Some(GIB / 2), Some(24 * GIB)), 6 * GIB);
        assert_eq!(budget_within(Integrated, Some(16 * GIB), Some(GIB)), GIB / 4);
        assert_eq!(budget_within(Software, None, Some(GIB / 16)), GIB / 16);
    }
}
