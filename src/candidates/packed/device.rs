//! Two packed blocks on a device. Each is one buffer: its records, and then its index.

use std::ops::Range;
use std::sync::Arc;

use super::block::Packed;
use super::host::{PackedSearchOnCpu, accepted};
use super::method::{MethodBytes, ThresholdStage, Tiles};
use super::space::Space;
use crate::base::error::Result;
use crate::base::stats::Stage;
use crate::data::records::Quad;
use crate::exec::sink::Detail;
use crate::exec::{
    Block, BlockBytes, BlockPair, Feed, GpuSearch, Ledger, Stages, WorkItem, tile_costs,
};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::transfer::Upload;
use crate::gpu::{GROUP_SIZE, shader_struct};

/// A workgroup compares the candidates in its queue once there are this many.
const NEARLY_FULL: u32 = 6 * GROUP_SIZE;
/// Each of the two staging buffers: the host fills one while the other is copied.
const STAGED_QUADS: u64 = 1 << 20;

shader_struct! {
    pub struct PackedUniform as "Packed" {
        left_len: u32,
        right_len: u32,
        left_stride: u32,
        right_stride: u32,
        left_signatures: u32,
        right_signatures: u32,
        table: u32,
        plan: u32,
        later_only: u32,
        padding: [u32; 3],
        counts: [u32; 4],
    }
}

/// A shader that includes `exec/queue.wgsl`.
pub fn queueing(path: &'static str) -> Variant {
    queueing_up_to(path, NEARLY_FULL)
}

/// The same with a shorter queue, for a workgroup that takes one query. It holds at least [`GROUP_SIZE`].
pub fn queueing_up_to(path: &'static str, nearly_full: u32) -> Variant {
    Variant::of(path).with("NEARLY_FULL", nearly_full)
}

fn staged_quads(quads: u64) -> u64 {
    quads.div_ceil(2).clamp(1, STAGED_QUADS)
}

/// `of_queries` is what the measure adds to the method's plan.
pub fn block_bytes(records: u64, method: MethodBytes, of_queries: u64, len: u32) -> BlockBytes {
    let (block, pairing) = (records + method.index, of_queries + method.plan + 16);
    let staging = 2 * allocated_size(16 * staged_quads(block.max(pairing).div_ceil(16)));
    let searching = allocated_size(pairing) + tile_costs::scratch_bytes(len);
    BlockBytes {
        resident: allocated_size(block),
        scratch: staging + searching.max(method.building) + 4 * allocated_size(1),
        largest_buffer: block.max(pairing).max(method.building),
    }
}

/// One buffer with `first` and then `second`.
pub async fn upload(parts: [&[Quad]; 2], allocator: Allocator<'_>) -> Result<Buffer> {
    upload_with_room(parts, 0, allocator).await
}

/// As [`upload`], with so many spare quads at the end.
async fn upload_with_room(
    [first, second]: [&[Quad]; 2],
    spare: usize,
    allocator: Allocator<'_>,
) -> Result<Buffer> {
    let len = first.len() + second.len();
    let buffer = allocator.words(4 * (len + spare).max(1) as u64)?;
    let upload = Upload { len, record_words: 4, staged_len: staged_quads(len as u64) as usize };
    let fill = |range: Range<usize>, room: &mut [u32]| {
        let ends = [range.start, range.end];
        let ([a, b], [c, d]) =
            (ends.map(|at| at.min(first.len())), ends.map(|at| at.saturating_sub(first.len())));
        let (for_first, for_second) = room.split_at_mut(4 * (b - a));
        for_first.copy_from_slice(first[a..b].as_flattened());
        for_second.copy_from_slice(second[c..d].as_flattened());
    };
    allocator.upload_into(&buffer, 0, upload, fill).await.map(|()| buffer)
}

/// The block on the device, which builds the table itself if the host has none.
pub async fn copy_of<S: Space>(
    ThresholdStage { space, method, .. }: &ThresholdStage<'_, S>,
    block: &Block,
    packed: &Packed,
    allocator: Allocator<'_>,
) -> Result<Arc<Buffer>> {
    let (records, meter) = (&packed.records, allocator.meter);
    let build = async {
        let Some(builder) = method.table_builder().filter(|_| packed.lacks_table()) else {
            let whole = upload([records.quads(), packed.table()], allocator);
            return meter.timed(Stage::Upload, whole).await;
        };
        let copy = upload_with_room([records.quads(), &[]], builder.quads(records), allocator);
        let copy = allocator.gpu.while_compiling(builder.kernels(space), Box::pin(copy));
        let buffer = meter.timed(Stage::Upload, copy).await?;
        meter.timed(Stage::Index, builder.on_device(space, records, &buffer, allocator)).await?;
        Ok(buffer)
    };
    allocator.resident(&block.device_copy, build).await
}

