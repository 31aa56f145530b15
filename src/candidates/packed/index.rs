//! An index on packed records, as the executor sees it.

use std::sync::Arc;

use super::block::{Packed, PackedPair};
use super::device;
use super::host::PackedSearchOnCpu;
use super::layouts::PackedLayout;
use super::method::{BuildContext, Dealer, ThresholdStage};
use super::space::{OF_A_QUERY, Space};
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::runtime::{Coroutine, lock, with_one_hand_off};
use crate::base::stats::{Meter, Stage};
use crate::exec::sink::Detail;
use crate::exec::{
    Assignment, Block, BlockBytes, BlockPair, Candidates, CpuSearch, Division, GpuSearch, Ledger,
    Partitions, Queries, Rows, Sharing, Side, Traits,
};
use crate::gpu::memory::{Allocator, Buffer};

/// The host holds a block of this size, its index included. Of a larger input, it packs each block when
/// it needs it, and holds one index at a time.
const HOST_BYTES: u64 = 1280 << 20;

pub struct PackedIndex<'j, S> {
    pub stage: ThresholdStage<'j, S>,
    layout: Arc<PackedLayout>,
    /// Whether each query has a threshold of its own, which takes room on a device.
    has_own_limits: bool,
    control: Control<'static>,
    left_blocks: LeftBlocks,
}

/// Where the blocks of the queries are kept.
pub enum LeftBlocks {
    /// With the index, if the queries are the whole left side.
    Own(Partitions),
    /// With the other passes that have the same queries.
    Shared(Arc<Partitions>),
    /// The queries are these rows of a self-join's right side.
    OfLayout(Arc<PackedLayout>),
}

struct LeftBlock {
    packed: Arc<Packed>,
    /// While this is held, the device keeps the copy that has the index.
    _copy: Option<Arc<Buffer>>,
}

fn ids_of(block: &Block) -> &[u32] {
    let Rows::List(ids) = &block.rows else { unreachable!("this index lists a block's rows") };
    ids
}

impl<'j, S: Space> PackedIndex<'j, S> {
    pub fn new(stage: ThresholdStage<'j, S>, layout: Arc<PackedLayout>, control: &Control) -> Self {
        let (control, left_blocks) =
            (control.without_progress(), LeftBlocks::Own(Partitions::default()));
        Self { stage, layout, has_own_limits: false, control, left_blocks }
    }

    pub fn with_own_limits(self, left_blocks: LeftBlocks) -> Self {
        Self { has_own_limits: true, left_blocks, ..self }
    }

    /// The items of the longer side.
    fn longest(&self) -> u32 {
        self.stage.space.len(Side::Left).max(self.layout.rows.len() as u32)
    }

    /// As [`divide_rows`](Self::divide_rows), unless `kept` has blocks that fit.
    fn kept_blocks(
        &self,
        kept: &Partitions,
        side: Side,
        rows: &Rows,
        block_len: u32,
    ) -> Result<Arc<[Block]>> {
        let fits = |block: &Block| {
            let len = block.rows.len();
            len <= block_len as usize || self.fits(side, block.rows.id(len - 1), len, block_len)
        };
        kept.get_fitting(rows.len() as u32, block_len, fits, || {
            self.divide_rows(side, rows, block_len)
        })
    }

    fn divide_rows(&self, side: Side, rows: &Rows, block_len: u32) -> Result<Arc<[Block]>> {
        let space = &self.stage.space;
        let ids = with_one_hand_off(rows.len(), || {
            let mut ids = column::generate(rows.len(), |at| rows.id(at))?;
            space.retain_present(side, &mut ids);
            space.order(side, ids)
        })?;
        let block = |ids: Vec<u32>| {
            let bounds = space.bounds(side, &ids);
            let mut block = Block::new(Rows::List(ids), bounds);
            block.is_queries = side == Side::Left;
            block
        };
        if (1..=block_len as usize).contains(&ids.len()) {
            return Ok(Arc::new([block(ids)]));
        }
        // `block_len` is for the longest items. A block of shorter ones takes as many as fit in as much.
        let (mut rest, mut blocks) = (&ids[..], Vec::new());
        while let Some(&last) = rest.last() {
            let (mut len, mut too_long) = (rest.len().min(block_len as usize), rest.len() + 1);
            while len + 1 < too_long {
                let middle = len.midpoint(too_long);
                if self.fits(side, last, middle, block_len) {
                    len = middle
                } else {
                    too_long = middle
                }
            }
            let own;
            (rest, own) = rest.split_at(rest.len() - len);
            blocks.push(block(own.to_vec()));
        }
        Ok(blocks.into_iter().rev().collect())
    }

