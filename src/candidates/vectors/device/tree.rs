//! Builds a tree of boxes on the device. `shaders/candidates/nearest/tree_boxes.wgsl` gives its layout.

use crate::base::error::Result;
use crate::candidates::vectors::curve::Curve;
use crate::candidates::vectors::kd_order::LEAF;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer};
use crate::gpu::primitives::RadixSort;
use crate::gpu::{GROUP_SIZE, shader_struct};

/// A small buffer for each level, and one for the curve.
pub const UNIFORM_BYTES: u64 = 32 * 256;

shader_struct! {
    pub struct Keying as "Keying" {
        curve: Curve,
        len: u32,
        padding: [u32; 3],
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

/// The records that the nodes over `len` points take.
pub fn node_records(len: u32) -> u64 {
    4 * u64::from(leaves(len))
}

/// For records of one quad.
pub async fn sort_along(
    curve: Curve,
    records: &Buffer,
    len: u32,
    allocator: Allocator<'_>,
) -> Result<Buffer> {
    let [keys, gather, _] = variants();
    let (keys, gather) = (allocator.gpu.kernel(keys)?, allocator.gpu.kernel(gather)?);
    let keying = allocator.uniform(&Keying { curve, len, padding: [0; 3] })?;
    let (sort, sorted) = (RadixSort::new(allocator, len, u32::BITS)?, allocator.words(4 * len)?);
    allocator
        .run("the sort along a curve", |recorder| {
            let (groups, keying, records) =
                (len.div_ceil(GROUP_SIZE), ("keying", &keying), ("records", records));
            recorder.dispatch(
                &keys,
                groups,
                &[keying, records, ("keys", &sort.input().keys), ("order", &sort.input().values)],
            );
            sort.record(recorder);
            recorder.dispatch(
                &gather,
                groups,
                &[keying, records, ("order", &sort.output().values), ("sorted_records", &sorted)],
            );
        })
        .await?;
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
        (allocator.gpu.kernel(boxes)?, allocator.words(node_records(len) * u64::from(4 * quads))?);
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
