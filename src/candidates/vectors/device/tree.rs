//! Builds a tree of boxes on the device. `shaders/candidates/nearest/tree_boxes.wgsl` gives its layout.

use crate::base::error::Result;
use crate::candidates::vectors::curve::Curve;
use crate::candidates::vectors::kd_order::LEAF;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::primitives::RadixSort;
use crate::gpu::{GROUP_SIZE, Recorder, shader_struct};

/// A small buffer for each level, and for each word of a key.
pub const UNIFORM_BYTES: u64 = 36 * 256;

shader_struct! {
    pub struct Keying as "Keying" {
        curve: Curve,
        len: u32,
        quads: u32,
        word: u32,
        padding: u32,
    }
}

shader_struct! {
    pub struct Level as "Level" {
        curve: Curve,
        nodes: u32,
        leaves: u32,
        len: u32,
        quads: u32,
    }
}

pub fn variants() -> [Variant; 3] {
    let sorting = |gather| Variant::of("candidates/nearest/tree_keys.wgsl").with("GATHER", gather);
    [
        sorting(false),
        sorting(true),
        Variant::of("candidates/nearest/tree_boxes.wgsl").with("LEAF", LEAF as u32),
    ]
}

fn leaves(len: u32) -> u32 {
    len.div_ceil(LEAF as u32).next_power_of_two()
}

/// Of the nodes over `len` records of so many `quads`, and of their leaves' keys.
pub fn node_bytes(len: u32, quads: u32) -> u64 {
    16 * u64::from(leaves(len)) * (4 * u64::from(quads) + 1)
}

pub async fn sort_along(
    curve: Curve,
    records: &Buffer,
    len: u32,
    quads: u32,
    allocator: Allocator<'_>,
) -> Result<Buffer> {
    let [keys, gather, _] = variants();
    let (keys, gather) = (allocator.gpu.kernel(keys)?, allocator.gpu.kernel(gather)?);
    let keying = |word| {
        allocator.filled(bytemuck::cast_slice(&[Keying { curve, len, quads, word, padding: 0 }]))
    };
    let keyings: Vec<Buffer> = (0..curve.key_words).map(keying).collect::<Result<_>>()?;
    let sort = RadixSort::new(allocator, len, u32::BITS)?;
    let sorted = allocator.words(4 * u64::from(quads) * u64::from(len))?;
    // Each sort starts from the order that the one before has left.
    debug_assert!(std::ptr::eq(sort.input(), sort.output()));
    let buffers = |keying| {
        [
            ("keying", keying),
            ("records", records),
            ("keys", &sort.input().keys),
            ("order", &sort.input().values),
            ("sorted_records", &sorted),
        ]
    };
    // A submission for each word keeps them all short.
    for (words, keying) in (1..).zip(&keyings) {
        let record = |recorder: &mut Recorder| {
            recorder.dispatch(&keys, len.div_ceil(GROUP_SIZE), &buffers(keying));
            sort.record(recorder);
            if words == curve.key_words {
                recorder.dispatch(&gather, len.div_ceil(GROUP_SIZE), &buffers(keying));
            }
        };
        allocator.run("the sort along a curve", record).await?;
    }
    Ok(sorted)
}

pub async fn build_nodes(
    records: &Buffer,
    len: u32,
    quads: u32,
    curve: Curve,
    allocator: Allocator<'_>,
) -> Result<Buffer> {
    let ([.., boxes], leaves) = (variants(), leaves(len));
    let (kernel, nodes) =
        (allocator.gpu.kernel(boxes)?, allocator.words(node_bytes(len, quads) / 4)?);
    let level = |depth: u32| {
        Ok((
            1 << depth,
            allocator.filled(bytemuck::cast_slice(&[Level {
                curve,
                nodes: 1 << depth,
                leaves,
                len,
                quads,
            }]))?,
        ))
    };
    let levels: Vec<(u32, Buffer)> =
        (0..=leaves.ilog2()).rev().map(level).collect::<Result<_>>()?;
    allocator
        .run("the tree build", |recorder| {
            for (count, level) in &levels {
                let buffers = [("level", level), ("records", records), ("nodes", &nodes)];
                recorder.dispatch(&kernel, (count * quads).div_ceil(GROUP_SIZE), &buffers);
            }
        })
        .await?;
    Ok(nodes)
}
