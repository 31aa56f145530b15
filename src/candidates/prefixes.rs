//! The prefix filter on one engine. An entry carries what the positional filter and a signature need,
//! so nearly all candidates are rejected where they lie. The host finds each probe's part of its list.

use std::fmt;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::lists::Listing;
use super::packed::{
    BuildContext, Method, MethodBytes, Packed, PackedPair, Search, Space, Tiles, queueing,
};
use super::prefix_plan::{MOST_SIZE, PrefixPlan};
use super::sized_space::OverlapSpace;
use crate::base::algorithm::Algorithm;
use crate::base::column;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::data::records::{Candidate, Quad, retain_prefetched};
use crate::data::sets::packing::tokens_of;
use crate::exec::{Side, Span};
use crate::gpu::compose::Variant;

/// The kernel reads four entries at a time.
const PADDING: usize = 4;
const FEW_PROBES: usize = 32;

pub fn variant() -> Variant {
    queueing("candidates/prefixes.wgsl")
}

/// The prefix filter, for a space whose records list ranked tokens and have one column of signatures.
pub struct Prefixes {
    pub listing: Listing,
}

impl Prefixes {
    /// Packs the sets `ids`, and lists their prefixes.
    pub fn index(&self, space: &OverlapSpace, ids: &[u32]) -> Result<Packed> {
        let records = space.pack(Side::Right, ids)?;
        let postings = self.listing.postings(&records, |_| true)?;
        let len = postings.len();
        let (mut table, heads, signatures) =
            (column::zeroed(len + PADDING)?, records.heads(), records.signatures(0));
        let host_tables =
            self.listing.fill(postings, &mut table[..len], |[_, place, position]| {
                let (size, signature) = (heads[place as usize][1], signatures[place as usize]);
                let sizes = size.min(MOST_SIZE) << 16 | (size - position).min(MOST_SIZE);
                [place, sizes, signature as u32, (signature >> 32) as u32]
            })?;
        Ok(Packed { table: table.into(), host_tables, ..Packed::plain(records) })
    }
}

impl fmt::Display for Prefixes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "signed prefixes for {}", self.listing.limit)
    }
}

impl<'a> Method<OverlapSpace<'a>> for Prefixes {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Prefixes
    }

    fn bytes(&self, space: &OverlapSpace, len: u32) -> MethodBytes {
        MethodBytes {
            index: 16 * (self.listing.most_entries(space, Side::Right, len) + PADDING as u64),
            plan: 8 * self.listing.most_entries(space, Side::Left, len) + 4 * u64::from(len) + 32,
            building: 0,
            // The postings and their sorted copy; later, the lists' starts and the plan.
            on_host: 24 * self.listing.most_entries(space, Side::Right, len),
        }
    }

    fn build<'b>(
        &'b self,
        space: &'b OverlapSpace<'a>,
        ids: &'b [u32],
        _: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move { self.index(space, ids) })
    }

    fn search<'s>(
        &'s self,
        space: &'s OverlapSpace<'a>,
        packed_pair: PackedPair,
    ) -> Result<Box<dyn Search + 's>> {
        let plan = PrefixPlan::of(space, &packed_pair)?;
        Ok(Box::new(PrefixWalk { space, packed_pair, plan, level: Level::new() }))
    }
}

struct PrefixWalk<'s> {
    space: &'s OverlapSpace<'s>,
    packed_pair: PackedPair,
    plan: PrefixPlan,
    level: Level,
}

impl PrefixWalk<'_> {
    /// With many probes, a near copy is found so often that it is cheaper to drop the repeats before comparing.
    fn has_many_probes(&self, query: u32) -> bool {
        self.plan.probes(query).len() > FEW_PROBES
    }

    /// A pair belongs to the probe of the first token that it shares.
    fn is_first(&self, query: u32, place: u32, probe: u32) -> bool {
        let [left, right] = self.packed_pair.sides();
        let mut theirs = tokens_of(right, place).iter().peekable();
        tokens_of(left, query)[..probe as usize].iter().all(|token| {
            while theirs.next_if(|&other| other < token).is_some() {}
            theirs.peek() != Some(&token)
        })
    }

    #[inline(always)]
    fn walk(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) {
        let (left, table) = (&self.packed_pair.left.records, self.packed_pair.right.table());
        let probes = self.plan.probes(query);
        let ([id, size, _, lacking], signature) =
            (left.head(query), left.signatures(0)[query as usize]);
        let (limit, known) = (self.space.limit_of(id), size - lacking);
        let (mut to_skip, mut to_take) = (window.start, window.end - window.start);
        let (mut last_size, mut needed) = (0, 0);
        for (tag, &[start, end]) in (0..).zip(probes) {
            if to_take == 0 {
                break;
            }
            let skipped = to_skip.min(end - start);
            let taken = to_take.min(end - start - skipped);
            (to_skip, to_take) = (to_skip - skipped, to_take - taken);
            for &[place, sizes, low, high] in &table[(start + skipped) as usize..][..taken as usize]
            {
                if sizes >> 16 != last_size {
                    (last_size, needed) = (sizes >> 16, limit.least_overlap([size, sizes >> 16]));
                }
                let differing = ((u64::from(high) << 32 | u64::from(low)) ^ signature).count_ones();
                let may_match = ((known - tag).min(sizes & MOST_SIZE) >= needed)
                    & (differing + 2 * needed <= known + last_size);
                if may_match | (last_size == MOST_SIZE) {
                    candidates.push(Candidate { place, tag });
                }
            }
        }
    }
}

impl Search for PrefixWalk<'_> {
    fn tiles(&self) -> Tiles {
        Tiles::ManyQueries
    }

    fn spans(&self) -> Vec<Span> {
        self.plan.spans()
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        // A tile has as many windows as its heaviest query needs.
        if window.start >= self.plan.totals[query as usize] {
            return 0;
        }
        dispatch!(self.level, _ => self.walk(query, window, candidates));
        if self.has_many_probes(query) {
            retain_prefetched(
                &self.packed_pair.right.records,
                candidates,
                #[inline(always)]
                |it| self.is_first(query, it.place, it.tag),
            );
        }
        0
    }

    fn retain_once(&self, query: u32, matches: &mut Vec<Candidate>) {
        if !self.has_many_probes(query) {
            matches.retain(|it| self.is_first(query, it.place, it.tag));
        }
    }

    fn kernel(&self) -> Variant {
        variant()
    }

    fn plan(&self) -> &[Quad] {
        &self.plan.quads
    }
}
