//! The block pairs of a pass, in the order and the groups in which devices take them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Block, BlockPair, Deal, Job, Keep, Routing, Rows, Side};
use crate::base::control::Control;
use crate::base::error::Result;
use crate::gpu::memory::Allocator;
use crate::sinks::Coverage;

/// Queries whose work items differ from device to device are dealt out in this many blocks for each.
const BLOCKS_A_DEVICE: usize = 4;

/// Pairs that share a block, so that a device uploads it once.
pub type Group<'b> = VecDeque<BlockPair<'b>>;

/// Both sides of a pass, in blocks.
pub struct Blocks {
    left: Arc<[Block]>,
    right: Arc<[Block]>,
    /// That of a self-join.
    coverage: Option<Coverage>,
    meets: Meets,
}

/// Which queries a right block meets.
enum Meets {
    /// Any, on any device.
    Any,
    /// All, on one device.
    All,
    /// Those of its number, on one device.
    Routed(Vec<Vec<Block>>),
}

/// The pairs of one round. They may be too many to list, so a group is made when it is taken.
pub struct Schedule<'b> {
    blocks: &'b Blocks,
    /// For each left block, the right ones that it meets whole.
    whole: Vec<Vec<Range<usize>>>,
    /// For each right block, the queries of other blocks that reach into it.
    halos: Vec<Vec<Block>>,
    /// Pairs that lie too far apart.
    pub skipped: usize,
}

impl Blocks {
    pub fn new(
        job: &dyn Job,
        (rows, block_len): (Range<u32>, u32),
        demanded: Coverage,
        devices: &[Allocator],
    ) -> Result<Self> {
        let coverage = match demanded {
            _ if !job.is_mutual() => job.is_self_join().then_some(Coverage::WholeRows),
            // Such a part was halved when its queries were listed.
            Coverage::HalfPairs if job.has_listed_queries() => None,
            _ => Some(demanded),
        };
        let right = job.blocks(Side::Right, 0..job.len(Side::Right), block_len)?;
        if let ([whole], 2..) = (&right[..], devices.len()) {
            let queries = |len| job.blocks(Side::Left, rows.clone(), len);
            if job.nearest().is_some() {
                let len = rows.len().div_ceil(BLOCKS_A_DEVICE * devices.len()) as u32;
                return Ok(Self {
                    left: queries(len.min(block_len))?,
                    right,
                    coverage,
                    meets: Meets::Any,
                });
            }
            // If a device fails at this, the pass finds out which, and goes on without it.
            if let Some(Ok(Deal { left, right, routed })) =
                job.deal(&|| queries(block_len), whole, devices)
            {
                let coverage = coverage
                    .map(|it| if it == Coverage::HalfPairs { Coverage::UpperRows } else { it });
                return Ok(Self {
                    left,
                    right,
                    coverage,
                    meets: routed.map_or(Meets::All, Meets::Routed),
                });
            }
        }
        let meets_itself =
            job.is_mutual() && !job.has_listed_queries() && rows == (0..job.len(Side::Right));
        let left =
            if meets_itself { right.clone() } else { job.blocks(Side::Left, rows, block_len)? };
        Ok(Self { left, right, coverage, meets: Meets::Any })
    }

    pub fn are_several(&self) -> bool {
        self.right.len() > 1
    }

    fn are_pinned(&self) -> bool {
        !matches!(self.meets, Meets::Any)
    }

    fn are_aligned(&self) -> bool {
        Arc::ptr_eq(&self.left, &self.right)
    }

    fn pair<'b>(&self, left: &'b Block, right: &'b Block) -> BlockPair<'b> {
        let keep = match self.coverage {
            None | Some(Coverage::HalfPairs) => Keep::All,
            Some(Coverage::WholeRows) => Keep::Others,
            Some(Coverage::UpperRows) => Keep::Greater,
        };
        let later_only = self.coverage == Some(Coverage::HalfPairs) && std::ptr::eq(left, right);
        BlockPair { left, right, keep, later_only }
    }

    /// The numbers of the right blocks for the left one of this `number`, its own first. So devices
    /// that hold different query blocks go round the entry blocks one behind the other.
    fn rotation(&self, number: usize) -> impl Iterator<Item = usize> + use<> {
        let (count, is_halved) = (self.right.len(), self.coverage == Some(Coverage::HalfPairs));
        (0..if is_halved { count - number } else { count }).map(move |step| (number + step) % count)
    }

