//! The scan of signatures: a few instructions reject a pair whose signatures differ in too many bits.
//! Items are in the order of their lengths, so a query's candidates are one range.

use std::fmt;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::block::{Packed, PackedPair};
use super::device::queueing;
use super::method::{BuildContext, Method, MethodBytes, Search, Tiles};
use super::space::Space;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::data::packer::MOST_SIGNATURE_COLUMNS;
use crate::data::records::{Candidate, Quad};
use crate::data::sizes::Histogram;
use crate::exec::{Side, Span};
use crate::gpu::GROUP_SIZE;
use crate::gpu::compose::Variant;

/// The host's candidates that share one bound on the differing bits.
const STRETCH: u32 = 256;

/// A space whose records have signatures, and whose order is by length.
pub trait Signed: Space {
    fn histogram(&self, side: Side) -> &Histogram;

    /// The least and greatest length of a match of an item of `len`, under the join's threshold.
    fn lengths_near(&self, len: u32) -> [u32; 2];

    /// The least and greatest length of a match of this query, under its own threshold.
    fn partner_lengths(&self, head: Quad) -> [u32; 2];

    /// The most bits in which the signatures of the query and a match differ, if the match's length
    /// lies in `lengths`. It is negative if there can be no such match.
    fn most_differing_bits(&self, head: Quad, lengths: [u32; 2]) -> i32;
}

pub fn variant(columns: usize) -> Variant {
    queueing("candidates/signatures.wgsl").with("SIGNATURE_COLUMNS", columns as u32)
}

pub struct Signatures {
    pub columns: usize,
}

impl fmt::Display for Signatures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a scan of {} bits each", 64 * self.columns)
    }
}

impl<S: Signed> Method<S> for Signatures {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Signatures
    }

    fn bytes(&self, _: &S, _: u32) -> MethodBytes {
        MethodBytes::default()
    }

    fn build<'b>(
        &'b self,
        space: &'b S,
        ids: &'b [u32],
        _: BuildContext<'b>,
    ) -> Coroutine<'b, Result<Packed>> {
        Box::pin(async move { space.pack(Side::Right, ids).map(Packed::plain) })
    }

    fn search<'s>(&'s self, space: &'s S, packed_pair: PackedPair) -> Result<Box<dyn Search + 's>> {
        Ok(Box::new(Scan { space, packed_pair, level: Level::new() }))
    }
}

struct Scan<'s, S> {
    space: &'s S,
    packed_pair: PackedPair,
    level: Level,
}

impl<S: Signed> Search for Scan<'_, S> {
    fn tiles(&self) -> Tiles {
        Tiles::ManyQueries
    }

    fn spans(&self) -> Vec<Span> {
        let [left, right] = self.packed_pair.sides();
        let span = |tile: u32| {
            let queries = self.tiles().queries_of(tile, &self.packed_pair.left);
            let lengths = queries.clone().map(|query| self.space.partner_lengths(left.head(query)));
            let [shortest, longest] =
                lengths.fold([u32::MAX, 0], |all, own| [all[0].min(own[0]), all[1].max(own[1])]);
            let first = right.heads().partition_point(|head| head[1] < shortest) as u32;
            let first = first.max(self.packed_pair.first_candidate(queries.start));
            let end = right.heads().partition_point(|head| head[1] <= longest) as u32;
            let len = end.saturating_sub(first);
            Span { tile, first, len, candidates: u64::from(len) * queries.len() as u64 }
        };
        (0..self.packed_pair.left.len.div_ceil(GROUP_SIZE))
            .into_par_iter()
            .with_min_len(64)
            .map(span)
            .collect()
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        let window = window.start.max(self.packed_pair.first_candidate(query))..window.end;
        match self.packed_pair.right.records.shape.signature_columns {
            1 => dispatch!(self.level, simd => self.scan::<_, 1>(simd, query, window, candidates)),
            2 => dispatch!(self.level, simd => self.scan::<_, 2>(simd, query, window, candidates)),
            4 => dispatch!(self.level, simd => self.scan::<_, 4>(simd, query, window, candidates)),
            _ => {
                dispatch!(self.level, simd => self.scan::<_, MOST_SIGNATURE_COLUMNS>(simd, query, window, candidates))
            }
        }
        0
    }

    fn kernel(&self) -> Variant {
        variant(self.packed_pair.right.records.shape.signature_columns)
    }
}

impl<S: Signed> Scan<'_, S> {
    #[inline(always)]
    fn scan<V: Simd, const COLUMNS: usize>(
        &self,
        simd: V,
        query: u32,
        window: Range<u32>,
        candidates: &mut Vec<Candidate>,
    ) {
        let ([left, right], lanes) = (self.packed_pair.sides(), V::u64s::LEN);
        let own: [u64; COLUMNS] =
            std::array::from_fn(|column| left.signatures(column)[query as usize]);
        let columns: [&[u64]; COLUMNS] = std::array::from_fn(|column| right.signatures(column));
        // Where a stretch has several lengths, a survivor is tested again by the bound for its own.
        let survives_alone = |place: u32| {
            let differing = columns
                .iter()
                .zip(own)
                .map(|(column, own)| (column[place as usize] ^ own).count_ones());
            differing.sum::<u32>() as i32
                <= self.space.most_differing_bits(left.head(query), [right.head(place)[1]; 2])
        };
        for start in (window.start / 32 * 32..window.end).step_by(STRETCH as usize) {
            let end = window.end.min(start.saturating_add(STRETCH));
            let lengths = [start, end - 1].map(|place| right.head(place)[1]);
            let most = self.space.most_differing_bits(left.head(query), lengths);
            if most < 0 {
                continue;
            }
            for first in (start..end).step_by(32) {
                let signatures = columns.map(|column| &column[first as usize..][..32]);
                let mut survivors = 0;
                for lane in (0..32).step_by(lanes) {
                    let mut differing = V::i64s::splat(simd, 0);
                    for (theirs, own) in signatures.iter().zip(own) {
                        let theirs = bytemuck::cast_slice(&theirs[lane..lane + lanes]);
                        differing += (V::i64s::from_slice(simd, theirs) ^ own as i64).count_ones();
                    }
                    survivors |= differing.simd_lt(i64::from(most) + 1).to_bitmask() << lane;
                }
                while survivors != 0 {
                    let place = first + survivors.trailing_zeros();
                    if window.contains(&place)
                        && (lengths[0] == lengths[1] || survives_alone(place))
                    {
                        candidates.push(Candidate::at(place));
                    }
                    survivors &= survivors - 1;
                }
            }
        }
    }
}
