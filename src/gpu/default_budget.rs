//! The device budget of an engine that was given none.

use super::adapter::AdapterKind;

pub fn default_budget(kind: AdapterKind, device: &wgpu::Device) -> u64 {
    // Any other kind shares the host's memory.
    if kind != AdapterKind::Discrete {
        return 512 << 20;
    }
    memory_of(device).map_or(2 << 30, |bytes| (bytes / 4).min(8 << 30))
}

/// wgpu does not tell how much memory a device has, but Vulkan does.
#[cfg(any(target_os = "linux", windows))]
fn memory_of(device: &wgpu::Device) -> Option<u64> {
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
fn memory_of(_: &wgpu::Device) -> Option<u64> {
    None
}
