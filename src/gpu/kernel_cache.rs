//! The driver's compiled kernels in a file: a checksum, and then whatever wgpu gives.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::guard::guarded;
use crate::base::whole_file;

pub const FEATURE: wgpu::Features = wgpu::Features::PIPELINE_CACHE;

pub struct KernelCache {
    pipelines: wgpu::PipelineCache,
    path: PathBuf,
    may_have_grown: AtomicBool,
}

impl KernelCache {
    pub fn open(device: &wgpu::Device, folder: &Path) -> Option<Self> {
        let name = wgpu::util::pipeline_cache_key(&device.adapter_info());
        let path = folder.join(name.filter(|_| device.features().contains(FEATURE))?);
        let file = std::fs::read(&path).unwrap_or_default();
        let whole = file.split_first_chunk().filter(|(sum, data)| **sum == checksum(data));
        let descriptor = wgpu::PipelineCacheDescriptor {
            label: Some("simjoin"),
            data: whole.map(|(_, data)| data),
            fallback: true,
        };
        // SAFETY: the checksum shows that these bytes came from `get_data`, in a folder that the caller
        // trusts. wgpu and the driver refuse those of another version.
        let create = || unsafe { device.create_pipeline_cache(&descriptor) };
        Some(Self { pipelines: guarded(device, create).ok()?, path, may_have_grown: false.into() })
    }

    /// For one more kernel.
    pub fn pipelines(&self) -> &wgpu::PipelineCache {
        self.may_have_grown.store(true, Ordering::Relaxed);
        &self.pipelines
    }

    /// Writes the file, if the cache has changed.
    pub fn save(&self, device: &wgpu::Device) {
        let Self { pipelines, path, may_have_grown } = self;
        if !may_have_grown.swap(false, Ordering::Relaxed) {
            return;
        }
        let Ok(Some(data)) = guarded(device, || pipelines.get_data()) else { return };
        let content = [&checksum(&data), &data[..]].concat();
        if std::fs::read(path).is_ok_and(|former| former == content) {
            return;
        }
        let written = std::fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| whole_file::replace(path, |file| file.write_all(&content)));
        _ = written.inspect_err(|error| tracing::warn!(%error, "cannot save the kernels"));
    }
}

fn checksum(data: &[u8]) -> [u8; 4] {
    crc32fast::hash(data).to_le_bytes()
}
