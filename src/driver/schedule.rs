//! The block pairs of a pass, in the order and the groups in which devices take them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Block, BlockPair, Deal, Job, Keep, Routing, Rows, Side};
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
    /// If each right block is for one device: the queries of each, unless those are all.
    dealt: Option<Option<Vec<Vec<Block>>>>,
}

/// The pairs of one round.
pub struct Schedule<'b> {
    blocks: &'b Blocks,
    /// For each left block, the right ones that it meets whole.
    whole: Vec<Vec<u32>>,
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
                    dealt: None,
                });
            }
            // If a device fails at this, the pass finds out which, and goes on without it.
            if let Some(Ok(Deal { left, right, routed })) =
                job.deal(&|| queries(block_len), whole, devices)
            {
                let coverage = coverage
                    .map(|it| if it == Coverage::HalfPairs { Coverage::UpperRows } else { it });
                return Ok(Self { left, right, coverage, dealt: Some(routed) });
            }
        }
        let meets_itself =
            job.is_mutual() && !job.has_listed_queries() && rows == (0..job.len(Side::Right));
        let left =
            if meets_itself { right.clone() } else { job.blocks(Side::Left, rows, block_len)? };
        Ok(Self { left, right, coverage, dealt: None })
    }

    pub fn are_several(&self) -> bool {
        self.right.len() > 1
    }

    pub fn are_pinned(&self) -> bool {
        self.dealt.is_some()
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
    pub fn schedule(&self, job: &dyn Job, routing: Routing, block_len: u32) -> Schedule<'_> {
        let of_left = |(number, left): (usize, &Block)| {
            let (own, all) = (self.are_aligned().then_some(number), self.rotation(number));
            let (mut whole, mut others) = (Vec::new(), Vec::new());
            let mut skipped = 0;
            for at in all {
                match routing {
                    Routing::Beyond(_) if own == Some(at) => {}
                    _ if own == Some(at) => whole.push(at as u32),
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
                    None => whole.push(at as u32),
                    Some(ids) if ids.is_empty() => skipped += 1,
                    Some(ids) => listed.push((at, ids)),
                }
            }
            (whole, listed, skipped)
        };
        let of_lefts: Vec<_> = self.left.par_iter().enumerate().map(of_left).collect();
        let mut schedule =
            Schedule { blocks: self, whole: Vec::new(), halos: Vec::new(), skipped: 0 };
        let mut halos = vec![Vec::new(); self.right.len()];
        for (whole, listed, skipped) in of_lefts {
            listed.into_iter().for_each(|(at, ids)| halos[at].extend(ids));
            schedule.whole.push(whole);
            schedule.skipped += skipped;
        }
        let block = |ids: &[u32]| Block::new(Rows::List(ids.to_vec()), Vec::new());
        schedule.halos = halos
            .into_iter()
            .map(|ids| ids.chunks(block_len as usize).map(block).collect())
            .collect();
        schedule
    }
}

impl Schedule<'_> {
    pub fn groups<'s>(&'s self) -> VecDeque<Group<'s>> {
        let blocks @ Blocks { left, right, dealt, .. } = self.blocks;
        if let Some(routed) = dealt {
            let group = |(at, shard): (usize, &'s Block)| {
                let queries =
                    routed.as_ref().map_or(&left[..], |routed: &Vec<Vec<Block>>| &routed[at][..]);
                queries.iter().map(|queries| blocks.pair(queries, shard)).collect()
            };
            return right.iter().enumerate().map(group).collect();
        }
        let of_left = |(left, rights): (&'s Block, &Vec<u32>)| {
            rights.iter().map(|&at| blocks.pair(left, &right[at as usize])).collect()
        };
        let of_right = |(right, halo): (&'s Block, &'s Vec<Block>)| {
            halo.iter().map(|queries| blocks.pair(queries, right)).collect()
        };
        let mut groups: VecDeque<Group> = left.iter().zip(&self.whole).map(of_left).collect();
        let halos = right.iter().zip(&self.halos).map(of_right);
        if blocks.are_aligned() {
            groups.iter_mut().zip(halos).for_each(|(group, halo): (_, Group)| group.extend(halo));
        } else {
            groups.extend(halos);
        }
        groups.retain(|group| !group.is_empty());
        groups
    }
}
