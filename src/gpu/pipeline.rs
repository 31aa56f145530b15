//! Compute pipelines, and their compilation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::bindings::Bindings;
use super::compose::{Composed, Variant};
use crate::base::runtime::Stopwatch;

pub type Kernel = Arc<CompiledKernel>;

pub struct CompiledKernel {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) bindings: Bindings,
    pub(super) compilation: Compilation,
}

/// How long a variant of the shader at `path` took to compile.
#[derive(Clone, Copy, Debug)]
pub struct Compilation {
    pub path: &'static str,
    pub seconds: f64,
}

/// Each variant has its own lock, so that threads compile different ones at once and none twice.
#[derive(Default)]
pub struct Kernels(pub(super) Mutex<HashMap<Variant, Arc<Mutex<Option<Kernel>>>>>);

pub fn compile(
    device: &wgpu::Device,
    label: &'static str,
    composed: &Composed,
    cache: Option<&wgpu::PipelineCache>,
) -> CompiledKernel {
    let stopwatch = Stopwatch::start();
    let source = wgpu::ShaderSource::Wgsl(composed.wgsl.as_str().into());
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: only forced loop bounding is off, which is sound if every loop ends. Each loop in
    // `shaders/` counts up to a bound that it does not change, halves an interval, descends a tree,
    // clears a bit of a word, or moves on along finite lists,
    // perhaps by a shared cursor. The queue's own loop ends too: each
    // turn starts with room, so some thread's walk moves on.
    let module = unsafe {
        device.create_shader_module_trusted(
            wgpu::ShaderModuleDescriptor { label: Some(label), source },
            checks,
        )
    };
    let bindings = Bindings::new(device, composed, wgpu::ShaderStages::COMPUTE);
    let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: Some(label),
        bind_group_layouts: &[Some(&bindings.layout)],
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
        cache,
    });
    let compilation = Compilation { path: label, seconds: stopwatch.seconds() };
    CompiledKernel { pipeline, bindings, compilation }
}
