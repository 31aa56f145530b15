//! An index in parts, one for each of several devices.

use std::sync::Arc;

use super::job::{HOST_BYTES, PackedJob};
use super::{Meeting, Packed, Site, Space};
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::stats::Meter;
use crate::driver::{Block, Deal, Job, Rows, Side};
use crate::gpu::memory::Allocator;

pub trait Dealer<S>: Sync {
    /// `whole` in up to `count` parts.
    fn deal(&self, space: &S, whole: &Packed, count: usize) -> Result<Vec<Packed>>;

    fn routes_queries(&self) -> bool;

    /// For each of `count` parts of the meeting's right block, those of its queries that need it.
    fn route(
        &self,
        space: &S,
        meeting: &Meeting,
        count: usize,
        sites: &[Site],
    ) -> Result<Vec<Packed>>;
}

impl<S: Space> PackedJob<'_, S> {
    pub(super) fn deal_by(
        &self,
        dealer: &dyn Dealer<S>,
        left: Arc<[Block]>,
        right: &Block,
        devices: &[Allocator],
    ) -> Result<Deal> {
        // The driver times all of this.
        let (space, meter) = (&self.stage.space, &Meter::default());
        let whole = self.packed(right, Some(devices[0]), meter)?;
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
        let (queries, centres) =
            (self.len(Side::Left), whole.records.len as u64 - u64::from(whole.len));
        let routed_bytes =
            right.len() as u64 * space.record_bytes(queries) + u64::from(queries) * centres / 8;
        if !dealer.routes_queries() || routed_bytes > HOST_BYTES {
            return Ok(Deal { left, right, routed: None });
        }
        let sites: Vec<_> = devices
            .iter()
            .map(|&device| Site { device: Some(device), control: &self.control })
            .collect();
        let mut routed: Vec<Vec<Block>> = right.iter().map(|_| Vec::new()).collect();
        for queries in left.iter() {
            let meeting = Meeting {
                left: self.packed(queries, None, meter)?,
                right: whole.clone(),
                later_only: false,
            };
            devices[0].meter.update(|stats| {
                *stats.evaluations.get_or_insert(0) += centres * u64::from(meeting.left.len)
            });
            for (blocks, part) in
                routed.iter_mut().zip(dealer.route(space, &meeting, right.len(), &sites)?)
            {
                blocks.extend((part.len > 0).then(|| block(part, true)).transpose()?);
            }
        }
        Ok(Deal { left, right, routed: Some(routed) })
    }
}
