//! The block pairs of a pass, in the order and the groups in which devices take them.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use super::blocks::{Block, BlockPair, Keep, Rows};
use super::candidates::{Assignment, Division, Routing};
use super::pass::Pass;
use super::sink::Coverage;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::base::{column, headroom};

/// How many times a block's ids may be listed while it is routed, with the lists' spare room.
const HALO_COPIES: usize = 8;

/// Pairs that share a block, so that a device uploads it once.
pub type Group<'b> = VecDeque<BlockPair<'b>>;

/// The pairs of one sweep. They may be too many to list, so a group is made when it is taken.
pub struct Schedule<'b> {
    pub pass: &'b Pass<'b>,
    division: &'b Division,
    /// For each left block, the right ones that it meets whole.
    whole: Vec<Vec<Range<usize>>>,
    /// For each right block, the queries of other blocks that reach into it.
    halos: Vec<Vec<Block>>,
    /// Pairs that lie too far apart.
    pub skipped: usize,
}

/// What one left block needs of the right ones, which are given by number.
#[derive(Default)]
struct Itinerary {
    whole: Vec<usize>,
    halos: Vec<(usize, Vec<u32>)>,
    skipped: usize,
}

impl<'b> Schedule<'b> {
    /// Each left block whole against each right one that most of its queries need, and in a halo
    /// against the others.
    pub fn new(
        pass: &'b Pass,
        division: &'b Division,
        routing: Routing,
        block_len: u32,
        control: &Control,
    ) -> Result<Self> {
        let mut schedule =
            Self { pass, division, whole: Vec::new(), halos: Vec::new(), skipped: 0 };
        let of_left = |number: usize| {
            control.check()?;
            if division.right.len() > 1 {
                headroom::check_for::<[u32; HALO_COPIES]>(division.left[number].rows.len())?;
            }
            let mut itinerary = schedule.itinerary(number, routing);
            let whole = std::mem::take(&mut itinerary.whole);
            let runs = whole.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
            Ok((runs.collect(), itinerary))
        };
        let of_lefts: Vec<_> =
            (0..division.left.len()).into_par_iter().map(of_left).collect::<Result<_>>()?;
        let mut halos = vec![Vec::new(); division.right.len()];
        for (whole, itinerary) in of_lefts {
            for (at, ids) in itinerary.halos {
                column::grow(&mut halos[at], ids.len())?;
                halos[at].extend(ids);
            }
            schedule.whole.push(whole);
            schedule.skipped += itinerary.skipped;
        }
        let block =
            |ids: &[u32]| column::collect(ids.iter().copied()).map(Rows::List).map(Block::passing);
        let blocks = |ids: Vec<u32>| -> Result<Vec<_>> {
            ids.chunks(block_len as usize).map(block).collect()
        };
        schedule.halos = halos.into_iter().map(blocks).collect::<Result<_>>()?;
        Ok(schedule)
    }

    fn itinerary(&self, number: usize, routing: Routing) -> Itinerary {
        let (Pass { candidates, queries, .. }, Division { left, right, .. }) =
            (self.pass, self.division);
        let (left, own) = (&left[number], self.division.is_aligned().then_some(number));
        let (mut itinerary, mut others) = (Itinerary::default(), Vec::new());
        // A block's own comes first, so devices that hold different left blocks go round the right
        // ones one behind the other.
        let count = if self.is_halved() { right.len() - number } else { right.len() };
        for at in (0..count).map(|step| (number + step) % right.len()) {
            match routing {
                Routing::Beyond { .. } if own == Some(at) => {}
                _ if own == Some(at) => itinerary.whole.push(at),
                Routing::Home if own.is_some() => {}
                _ if candidates.too_far_apart(left, &right[at]) => itinerary.skipped += 1,
                _ => others.push(at),
            }
        }
        let targets: Vec<&Block> = others.iter().map(|&at| &right[at]).collect();
        let routes = (right.len() > 1 && !self.is_pinned() && !targets.is_empty())
            .then(|| candidates.route(queries, left, &targets, routing));
        let mut routes = routes.flatten().into_iter().flatten();
        for at in others {
            match routes.next().flatten() {
                None => itinerary.whole.push(at),
                Some(ids) if ids.is_empty() => itinerary.skipped += 1,
                Some(ids) => itinerary.halos.push((at, ids)),
            }
        }
        itinerary
    }

    /// Whether each pair of blocks is met once, and not in both orders.
    fn is_halved(&self) -> bool {
        self.pass.coverage == Some(Coverage::HalfPairs) && self.division.is_aligned()
    }

    fn pair(&self, left: &'b Block, right: usize) -> BlockPair<'b> {
        let keep = match self.pass.coverage {
            None => Keep::All,
            Some(Coverage::HalfPairs) if self.is_halved() => Keep::All,
            Some(Coverage::HalfPairs | Coverage::UpperRows) => Keep::Greater,
            Some(Coverage::WholeRows) => Keep::Others,
        };
        let right = &self.division.right[right];
        let later_only = self.is_halved() && std::ptr::eq(left, right);
        BlockPair { queries: &self.pass.queries, left, right, keep, later_only }
    }

    /// Whether a group stays with the device that took it.
    pub fn is_pinned(&self) -> bool {
        !matches!(self.division.assignment, Assignment::Free)
    }

    pub fn group_count(&self) -> usize {
        let Division { left, right, .. } = self.division;
        right.len() + if self.is_pinned() || self.division.is_aligned() { 0 } else { left.len() }
    }

    /// A group has what a left block meets whole, or what is listed for a right one, or both. It may
    /// be empty.
    pub fn group(&'b self, number: usize) -> Group<'b> {
        let (left, right) = match number.checked_sub(self.division.left.len()) {
            _ if self.is_pinned() => (None, Some(number)),
            _ if self.division.is_aligned() => (Some(number), Some(number)),
            None => (Some(number), None),
            right => (None, right),
        };
        let whole = left.into_iter().flat_map(|left| {
            let rights = self.whole[left].iter().cloned().flatten();
            rights.map(move |at| self.pair(&self.division.left[left], at))
        });
        let listed = right.into_iter().flat_map(|at| {
            let blocks: &[Block] = match &self.division.assignment {
                Assignment::Free => &self.halos[at],
                Assignment::Pinned => &self.division.left,
                Assignment::Routed(routed) => &routed[at],
            };
            blocks.iter().map(move |left| self.pair(left, at))
        });
        whole.chain(listed).collect()
    }

    /// The queries of all pairs together.
    pub fn queries(&'b self) -> usize {
        let of_group =
            |number| self.group(number).iter().map(|it| it.left.rows.len()).sum::<usize>();
        (0..self.group_count()).into_par_iter().map(of_group).sum()
    }
}
