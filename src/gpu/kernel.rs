//! Compute pipelines, compiled on first use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Gpu;
use super::bindings::Bindings;
use super::compose::{Composed, Variant};
use super::kernel_cache::KernelCache;
use crate::base::error::Result;
use crate::base::runtime::{self, lock};

pub type Kernel = Arc<Pipeline>;

pub struct Pipeline {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) bindings: Bindings,
}

/// Each variant has its own lock, so that threads compile different ones at once and none twice.
#[derive(Default)]
pub struct Kernels(Mutex<HashMap<Variant, Arc<Mutex<Option<Kernel>>>>>);

impl Gpu {
    pub fn has_compiled(&self, variant: &Variant) -> bool {
        lock(&self.kernels.0).contains_key(variant)
    }

    pub fn kernel(&self, variant: Variant) -> Result<Kernel> {
        #[cfg(test)]
        self.faults.note_use(&variant, self.has_compiled(&variant));
        self.compiled(variant)
    }

    /// Runs `work`, such as an upload, while other threads compile the kernels that come after it.
    /// `work` is boxed, since these calls nest and each level would hold it three times on the stack.
    pub async fn while_compiling<T>(
        &self,
        variants: Vec<Variant>,
        work: runtime::Coroutine<'_, T>,
    ) -> T {
        let mut chores = Vec::new();
        for variant in variants {
            if !self.has_compiled(&variant) {
                lock(&self.kernels.0).entry(variant.clone()).or_default();
                // Whoever needs the kernel compiles it if this fails, and sees why.
                chores.push(move || _ = self.compiled(variant));
            }
        }
        runtime::with_chores(chores, work).await
    }

    #[cfg(test)]
    pub fn compiled_count(&self) -> usize {
        lock(&self.kernels.0).len()
    }

    fn compiled(&self, variant: Variant) -> Result<Kernel> {
        let entry = lock(&self.kernels.0).entry(variant.clone()).or_default().clone();
        let mut entry = lock(&entry);
        if let Some(kernel) = &*entry {
            return Ok(kernel.clone());
        }
        tracing::debug!(?variant, "compiling");
        let (composed, cache) =
            (variant.compose(), self.cache.as_ref().map(KernelCache::pipelines));
        let kernel = self.guarded(|| compile(&self.device, variant.path, &composed, cache))?;
        Ok(entry.insert(Arc::new(kernel)).clone())
    }
}

fn compile(
    device: &wgpu::Device,
    label: &'static str,
    composed: &Composed,
    cache: Option<&wgpu::PipelineCache>,
) -> Pipeline {
    let source = wgpu::ShaderSource::Wgsl(composed.wgsl.as_str().into());
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: only forced loop bounding is off, which is sound if every loop ends. Each loop in
    // `shaders/` counts up to a bound that it does not change, halves an interval, descends a tree,
    // clears a bit of a word, or moves on along finite lists. The queue's own loop ends too: each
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
    Pipeline { pipeline, bindings }
}
