//! Divides a join's lease between its result ring and its blocks.

use std::sync::Arc;

use super::ring::SlotSize;
use super::{Job, Side};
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
}

impl Share {
    pub fn lease(gpu: Arc<Gpu>, job: &dyn Job, streaming: bool, control: &Control) -> Result<Self> {
        let lens = [job.len(Side::Left), job.len(Side::Right)];
        let longest = lens[0].max(lens[1]).max(1);
        // Two blocks are resident at a time, and one is being built.
        let blocks_need = |block_len: u32| {
            let [left, right] = lens.map(|len| job.block_bytes(len.min(block_len)));
            left.resident + right.resident + left.scratch.max(right.scratch)
        };
        // Whole rows have twice the candidates of half pairs, and an estimate may be low.
        let (candidates, tiles) =
            (job.estimated_candidates().saturating_mul(4), lens[0].div_ceil(GROUP_SIZE));
        let useful_slot = SlotSize::for_work(candidates.max(lens[0].into()), tiles.into())
            .within(gpu.binding_limit);
        let wanted = blocks_need(longest) + useful_slot.ring_bytes();
        let lease = gpu.budget.lease(wanted, streaming, control)?;

        let ring_room = lease.bytes().saturating_sub(blocks_need(longest)).max(lease.bytes() / 3);
        let largest_slot = useful_slot.with_ring_in(ring_room);
        let room = lease.bytes() - largest_slot.ring_bytes();
        let fits = |len| {
            blocks_need(len) <= room && job.block_bytes(len).largest_buffer <= gpu.binding_limit
        };
        if !fits(1) {
            let message = format!(
                "{} of device memory is too small to work in: two items alone take {}",
                Bytes(lease.bytes().min(gpu.binding_limit)),
                Bytes(blocks_need(1)),
            );
            return Err(Error::new(ErrorKind::BudgetTooSmall, message));
        }
        let (mut block_len, mut too_long) = (1, u64::from(longest) + 1);
        while block_len + 1 < too_long {
            let middle = block_len.midpoint(too_long);
            if fits(middle as u32) { block_len = middle } else { too_long = middle }
        }
        Ok(Self { gpu, lease, block_len: block_len as u32, largest_slot })
    }
}
