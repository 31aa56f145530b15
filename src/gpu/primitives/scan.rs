//! An exclusive prefix sum of `u32`s, in place.

use crate::base::error::Result;
use crate::gpu::compose::{GROUP_SIZE, ROW_OF_GROUPS, Variant};
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::pipeline::Kernel;
use crate::gpu::recorder::Recorder;
use crate::gpu::structs::shader_struct;

const PER_THREAD: u32 = 4;
/// Each workgroup adds up the totals of those before it, so there must be few. In one row, none
/// is launched in surplus.
const MOST_GROUPS: u32 = ROW_OF_GROUPS;

shader_struct! {
    pub struct ScanSizes as "ScanSizes" {
        len: u32,
        span: u32,
    }
}

pub fn variants() -> [Variant; 2] {
    ["gpu/scan_reduce.wgsl", "gpu/scan_apply.wgsl"]
        .map(|path| Variant::of(path).with("PER_THREAD", PER_THREAD))
}

pub struct PrefixSum {
    reduce: Kernel,
    apply: Kernel,
    sizes: Buffer,
    totals: Buffer,
    groups: u32,
}

impl PrefixSum {
    pub fn scratch_bytes() -> u64 {
        allocated_size(4 * u64::from(MOST_GROUPS)) + allocated_size(8)
    }

    pub fn new(allocator: Allocator, len: u32) -> Result<Self> {
        let [reduce, apply] = variants();
        let span = len.div_ceil(MOST_GROUPS).max(1).next_multiple_of(GROUP_SIZE * PER_THREAD);
        Ok(Self {
            reduce: allocator.gpu.kernel(reduce)?,
            apply: allocator.gpu.kernel(apply)?,
            sizes: allocator.uniform(&ScanSizes { len, span })?,
            totals: allocator.words(MOST_GROUPS)?,
            groups: len.div_ceil(span),
        })
    }

    pub fn record(&self, recorder: &mut Recorder, values: &Buffer) {
        let buffers = [("sizes", &self.sizes), ("values", values), ("totals", &self.totals)];
        recorder.dispatch(&self.reduce, self.groups, &buffers);
        recorder.dispatch(&self.apply, self.groups, &buffers);
    }
}
