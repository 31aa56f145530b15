//! A threshold join on packed records, as the driver sees it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::host::HostSearch;
use super::shelf::Layout;
use super::space::OF_A_QUERY;
use super::{Meeting, Packed, Site, Space, Stage, device};
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::stats::{self, Meter};
use crate::driver::{
    Block, BlockBytes, BlockPair, CpuSearch, Deal, GpuSearch, Job, Ledger, Nearest, Partitions,
    Rows, Side, Workload,
};
use crate::gpu::memory::Allocator;
use crate::sinks::Detail;

/// The host holds a block of this size. Of a larger input, it packs each block when it needs it.
pub(super) const HOST_BYTES: u64 = 1280 << 20;

pub struct PackedJob<'j, S> {
    pub stage: Stage<'j, S>,
    pub layout: Arc<Layout>,
    /// Unless they are the whole left side.
    pub queries: Option<Rows>,
    pub nearest: Option<Box<dyn Nearest + Send + 'j>>,
    pub control: Control<'static>,
    pub left_blocks: Partitions,
}

impl<S: Space> PackedJob<'_, S> {
    fn divide(&self, side: Side, rows: &Rows, block_len: u32) -> Result<Arc<[Block]>> {
        let space = &self.stage.space;
        let mut ids = column::generate(rows.len(), |at| rows.id(at))?;
        space.retain_present(side, &mut ids);
        let ids = space.order(side, ids)?;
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
                if self.fits((side, last), middle, block_len) {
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
        let own_limits = if self.queries.is_some() { 16 * OF_A_QUERY * u64::from(len) } else { 0 };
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
    fn fits(&self, (side, last): (Side, u32), len: usize, block_len: u32) -> bool {
        let sizes = |space: &S, len: u32| {
            let BlockBytes { resident, scratch, largest_buffer } = self.device_bytes(space, len);
            [resident, scratch, largest_buffer, self.host_bytes(space, len)]
        };
        let (space, room) = (&self.stage.space, sizes(&self.stage.space, block_len));
        sizes(&space.up_to(side, last), len as u32)
            .into_iter()
            .zip(room)
            .all(|(own, room)| own <= room)
    }

    pub(super) fn packed(
        &self,
        block: &Block,
        device: Option<Allocator>,
        meter: &Meter,
    ) -> Result<Arc<Packed>> {
        let Stage { space, method, .. } = &self.stage;
        let Rows::List(ids) = &block.rows else { unreachable!("this job lists a block's rows") };
        let longest = self.len(Side::Left).max(self.len(Side::Right));
        let keep = (!block.is_queries && (method.recipe().is_some() || self.layout.is_of_index))
            || ids.len() == longest as usize
            || self.host_bytes(space, longest) <= HOST_BYTES;
        let (structures, recipe) =
            (&self.layout.structures, method.recipe().filter(|_| !block.is_queries));
        let is_new = !block.has_host_copy();
        let build = || match recipe.and_then(|recipe| structures.restore(recipe, space, ids)) {
            Some(restored) => restored,
            None if block.is_queries => space.pack(Side::Left, ids).map(Packed::plain),
            // A cancelled comparison gives a wrong distance, which no kept index may hold.
            None => (method.build(space, ids, Site { device, control: &self.control }))
                .and_then(|packed| self.control.check().map(|()| packed)),
        };
        let packed = meter.time(stats::Stage::Index, || block.host_copy(keep, build))?;
        recipe.filter(|_| is_new).inspect(|&recipe| structures.note(recipe, &packed));
        Ok(packed)
    }

    fn meeting(
        &self,
        pair: BlockPair,
        device: Option<Allocator>,
        meter: &Meter,
    ) -> Result<Meeting> {
        meter.update(|stats| _ = stats.evaluations.get_or_insert(0));
        let right = self.packed(pair.right, device, meter)?;
        let is_alone = std::ptr::eq(pair.left, pair.right);
        let left = if is_alone { right.clone() } else { self.packed(pair.left, device, meter)? };
        Ok(Meeting { left, right, later_only: pair.later_only })
    }
}

impl<S: Space> Job for PackedJob<'_, S> {
    fn len(&self, side: Side) -> u32 {
        match (side, &self.queries) {
            (Side::Right, _) => self.layout.rows.len() as u32,
            (Side::Left, Some(queries)) => queries.len() as u32,
            (Side::Left, None) => self.stage.space.len(side),
        }
    }

    fn is_self_join(&self) -> bool {
        self.stage.space.is_self_join()
    }

    fn is_mutual(&self) -> bool {
        self.stage.space.is_mutual()
    }

    fn has_listed_queries(&self) -> bool {
        self.queries.is_some()
    }

    fn workload(&self) -> Workload {
        self.stage.work
    }

    fn nearest(&self) -> Option<&dyn Nearest> {
        Some(self.nearest.as_deref()?)
    }

    fn distance(&self, left_id: u32, right_id: u32) -> f64 {
        self.stage.space.value(left_id, right_id)
    }

    fn settle(&self, doubts: &[[u32; 2]], _: Allocator, _: u64) -> Result<Vec<[u32; 2]>> {
        let accepts = |&[left, right]: &[u32; 2]| self.stage.space.accepts(left, right);
        Ok(doubts.par_iter().copied().filter(accepts).collect())
    }

    fn blocks(&self, side: Side, rows: Range<u32>, block_len: u32) -> Result<Arc<[Block]>> {
        let (len, block_len) = (self.len(side), block_len.min(self.host_block_len()));
        let (kept, rows) = match (side, &self.queries) {
            (Side::Right, _) => (&self.layout.blocks, &self.layout.rows),
            (Side::Left, Some(queries)) => return self.divide(side, queries, block_len),
            (Side::Left, None) if rows == (0..len) => (&self.left_blocks, &Rows::Range(rows)),
            (Side::Left, None) => return self.divide(side, &Rows::Range(rows), block_len),
        };
        let fits = |block: &Block| {
            let len = block.rows.len();
            len <= block_len as usize || self.fits((side, block.rows.id(len - 1)), len, block_len)
        };
        kept.get_fitting((len, block_len), fits, || self.divide(side, rows, block_len))
    }

    fn too_far_apart(&self, left: &Block, right: &Block) -> bool {
        !right.bounds.is_empty() && self.stage.space.too_far_apart(&left.bounds, &right.bounds)
    }

    fn deals(&self) -> bool {
        self.stage.method.dealer().is_some()
    }

    fn deal(
        &self,
        left: &dyn Fn() -> Result<Arc<[Block]>>,
        right: &Block,
        devices: &[Allocator],
    ) -> Option<Result<Deal>> {
        let dealer = self.stage.method.dealer()?;
        Some(left().and_then(|left| self.deal_by(dealer, left, right, devices)))
    }

    fn block_bytes(&self, block_len: u32) -> BlockBytes {
        self.device_bytes(&self.stage.space, block_len.max(1))
    }

    fn host_block_len(&self) -> u32 {
        let longest = self.len(Side::Left).max(self.len(Side::Right)).max(1);
        let mut lens =
            std::iter::successors(Some(longest), |len| (*len > 1).then(|| len.div_ceil(2)));
        lens.find(|&len| self.host_bytes(&self.stage.space, len) <= HOST_BYTES).unwrap_or(1)
    }

    fn prepare(&self, block: &Block, allocator: Option<Allocator>, meter: &Meter) -> Result<()> {
        let packed = self.packed(block, allocator, meter)?;
        allocator.map_or(Ok(()), |allocator| device::copy_of(block, &packed, allocator).map(drop))
    }

    fn on_gpu(
        &self,
        pair: BlockPair,
        allocator: Allocator,
        _: u64,
        detail: Detail,
    ) -> Result<(Box<dyn GpuSearch + '_>, Ledger)> {
        let Stage { space, method, .. } = &self.stage;
        let meeting = self.meeting(pair, Some(allocator), allocator.meter)?;
        let search =
            allocator.meter.time(stats::Stage::Index, || method.search(space, meeting.clone()));
        let host = HostSearch { space, meeting, search, keep: pair.keep };
        let (on_device, ledger) = device::open(host, pair, allocator, detail)?;
        Ok((Box::new(on_device), ledger))
    }

    fn on_cpu<'s>(&'s self, pair: BlockPair<'s>, meter: &Meter) -> Result<Box<dyn CpuSearch + 's>> {
        let Stage { space, method, .. } = &self.stage;
        let meeting = self.meeting(pair, None, meter)?;
        let search = meter.time(stats::Stage::Index, || method.search(space, meeting.clone()));
        Ok(Box::new(HostSearch { space, meeting, search, keep: pair.keep }))
    }
}