pub struct PackedSearchOnGpu<'s, S> {
    host: PackedSearchOnCpu<'s, S>,
    blocks: [Arc<Buffer>; 2],
    packed: Buffer,
    measure: Buffer,
    pairing: Buffer,
}

pub async fn open<'s, S: Space>(
    stage: &ThresholdStage<'_, S>,
    host: PackedSearchOnCpu<'s, S>,
    pair: BlockPair<'_>,
    allocator: Allocator<'_>,
    detail: Detail,
) -> Result<(PackedSearchOnGpu<'s, S>, Ledger)> {
    let PackedSearchOnCpu { space, packed_pair, search, .. } = &host;
    let counting = search.counting_kernel().map(|kernel| space.complete(kernel));
    let variants =
        stages(&host).variants(detail).into_iter().chain([counting.clone()]).flatten().collect();
    let copies = async {
        Result::Ok([
            copy_of(stage, pair.left, &packed_pair.left, allocator).await?,
            copy_of(stage, pair.right, &packed_pair.right, allocator).await?,
        ])
    };
    let blocks = allocator.gpu.while_compiling(variants, Box::pin(copies)).await?;
    let [packed, measure, pairing] = allocator
        .meter
        .timed(Stage::Index, async {
            let [left, right] = packed_pair.sides();
            let of_queries = space.of_queries(left, right)?;
            let packed = PackedUniform {
                left_len: packed_pair.left.len,
                right_len: packed_pair.right.len,
                left_stride: left.len as u32,
                right_stride: right.len as u32,
                left_signatures: left.signatures_at() as u32,
                right_signatures: right.signatures_at() as u32,
                table: right.quads().len() as u32,
                plan: of_queries.len() as u32,
                later_only: packed_pair.later_only.into(),
                padding: [0; 3],
                counts: search.counts(),
            };
            Result::Ok([
                allocator.uniform(&packed)?,
                allocator.uniform_words(&space.uniform(left, right))?,
                upload([&of_queries, search.plan()], allocator).await?,
            ])
        })
        .await?;
    let on_device = PackedSearchOnGpu { host, blocks, packed, measure, pairing };
    let PackedSearchOnCpu { packed_pair, search, .. } = &on_device.host;
    let ledger = allocator
        .meter
        .timed(Stage::Index, async {
            let spans = match counting {
                Some(kernel) => {
                    tile_costs::count_spans(
                        kernel,
                        packed_pair.left.len,
                        &on_device.buffers(),
                        allocator,
                    )
                    .await?
                }
                None => search.spans(),
            };
            Result::Ok(on_device.host.ledger_of(spans, search.feeding()))
        })
        .await?;
    Ok((on_device, ledger))
}

fn stages<S: Space>(PackedSearchOnCpu { space, search, .. }: &PackedSearchOnCpu<S>) -> Stages {
    if let Some(feeding) = search.feeding() {
        return Stages::Fed { search: search.kernel(), team: feeding.team };
    }
    // Each time that the queue is emptied, each query may leave a run.
    let most_runs: fn(u32) -> u32 = match search.tiles() {
        Tiles::OneQuery => |take| take / GROUP_SIZE + 1,
        Tiles::ManyQueries => |take| GROUP_SIZE * (GROUP_SIZE * take / NEARLY_FULL + 1),
    };
    Stages::Queued { search: space.complete(search.kernel()), most_runs }
}

impl<S: Space> GpuSearch for PackedSearchOnGpu<'_, S> {
    fn stages(&self) -> Stages {
        stages(&self.host)
    }

    fn feed(&self, items: &[WorkItem]) -> Option<Feed> {
        self.host.search.feeding().map(|feeding| self.host.chunk(items, feeding))
    }

    fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        vec![
            ("left", &self.blocks[0]),
            ("right", &self.blocks[1]),
            ("packed", &self.packed),
            ("measure", &self.measure),
            ("pairing", &self.pairing),
        ]
    }

    fn settle(&self, doubts: &[[u32; 2]]) -> Vec<[u32; 2]> {
        accepted(self.host.space, doubts)
    }
}
