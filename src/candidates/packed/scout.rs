//! A first bound on each query's k-th distance, where signatures are whole items.
//!
//! The candidates are cut into windows, and a query keeps only its nearest in each. That is no
//! complete search, but it gives a query a few real matches from any number of candidates.

use std::fmt;
use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::block::{Packed, PackedPair};
use super::device::queueing;
use super::method::{BuildContext, Method, MethodBytes, Search, Tiles};
use super::space::Space;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::data::records::Candidate;
use crate::exec::{Side, Span};
use crate::gpu::GROUP_SIZE;
use crate::gpu::compose::Variant;

/// The host's candidates whose bits are counted together.
const STRETCH: usize = 64;

pub fn variant(columns: usize) -> Variant {
    queueing("candidates/scout.wgsl").with("SIGNATURE_COLUMNS", columns as u32)
}

pub struct Scout {
    /// A block is cut into at least so many, if it has as many items.
    pub windows: u32,
}

impl fmt::Display for Scout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the nearest in each window of a sample")
    }
}

impl<S: Space> Method<S> for Scout {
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

    fn search<'s>(&'s self, _: &'s S, packed_pair: PackedPair) -> Result<Box<dyn Search + 's>> {
        let window = (packed_pair.right.len / self.windows).max(1);
        Ok(Box::new(Scouting { packed_pair, window, level: Level::new() }))
    }
}

struct Scouting {
    packed_pair: PackedPair,
    window: u32,
    level: Level,
}

impl Scouting {
    #[inline(always)]
    fn nearest(&self, query: u32, window: Range<u32>) -> u32 {
        let ([left, right], mut least) = (self.packed_pair.sides(), u64::MAX);
        for first in window.clone().step_by(STRETCH) {
            let mut differing = [0u64; STRETCH];
            let differing = &mut differing[..STRETCH.min((window.end - first) as usize)];
            for column in 0..right.shape.signature_columns {
                let own = left.signatures(column)[query as usize];
                let theirs = &right.signatures(column)[first as usize..];
                for (sum, theirs) in differing.iter_mut().zip(theirs) {
                    *sum += u64::from((own ^ theirs).count_ones());
                }
            }
            let keys = differing.iter().zip(u64::from(first)..).map(|(bits, at)| bits << 32 | at);
            least = keys.fold(least, u64::min);
        }
        least as u32
    }
}

impl Search for Scouting {
    fn tiles(&self) -> Tiles {
        Tiles::ManyQueries
    }

    fn spans(&self) -> Vec<Span> {
        let PackedPair { left, right, .. } = &self.packed_pair;
        let span = |tile| {
            let candidates =
                u64::from(right.len) * self.tiles().queries_of(tile, left).len() as u64;
            Span { tile, first: 0, len: right.len, candidates }
        };
        (0..left.len.div_ceil(GROUP_SIZE)).map(span).collect()
    }

    fn most_window(&self) -> u32 {
        self.window
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        candidates.push(Candidate::at(dispatch!(self.level, _ => self.nearest(query, window))));
        0
    }

    fn kernel(&self) -> Variant {
        variant(self.packed_pair.right.records.shape.signature_columns)
    }
}
