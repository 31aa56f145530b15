//! Whether a device multiplies and adds four pairs of bytes in one instruction.
//!
//! `dot4I8Packed` is no optional feature: it runs everywhere. But naga spells it out for Metal, for FXC,
//! and for a Vulkan driver without the extension, and a driver that has the extension may do the same.

/// `adapter` is that of `device`, if it is known.
pub fn are_fast(adapter: Option<&wgpu::Adapter>, device: &wgpu::Device) -> bool {
    match device.adapter_info().backend {
        wgpu::Backend::Vulkan => are_accelerated(device).unwrap_or(false),
        // DX12 does not tell. wgpu lists mesh shaders only under DXC and a shader model that has the
        // instruction, and the GPUs that have them are all recent enough to have it in hardware.
        wgpu::Backend::Dx12 => adapter
            .is_some_and(|it| it.features().contains(wgpu::Features::EXPERIMENTAL_MESH_SHADER)),
        _ => false,
    }
}

#[cfg(any(target_os = "linux", windows))]
fn are_accelerated(device: &wgpu::Device) -> Option<bool> {
    use ash::vk;

    let mut products = vk::PhysicalDeviceShaderIntegerDotProductProperties::default();
    // SAFETY: the handles are only read, while the guard keeps the device and its instance alive. The
    // query is part of Vulkan 1.1, and its struct of 1.3 or of the extension, both of which are checked.
    unsafe {
        let raw = device.as_hal::<wgpu::hal::api::Vulkan>()?;
        let (shared, physical) = (raw.shared_instance(), raw.raw_physical_device());
        let instance = shared.raw_instance();
        let version = instance.get_physical_device_properties(physical).api_version;
        let extension = ash::khr::shader_integer_dot_product::NAME;
        match version.min(shared.instance_api_version()) {
            ..vk::API_VERSION_1_1 => return None,
            vk::API_VERSION_1_3.. => {}
            _ if raw.enabled_device_extensions().contains(&extension) => {}
            _ => return None,
        }
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut products);
        instance.get_physical_device_properties2(physical, &mut properties);
    }
    Some(products.integer_dot_product4x8_bit_packed_signed_accelerated == vk::TRUE)
}

#[cfg(not(any(target_os = "linux", windows)))]
fn are_accelerated(_: &wgpu::Device) -> Option<bool> {
    None
}
