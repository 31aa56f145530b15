//! A stable least-significant-digit radix sort of `u32` keys with `u32` values.

use super::scan::{self, PrefixSum};
use crate::base::error::Result;
use crate::gpu::compose::{GROUP_SIZE, Variant};
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::pipeline::Kernel;
use crate::gpu::recorder::Recorder;
use crate::gpu::structs::shader_struct;

/// A counter for each digit and thread has to fit 16 KiB of workgroup memory.
const DIGIT_BITS: u32 = 4;
const DIGITS: u32 = 1 << DIGIT_BITS;
const PER_THREAD: u32 = 8;
const TILE: u32 = GROUP_SIZE * PER_THREAD;

shader_struct! {
    pub struct Sorting as "Sorting" {
        len: u32,
        tiles: u32,
        shift: u32,
    }
}

pub fn variants() -> [Variant; 2] {
    let variant = |path| Variant::of(path).with("DIGITS", DIGITS).with("PER_THREAD", PER_THREAD);
    ["gpu/radix_count.wgsl", "gpu/radix_scatter.wgsl"].map(variant)
}

pub struct Entries {
    pub keys: Buffer,
    pub values: Buffer,
}

pub struct RadixSort {
    count: Kernel,
    scatter: Kernel,
    scan: PrefixSum,
    /// The passes go back and forth between these.
    entries: [Entries; 2],
    counts: Buffer,
    passes: Vec<Buffer>,
    tiles: u32,
}

impl RadixSort {
    /// Those of its scan too.
    pub fn variants() -> impl Iterator<Item = Variant> {
        variants().into_iter().chain(scan::variants())
    }

    pub fn scratch_bytes(len: u64) -> u64 {
        let counts = 4 * u64::from(DIGITS) * len.div_ceil(TILE.into());
        let passes = u64::from(u32::BITS / DIGIT_BITS) * allocated_size(12);
        4 * allocated_size(4 * len + 4)
            + allocated_size(counts)
            + passes
            + PrefixSum::scratch_bytes()
    }

    /// Prepares to sort `len` entries whose keys have `key_bits` bits.
    pub fn new(allocator: Allocator, len: u32, key_bits: u32) -> Result<Self> {
        let [count, scatter] = variants();
        let entries =
            || Ok(Entries { keys: allocator.words(len + 1)?, values: allocator.words(len + 1)? });
        let tiles = len.div_ceil(TILE);
        let pass = |shift| allocator.uniform(&Sorting { len, tiles, shift });
        Ok(Self {
            count: allocator.gpu.kernel(count)?,
            scatter: allocator.gpu.kernel(scatter)?,
            scan: PrefixSum::new(allocator, DIGITS * tiles)?,
            entries: [entries()?, entries()?],
            counts: allocator.words(DIGITS * tiles)?,
            passes: (0..key_bits).step_by(DIGIT_BITS as usize).map(pass).collect::<Result<_>>()?,
            tiles,
        })
    }

    /// Where the caller puts the entries.
    pub fn input(&self) -> &Entries {
        &self.entries[0]
    }

    pub fn output(&self) -> &Entries {
        &self.entries[self.passes.len() % 2]
    }

    /// Room for `len + 1` words that is free once the sort is recorded.
    pub fn spare(&self) -> &Buffer {
        &self.entries[1 - self.passes.len() % 2].keys
    }

    pub fn record(&self, recorder: &mut Recorder) {
        for (turn, pass) in self.passes.iter().enumerate() {
            let (from, to) = (&self.entries[turn % 2], &self.entries[1 - turn % 2]);
            let buffers = [
                ("sorting", pass),
                ("counts", &self.counts),
                ("keys", &from.keys),
                ("values", &from.values),
                ("sorted_keys", &to.keys),
                ("sorted_values", &to.values),
            ];
            recorder.dispatch(&self.count, self.tiles, &buffers);
            self.scan.record(recorder, &self.counts);
            recorder.dispatch(&self.scatter, self.tiles, &buffers);
        }
    }
}