    fn device_bytes(&self, space: &S, len: u32) -> BlockBytes {
        let sides = u64::from(self.has_own_limits) + u64::from(space.tests_both_ends());
        let own_limits = sides * 16 * OF_A_QUERY * u64::from(len);
        device::block_bytes(
            space.record_bytes(len),
            self.stage.method.bytes(space, len),
            own_limits,
            len,
        )
    }

    fn host_bytes(&self, space: &S, len: u32) -> u64 {
        let bytes = self.stage.method.bytes(space, len);
        space.record_bytes(len) + bytes.index + bytes.on_host
    }

    /// Whether `len` items up to this one take no more than any `block_len`.
    fn fits(&self, side: Side, last: u32, len: usize, block_len: u32) -> bool {
        let sizes = |space: &S, len: u32| {
            let BlockBytes { resident, scratch, largest_buffer } = self.device_bytes(space, len);
            [resident, scratch, largest_buffer, self.host_bytes(space, len)]
        };
        let (space, room) = (&self.stage.space, sizes(&self.stage.space, block_len));
        len <= self.stage.method.most_block_len() as usize
            && sizes(&space.up_to(side, last), len as u32)
                .into_iter()
                .zip(room)
                .all(|(own, room)| own <= room)
    }

    /// Whether the host keeps its copy of a block, table included.
    fn keeps(&self, block: &Block) -> bool {
        let (ThresholdStage { space, method, .. }, longest) = (&self.stage, self.longest());
        (!block.is_queries && (method.recipe().is_some() || self.layout.is_of_index))
            || block.rows.len() == longest as usize
            || self.host_bytes(space, longest) <= HOST_BYTES
    }

    /// Builds the table of a block that only devices have searched so far.
    fn with_host_table(&self, block: &Block, packed: Arc<Packed>) -> Result<Arc<Packed>> {
        let ThresholdStage { space, method, .. } = &self.stage;
        let Some(builder) = method.table_builder().filter(|_| packed.lacks_table()) else {
            return Ok(packed);
        };
        // The tables of all blocks may not fit, so such a one goes into a copy that is not kept.
        let packed = match self.keeps(block) {
            true => packed,
            false => Arc::new(Packed::without_table(space.pack(Side::Right, ids_of(block))?)),
        };
        _ = packed.table.set(builder.on_host(space, &packed.records)?);
        Ok(packed)
    }

    async fn packed(
        &self,
        block: &Block,
        device: Option<Allocator<'_>>,
        meter: &Meter,
    ) -> Result<Arc<Packed>> {
        if let Some(packed) = block.kept_host_copy() {
            return Ok(packed);
        }
        let ThresholdStage { space, method, .. } = &self.stage;
        let ids = ids_of(block);
        let (structures, recipe) =
            (&self.layout.structures, method.recipe().filter(|_| !block.is_queries));
        let build = async {
            match recipe.and_then(|recipe| structures.restore(recipe, space, ids)) {
                Some(restored) => restored,
                None if block.is_queries => space.pack(Side::Left, ids).map(Packed::plain),
                None => {
                    method.build(space, ids, BuildContext { device, control: &self.control }).await
                }
            }
        };
        let built = meter.timed(Stage::Index, build).await?;
        // A cancelled comparison gives a wrong distance, which no kept index may hold.
        self.control.check()?;
        let keep = self.keeps(block)
            || (built.lacks_table() && space.record_bytes(self.longest()) <= HOST_BYTES / 2);
        let packed = block.host_copy(keep, || Ok(built))?;
        recipe.inspect(|&recipe| structures.note(recipe, &packed));
        Ok(packed)
    }

