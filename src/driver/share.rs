//! Divides a join's lease between its result ring and its blocks.

use std::sync::Arc;

use super::ring::SlotSize;
use super::{Delivery, Job, Side, Workload};
use crate::base::budget::Lease;
use crate::base::control::Control;
use crate::base::error::{Bytes, Error, ErrorKind, Result};
use crate::gpu::{GROUP_SIZE, Gpu};

/// One join's part of a device.
pub struct Share {
    pub gpu: Arc<Gpu>,
    pub lease: Lease,
    pub block_len: u32,
    pub largest_slot: SlotSize,
    /// What the ring and the blocks leave.
    pub spare_bytes: u64,
    /// Whether the inputs take several blocks.
    pub is_tight: bool,
}

impl Share {
    pub fn lease(
        gpu: Arc<Gpu>,
        job: &dyn Job,
        (delivery, is_one_of_several): (Delivery, bool),
        control: &Control,
    ) -> Result<Self> {
        gpu.check_alive()?;
        let lens = [job.len(Side::Left), job.len(Side::Right)];
        let longest = lens[0].max(lens[1]).max(1);
        let streaming = delivery == Delivery::Streamed;
        let meets_itself = job.is_mutual()
            && !streaming
            && !(is_one_of_several && (job.nearest().is_some() || job.deals()))
            && super::nearest::takes_all_rows(job);
        // Two blocks are resident at a time, and one is being built. A self-join in one block needs
        // no second, unless it takes its rows in parts.
        let blocks_need = |block_len: u32| {
            let [left, right] = lens.map(|len| job.block_bytes(len.min(block_len)));
            let is_alone = meets_itself && block_len == longest;
            (if is_alone { 0 } else { left.resident })
                + right.resident
                + left.scratch.max(right.scratch)
        };
        // Whole rows have twice the candidates of half pairs, and an estimate may be low.
        let (candidates, tiles) =
            ((4.0 * job.workload().candidates) as u64, lens[0].div_ceil(GROUP_SIZE));
        let useful_slot = SlotSize::for_work(candidates.max(lens[0].into()), tiles.into())
            .for_delivery(delivery)
            .within(gpu.binding_limit);
        let wanted = blocks_need(longest) + useful_slot.ring_bytes() + job.useful_spare_bytes();
        let lease = gpu.budget.lease(wanted, streaming, control)?;

        // Small batches cost less than several blocks do.
        let spare = lease.bytes().saturating_sub(blocks_need(longest));
        let least_spare = (lease.bytes() / 16).max(4 << 20).min(lease.bytes() / 3);
        // In few dimensions a block meets little but itself, so it may as well be small.
        let Workload { item_words, lookups, .. } = job.workload();
        let fifteenths = if item_words <= 4.0 && lookups > 0.0 { 9 } else { 5 };
        let ring_room = if spare >= least_spare { spare } else { lease.bytes() / 15 * fifteenths };
        let largest_slot = useful_slot.with_ring_in(ring_room);
        let room = lease.bytes() - largest_slot.ring_bytes();
        let fits = |len| {
            blocks_need(len) <= room && job.block_bytes(len).largest_buffer <= gpu.binding_limit
        };
        if !fits(1) && !fits(longest) {
            let message = format!(
                "{} of device memory is too small to work in: two items alone take {}",
                Bytes(lease.bytes().min(gpu.binding_limit)),
                Bytes(blocks_need(1)),
            );
            return Err(Error::new(ErrorKind::BudgetTooSmall, message));
        }
        let mut block_len = if fits(longest) { longest.into() } else { 1 };
        let mut too_long = u64::from(longest);
        while block_len + 1 < too_long {
            let middle = block_len.midpoint(too_long);
            if fits(middle as u32) { block_len = middle } else { too_long = middle }
        }
        let spare_bytes = room.saturating_sub(blocks_need(block_len as u32));
        let (block_len, is_tight) = (block_len as u32, block_len < longest.into());
        Ok(Self { gpu, lease, block_len, largest_slot, spare_bytes, is_tight })
    }

    /// Devices work on the same blocks, which have to fit the smallest.
    pub fn agree(shares: &mut [Self]) {
        let block_len = shares.iter().map(|share| share.block_len).min().unwrap_or(0);
        shares.iter_mut().for_each(|share| share.block_len = block_len);
    }
}
