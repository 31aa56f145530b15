//! Divides a pass's lease between its result ring and its blocks.

use std::sync::Arc;

use super::blocks::Queries;
use super::candidates::Sharing;
use super::pass::{Delivery, Pass};
use super::ring::SlotSize;
use crate::base::budget::{Lease, Tenure};
use crate::base::control::Control;
use crate::base::error::{Bytes, Error, ErrorKind, Result};
use crate::gpu::{GROUP_SIZE, Gpu};

/// One pass's part of a device.
pub struct DeviceShare {
    pub gpu: Arc<Gpu>,
    pub lease: Lease,
    pub block_len: u32,
    pub largest_slot: SlotSize,
    /// What the ring and the blocks leave.
    pub spare_bytes: u64,
    /// Whether the blocks do not all fit the lease. Those that only exceed a binding stay on the device.
    pub is_tight: bool,
}

impl DeviceShare {
    /// `gpu` is one of so many `devices`.
    pub async fn lease(
        gpu: Arc<Gpu>,
        pass: &Pass<'_>,
        delivery: Delivery,
        devices: usize,
        control: &Control<'_>,
    ) -> Result<Self> {
        gpu.check_alive()?;
        let (index, traits) = (&*pass.candidates, pass.candidates.traits());
        let lens = [pass.queries.len(), traits.right_len];
        let longest = lens[0].max(lens[1]).max(1);
        let meets_itself = matches!(pass.queries, Queries::RightSide(_))
            && (devices == 1 || traits.sharing == Sharing::Batches);
        // Two blocks are resident at a time, and one is being built. A side that meets itself in one
        // block needs no second.
        let blocks_need = |block_len: u32| {
            let [left, right] = lens.map(|len| index.block_bytes(len.min(block_len)));
            let is_alone = meets_itself && block_len == longest;
            (if is_alone { 0 } else { left.resident })
                + right.resident
                + left.scratch.max(right.scratch)
        };
        // Whole rows have twice the candidates of half pairs, and an estimate may be low.
        let (candidates, tiles) = ((4.0 * traits.candidates) as u64, lens[0].div_ceil(GROUP_SIZE));
        let useful_slot = SlotSize::for_work(candidates.max(lens[0].into()), tiles.into())
            .for_delivery(delivery)
            .within(gpu.binding_limit);
        let wanted =
            blocks_need(longest) + useful_slot.ring_bytes() + index.useful_spare_bytes(lens[0]);
        let tenure =
            if delivery == Delivery::Streamed { Tenure::Indefinite } else { Tenure::Brief };
        let lease = gpu.budget.lease(wanted, tenure, control).await?;

        // Small batches cost less than several blocks do.
        let spare = lease.bytes().saturating_sub(blocks_need(longest));
        let least_spare = (lease.bytes() / 16).max(4 << 20).min(lease.bytes() / 3);
        let fifteenths = if traits.is_local { 9 } else { 5 };
        let ring_room = if spare >= least_spare { spare } else { lease.bytes() / 15 * fifteenths };
        let largest_slot = useful_slot.with_ring_in(ring_room);
        let room = lease.bytes() - largest_slot.ring_bytes();
        let fits = |len| {
            blocks_need(len) <= room && index.block_bytes(len).largest_buffer <= gpu.binding_limit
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
        let (block_len, is_tight) = (block_len as u32, blocks_need(longest) > room);
        Ok(Self { gpu, lease, block_len, largest_slot, spare_bytes, is_tight })
    }
}