    /// Drops the index of a left block that is not kept. A device copies it first, since its copy
    /// also serves when that block is on the right.
    async fn without_index(
        &self,
        block: &Block,
        device: Option<Allocator<'_>>,
        meter: &Meter,
    ) -> Result<LeftBlock> {
        let packed = match Arc::try_unwrap(self.packed(block, device, meter).await?) {
            Ok(packed) if !block.is_queries => packed,
            other => {
                return Ok(LeftBlock {
                    packed: other.map_or_else(|kept| kept, Arc::new),
                    _copy: None,
                });
            }
        };
        let copy = match device {
            Some(device) => Some(device::copy_of(&self.stage, block, &packed, device).await?),
            None => None,
        };
        let packed = Packed { len: packed.len, ..Packed::plain(packed.records) };
        Ok(LeftBlock { packed: Arc::new(packed), _copy: copy })
    }

    /// `None` if the pair's block meets itself.
    async fn left_of(
        &self,
        pair: BlockPair<'_>,
        device: Option<Allocator<'_>>,
        meter: &Meter,
    ) -> Result<Option<LeftBlock>> {
        match std::ptr::eq(pair.left, pair.right) {
            true => Ok(None),
            false => self.without_index(pair.left, device, meter).await.map(Some),
        }
    }

    async fn search(
        &self,
        pair: BlockPair<'_>,
        left: Option<&LeftBlock>,
        device: Option<Allocator<'_>>,
        meter: &Meter,
    ) -> Result<PackedSearchOnCpu<'_, S>> {
        meter.update(|stats| _ = stats.evaluations.get_or_insert(0));
        let mut right = self.packed(pair.right, device, meter).await?;
        if device.is_none() {
            right = meter.time(Stage::Index, || self.with_host_table(pair.right, right))?;
        }
        let left = left.map_or(&right, |left| &left.packed).clone();
        let (ThresholdStage { space, method, .. }, later_only) = (&self.stage, pair.later_only);
        let packed_pair = PackedPair { left, right, later_only };
        let search = meter.time(Stage::Index, || method.search(space, packed_pair.clone()))?;
        Ok(PackedSearchOnCpu { space, packed_pair, search, keep: pair.keep })
    }

    /// Divides the index of the one `right` block among several devices.
    async fn deal_by(
        &self,
        dealer: &dyn Dealer<S>,
        left: Arc<[Block]>,
        right: &Block,
        devices: &[Allocator<'_>],
    ) -> Result<Division> {
        // The executor times all of this.
        let (space, meter) = (&self.stage.space, &Meter::default());
        let whole = self.packed(right, Some(devices[0]), meter).await?;
        let block = |packed: Packed, is_queries| {
            let mut block = Block::new(Rows::List(packed.ids()), Vec::new());
            block.is_queries = is_queries;
            block.host_copy(true, || Ok(packed)).map(|_| block)
        };
        let known = lock(&self.layout.dealt).clone();
        let right = match known
            .filter(|(of, parts)| Arc::ptr_eq(of, &whole) && parts.len() == devices.len())
        {
            Some((_, parts)) => parts,
            None => dealer
                .deal(space, &whole, devices.len())?
                .into_iter()
                .map(|part| block(part, false))
                .collect::<Result<_>>()?,
        };
        *lock(&self.layout.dealt) = Some((whole.clone(), right.clone()));
        // Routed queries are held all at once: a copy for each part, and a bit for each centre.
        let (queries, centres) = (
            left.iter().map(|block| block.rows.len() as u32).sum(),
            whole.records.len as u64 - u64::from(whole.len),
        );
        let routed_bytes =
            right.len() as u64 * space.record_bytes(queries) + u64::from(queries) * centres / 8;
        if !dealer.routes_queries() || routed_bytes > HOST_BYTES {
            return Ok(Division { left, right, assignment: Assignment::Pinned });
        }
        let contexts: Vec<_> = devices
            .iter()
            .map(|&device| BuildContext { device: Some(device), control: &self.control })
            .collect();
        let mut routed: Vec<Vec<Block>> = right.iter().map(|_| Vec::new()).collect();
        for queries in left.iter() {
            let packed_pair = PackedPair {
                left: self.packed(queries, None, meter).await?,
                right: whole.clone(),
                later_only: false,
            };
            devices[0].meter.update(|stats| {
                *stats.evaluations.get_or_insert(0) += centres * u64::from(packed_pair.left.len)
            });
            for (blocks, part) in routed
                .iter_mut()
                .zip(dealer.route(space, &packed_pair, right.len(), &contexts).await?)
            {
                blocks.extend((part.len > 0).then(|| block(part, true)).transpose()?);
            }
        }
        Ok(Division { left, right, assignment: Assignment::Routed(routed) })
    }
}

