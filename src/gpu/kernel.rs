//! Compute pipelines, compiled on first use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Gpu;
use super::compose::{Access, Composed, Variant};
use crate::base::error::Result;
use crate::base::runtime::lock;

pub type Kernel = Arc<Pipeline>;

pub struct Pipeline {
    pub(super) label: &'static str,
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) binding_names: Vec<String>,
}

/// Each variant has its own lock, so that threads compile different ones at once and none twice.
#[derive(Default)]
pub struct Kernels(Mutex<HashMap<Variant, Arc<Mutex<Option<Kernel>>>>>);

impl Gpu {
    pub fn kernel(&self, variant: Variant) -> Result<Kernel> {
        let entry = lock(&self.kernels.0).entry(variant.clone()).or_default().clone();
        let mut entry = lock(&entry);
        if let Some(kernel) = &*entry {
            return Ok(kernel.clone());
        }
        tracing::debug!(?variant, "compiling");
        let composed = variant.compose();
        let kernel = self.guarded(|| compile(&self.device, variant.path, composed))?;
        Ok(entry.insert(Arc::new(kernel)).clone())
    }
}

fn compile(device: &wgpu::Device, label: &'static str, composed: Composed) -> Pipeline {
    let source = wgpu::ShaderSource::Wgsl(composed.wgsl.into());
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: only forced loop bounding is off, which is sound if every loop ends. Each loop in
    // `shaders/` counts up to a bound that it does not change, or halves an interval.
    let module = unsafe {
        device.create_shader_module_trusted(
            wgpu::ShaderModuleDescriptor { label: Some(label), source },
            checks,
        )
    };
    let entries: Vec<_> =
        (0..).zip(&composed.bindings).map(|(at, (_, access))| layout_entry(at, *access)).collect();
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some(label),
        entries: &entries,
    });
    let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: Some(label),
        bind_group_layouts: &[Some(&layout)],
        immediate_size: 0,
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(label),
        layout: Some(&pipeline_layout),
        module: &module,
        entry_point: Some("main"),
        // The kernels write workgroup memory before they read it, and Metal clears it slowly.
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[],
            zero_initialize_workgroup_memory: false,
        },
        cache: None,
    });
    let binding_names = composed.bindings.into_iter().map(|(name, _)| name).collect();
    Pipeline { label, pipeline, layout, binding_names }
}

fn layout_entry(binding: u32, access: Access) -> wgpu::BindGroupLayoutEntry {
    let ty = match access {
        Access::Uniform => wgpu::BufferBindingType::Uniform,
        _ => wgpu::BufferBindingType::Storage { read_only: access == Access::Read },
    };
    wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    }
}
