//! Bind group layouts from a shader's declarations, and bind groups from buffers by name.

use super::buffer::Buffer;
use super::compose::{Access, Composed};

pub struct Bindings {
    pub layout: wgpu::BindGroupLayout,
    names: Vec<String>,
}

impl Bindings {
    pub fn new(device: &wgpu::Device, composed: &Composed, visibility: wgpu::ShaderStages) -> Self {
        let entry = |(binding, &(_, access)): (u32, &(String, Access))| {
            let ty = match access {
                Access::Uniform => wgpu::BufferBindingType::Uniform,
                _ => wgpu::BufferBindingType::Storage { read_only: access == Access::Read },
            };
            let ty =
                wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        };
        let entries: Vec<_> = (0..).zip(&composed.bindings).map(entry).collect();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("simjoin"),
            entries: &entries,
        });
        Self { layout, names: composed.bindings.iter().map(|(name, _)| name.clone()).collect() }
    }

    /// Picks the buffers that the shader declares, and ignores the others.
    pub fn bind(&self, device: &wgpu::Device, buffers: &[(&str, &Buffer)]) -> wgpu::BindGroup {
        let entry = |(binding, name): (u32, &String)| {
            let found = buffers.iter().find(|(given, _)| given == name);
            let (_, buffer) = found.unwrap_or_else(|| panic!("a shader needs the buffer {name}"));
            wgpu::BindGroupEntry { binding, resource: buffer.binding() }
        };
        let entries: Vec<_> = (0..).zip(&self.names).map(entry).collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("simjoin"),
            layout: &self.layout,
            entries: &entries,
        })
    }
}