impl<S: Space> Candidates for PackedIndex<'_, S> {
    fn traits(&self) -> Traits {
        let is_dealt = self.stage.method.dealer().is_some();
        let sharing = if is_dealt { Sharing::Index } else { Sharing::Batches };
        Traits { sharing, ..self.stage.work.traits(self.layout.rows.len() as u32) }
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        self.device_bytes(&self.stage.space, block_len.max(1))
    }

    fn host_block_len(&self) -> u32 {
        let mut lens = std::iter::successors(
            Some(self.longest().clamp(1, self.stage.method.most_block_len())),
            |len| (*len > 1).then(|| len.div_ceil(2)),
        );
        lens.find(|&len| self.host_bytes(&self.stage.space, len) <= HOST_BYTES).unwrap_or(1)
    }

    fn divide<'d>(
        &'d self,
        queries: &'d Queries,
        block_len: u32,
        devices: &'d [Allocator],
    ) -> Coroutine<'d, Result<Division>> {
        Box::pin(async move {
            let (layout, block_len) = (&self.layout, block_len.min(self.host_block_len()));
            let right = self.kept_blocks(&layout.blocks, Side::Right, &layout.rows, block_len)?;
            let kept = |kept| self.kept_blocks(kept, Side::Left, &queries.rows(), block_len);
            let left = || match &self.left_blocks {
                LeftBlocks::Own(own) if queries.are_all_of(self.stage.space.len(Side::Left)) => {
                    kept(own)
                }
                LeftBlocks::Own(_) => self.divide_rows(Side::Left, &queries.rows(), block_len),
                LeftBlocks::Shared(shared) => kept(shared),
                LeftBlocks::OfLayout(of) => {
                    self.kept_blocks(&of.blocks, Side::Right, &of.rows, block_len)
                }
            };
            // If a device fails at dealing, the pass finds out which, and goes on without it.
            if let (Some(dealer), [whole], 2..) =
                (self.stage.method.dealer(), &right[..], devices.len())
                && let Ok(dealt) = self.deal_by(dealer, left()?, whole, devices).await
            {
                return Ok(dealt);
            }
            Division::of(queries, right, left)
        })
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        !right.bounds.is_empty() && self.stage.space.too_far_apart(&left.bounds, &right.bounds)
    }

    fn prepare<'p>(
        &'p self,
        block: &'p Block,
        device: Option<Allocator<'p>>,
        meter: &'p Meter,
    ) -> Coroutine<'p, Result<()>> {
        Box::pin(async move {
            let packed = self.packed(block, device, meter).await?;
            match device {
                Some(device) => {
                    device::copy_of(&self.stage, block, &packed, device).await.map(drop)
                }
                None => meter.time(Stage::Index, || self.with_host_table(block, packed)).map(drop),
            }
        })
    }

    fn on_gpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        allocator: Allocator<'s>,
        _: u64,
        detail: Detail,
    ) -> Coroutine<'s, Result<(Box<dyn GpuSearch + 's>, Ledger)>> {
        Box::pin(async move {
            let left = self.left_of(pair, Some(allocator), allocator.meter).await?;
            let host = self.search(pair, left.as_ref(), Some(allocator), allocator.meter).await?;
            let (on_device, ledger) =
                device::open(&self.stage, host, pair, allocator, detail).await?;
            Ok((Box::new(on_device) as Box<dyn GpuSearch>, ledger))
        })
    }

    fn on_cpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        meter: &'s Meter,
    ) -> Coroutine<'s, Result<Box<dyn CpuSearch + 's>>> {
        Box::pin(async move {
            let left = self.left_of(pair, None, meter).await?;
            Ok(Box::new(self.search(pair, left.as_ref(), None, meter).await?) as Box<dyn CpuSearch>)
        })
    }
}