    /// Each left block whole against each right one that most of its queries need, and in a halo
    /// against the others.
    pub fn schedule(
        &self,
        job: &dyn Job,
        routing: Routing,
        block_len: u32,
        control: &Control,
    ) -> Result<Schedule<'_>> {
        let of_left = |(number, left): (usize, &Block)| {
            control.check()?;
            let (own, all) = (self.are_aligned().then_some(number), self.rotation(number));
            let (mut whole, mut others) = (Vec::new(), Vec::new());
            let mut skipped = 0;
            for at in all {
                match routing {
                    Routing::Beyond(_) if own == Some(at) => {}
                    _ if own == Some(at) => whole.push(at),
                    Routing::Home if own.is_some() => {}
                    _ if job.too_far_apart(left, &self.right[at]) => skipped += 1,
                    _ => others.push(at),
                }
            }
            let targets: Vec<&Block> = others.iter().map(|&at| &self.right[at]).collect();
            let routes = (self.are_several() && !self.are_pinned() && !targets.is_empty())
                .then(|| job.route(left, &targets, (routing, own.is_some())));
            let mut routes = routes.flatten().into_iter().flatten();
            let mut listed = Vec::new();
            for at in others {
                match routes.next().flatten() {
                    None => whole.push(at),
                    Some(ids) if ids.is_empty() => skipped += 1,
                    Some(ids) => listed.push((at, ids)),
                }
            }
            let runs = whole.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
            Ok((runs.collect(), listed, skipped))
        };
        let of_lefts: Vec<_> =
            self.left.par_iter().enumerate().map(of_left).collect::<Result<_>>()?;
        let mut schedule =
            Schedule { blocks: self, whole: Vec::new(), halos: Vec::new(), skipped: 0 };
        let mut halos = vec![Vec::new(); self.right.len()];
        for (whole, listed, skipped) in of_lefts {
            listed.into_iter().for_each(|(at, ids)| halos[at].extend(ids));
            schedule.whole.push(whole);
            schedule.skipped += skipped;
        }
        let block = |ids: &[u32]| Block::passing(Rows::List(ids.to_vec()));
        schedule.halos = halos
            .into_iter()
            .map(|ids| ids.chunks(block_len as usize).map(block).collect())
            .collect();
        Ok(schedule)
    }
}

impl Schedule<'_> {
    /// Whether a group stays with the device that took it.
    pub fn is_pinned(&self) -> bool {
        self.blocks.are_pinned()
    }

    pub fn group_count(&self) -> usize {
        let Blocks { left, right, .. } = self.blocks;
        right.len() + if self.is_pinned() || self.blocks.are_aligned() { 0 } else { left.len() }
    }

    /// It may be empty.
    pub fn group(&self, number: usize) -> Group<'_> {
        let (left, right) = self.numbers_in(number);
        let whole = left.into_iter().flat_map(|left| {
            let rights = self.whole[left].iter().cloned().flatten();
            rights.map(move |at| (&self.blocks.left[left], at))
        });
        let listed =
            right.into_iter().flat_map(|at| self.queries_for(at).iter().map(move |it| (it, at)));
        whole
            .chain(listed)
            .map(|(left, at)| self.blocks.pair(left, &self.blocks.right[at]))
            .collect()
    }

    /// Those of all pairs.
    pub fn queries(&self) -> usize {
        let of_group =
            |number| self.group(number).iter().map(|it| it.left.rows.len()).sum::<usize>();
        (0..self.group_count()).into_par_iter().map(of_group).sum()
    }

    /// A group has what a left block meets whole, or what is listed for a right one, or both.
    fn numbers_in(&self, group: usize) -> (Option<usize>, Option<usize>) {
        match group.checked_sub(self.blocks.left.len()) {
            _ if self.is_pinned() => (None, Some(group)),
            _ if self.blocks.are_aligned() => (Some(group), Some(group)),
            None => (Some(group), None),
            right => (None, right),
        }
    }

    fn queries_for(&self, right: usize) -> &[Block] {
        match &self.blocks.meets {
            Meets::Any => &self.halos[right],
            Meets::All => &self.blocks.left,
            Meets::Routed(routed) => &routed[right],
        }
    }
}
