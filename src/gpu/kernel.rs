//! A device's kernels, compiled on first use.

use std::sync::{Arc, Mutex};

use super::compose::Variant;
use super::device::Gpu;
use super::hardware::Compiler;
use super::kernel_cache::KernelCache;
use super::pipeline::{Compilation, Kernel, compile};
use crate::base::error::Result;
use crate::base::runtime::{self, lock};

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

    /// The median time that its kernels took to compile, once there are enough to tell.
    pub fn seconds_a_kernel(&self) -> Option<f64> {
        let seconds_of = |entry: &Arc<Mutex<Option<Kernel>>>| {
            Some(entry.try_lock().ok()?.as_ref()?.compilation.seconds)
        };
        let mut seconds: Vec<f64> = lock(&self.kernels.0).values().filter_map(seconds_of).collect();
        seconds.sort_by(f64::total_cmp);
        (seconds.len() >= 3).then(|| seconds[seconds.len() / 2])
    }

    /// Writes the kernel cache, if there is one.
    pub fn save_kernels(&self) {
        self.cache.iter().for_each(|cache| cache.save(&self.device));
    }

    pub fn compilations(&self) -> Vec<Compilation> {
        let entries: Vec<_> = lock(&self.kernels.0).values().cloned().collect();
        entries.iter().filter_map(|entry| Some(lock(entry).as_ref()?.compilation)).collect()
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
        let variant = if self.compiler == Compiler::Fxc { variant.for_fxc() } else { variant };
        let (composed, cache) =
            (variant.compose(), self.cache.as_ref().map(KernelCache::pipelines));
        let compile = || self.guarded(|| compile(&self.device, variant.path, &composed, cache));
        let kernel = self.budget.while_compiling(compile)?;
        Ok(entry.insert(Arc::new(kernel)).clone())
    }
}
