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
use super::right_bounds::RightBounds;
use super::space::Signed;
use crate::base::algorithm::Algorithm;
use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::sampling::{sampled_ids, scramble};
use crate::data::packer::MOST_SIGNATURE_COLUMNS;
use crate::data::records::{Candidate, Quad};
use crate::exec::{Side, Span};
use crate::gpu::compose::Variant;

/// The host's candidates that share one bound on the differing bits.
const STRETCH: u32 = 256;
/// A sieve passes all that the signature does of a longer query.
pub const MOST_SIEVED_LEN: u32 = 128;
/// A work item of a sieve is then short enough for a batch to end evenly.
const MOST_SIEVED_WINDOW: u32 = 1 << 15;
/// The queries that show what the signatures pass, each on a few windows of 32 candidates.
const TRIED_QUERIES: usize = 64;
const TRIED_WINDOWS: u32 = 4;

pub fn variant(columns: usize, tests_both_ends: bool) -> Variant {
    // With a wide signature, a thread that held one query would spend as long loading as counting.
    let held = if columns > 1 { 2u32 } else { 1 };
    (queueing("candidates/signatures.wgsl").with("SIGNATURE_COLUMNS", columns as u32))
        .with("HELD", held)
        .with("BOTH_ENDS", tests_both_ends)
}

pub fn sieving_variant(columns: usize) -> Variant {
    queueing("candidates/subsequences.wgsl")
        .with("SIGNATURE_COLUMNS", columns as u32)
        .with("QUERY_CHUNKS", MOST_SIEVED_LEN / 32)
}

pub struct Signatures {
    pub columns: usize,
    /// Only text has one.
    pub sieve: Option<Sieve>,
}

/// When a GPU tests the longest common subsequence between the signature and the distance. Each
/// pair of blocks decides for itself, since the thresholds of the k best change from round to round.
#[derive(Clone, Copy)]
pub struct Sieve {
    /// The least share of the candidates that the signatures pass.
    pub least_passing: f64,
    /// The least candidates of an average query.
    pub least_candidates: f64,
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

    fn bytes(&self, space: &S, len: u32) -> MethodBytes {
        let plan = if space.tests_both_ends() { RightBounds::most_bytes(len) } else { 0 };
        MethodBytes { plan, ..MethodBytes::default() }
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
        let right_bounds =
            space.tests_both_ends().then(|| RightBounds::of(space, &packed_pair)).transpose()?;
        let scan = Scan { space, packed_pair, right_bounds, sieves: false, level: Level::new() };
        Ok(Box::new(Scan { sieves: self.sieve.is_some_and(|sieve| scan.repays(sieve)), ..scan }))
    }
}

struct Scan<'s, S> {
    space: &'s S,
    packed_pair: PackedPair,
    right_bounds: Option<RightBounds>,
    sieves: bool,
    level: Level,
}

impl<S: Signed> Search for Scan<'_, S> {
    fn tiles(&self) -> Tiles {
        if self.sieves { Tiles::OneQuery } else { Tiles::ManyQueries }
    }

    fn spans(&self) -> Vec<Span> {
        let span = |tile: u32| {
            let queries = self.tiles().queries_of(tile, &self.packed_pair.left);
            let places = self.places(queries.clone());
            let (first, len) = (places.start, places.len() as u32);
            Span { tile, first, len, candidates: u64::from(len) * queries.len() as u64 }
        };
        let tiles = self.packed_pair.left.len.div_ceil(self.tiles().queries());
        (0..tiles).into_par_iter().with_min_len(64).map(span).collect()
    }

    fn most_window(&self) -> u32 {
        if self.sieves { MOST_SIEVED_WINDOW } else { u32::MAX }
    }

    fn find(&self, query: u32, window: Range<u32>, candidates: &mut Vec<Candidate>) -> u64 {
        let window = window.start.max(self.packed_pair.first_candidate(query))..window.end;
        match self.packed_pair.right.records.shape.signature_columns {
            1 => dispatch!(self.level, simd => self.scan::<_, 1>(simd, query, window, candidates)),
            2 => dispatch!(self.level, simd => self.scan::<_, 2>(simd, query, window, candidates)),
            3 => dispatch!(self.level, simd => self.scan::<_, 3>(simd, query, window, candidates)),
            6 => dispatch!(self.level, simd => self.scan::<_, 6>(simd, query, window, candidates)),
            4 => dispatch!(self.level, simd => self.scan::<_, 4>(simd, query, window, candidates)),
            _ => {
                dispatch!(self.level, simd => self.scan::<_, MOST_SIGNATURE_COLUMNS>(simd, query, window, candidates))
            }
        }
        0
    }

    fn kernel(&self) -> Variant {
        let columns = self.packed_pair.right.records.shape.signature_columns;
        match self.sieves {
            true => sieving_variant(columns),
            false => variant(columns, self.right_bounds.is_some()),
        }
    }

    fn counts(&self) -> Quad {
        self.right_bounds.as_ref().map_or([0; 4], RightBounds::counts)
    }

    fn plan(&self) -> &[Quad] {
        self.right_bounds.as_ref().map_or(&[], RightBounds::plan)
    }
}

impl<S: Signed> Scan<'_, S> {
    /// The candidates of some queries of one tile.
    fn places(&self, queries: Range<u32>) -> Range<u32> {
        let [left, right] = self.packed_pair.sides();
        let lengths = queries.clone().map(|query| self.space.partner_lengths(left.head(query)));
        let [shortest, longest] =
            lengths.fold([u32::MAX, 0], |all, own| [all[0].min(own[0]), all[1].max(own[1])]);
        let mut places = right.heads().partition_point(|head| head[1] < shortest) as u32
            ..right.heads().partition_point(|head| head[1] <= longest) as u32;
        if let Some(bounds) = &self.right_bounds {
            places = bounds.widen(queries.start, places);
        }
        places.start.max(self.packed_pair.first_candidate(queries.start))..places.end
    }

    /// The sample is the same on every engine, so all cut the work into the same items.
    fn repays(&self, sieve: Sieve) -> bool {
        let (left, mut found) = (&self.packed_pair.left, Vec::new());
        let queries = sampled_ids(left.len, TRIED_QUERIES);
        let (mut candidates, mut passing) = (0.0, 0.0);
        for &query in &queries {
            let places = self.places(query..query + 1);
            let len = places.len() as u32;
            candidates += f64::from(len);
            if len < 32 || left.records.head(query)[1] > MOST_SIEVED_LEN {
                continue;
            }
            found.clear();
            for turn in 0..TRIED_WINDOWS {
                let first = places.start + scramble(query ^ turn << 30) % (len - 31);
                self.find(query, first..first + 32, &mut found);
            }
            passing += f64::from(len) * found.len() as f64 / f64::from(32 * TRIED_WINDOWS);
        }
        candidates > sieve.least_candidates * queries.len() as f64
            && passing >= sieve.least_passing * candidates
    }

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
        let complements = self.right_bounds.as_ref().map(|bounds| bounds.complements_for(query));
        // Where candidates share a bound that is not their own, a survivor is tested again.
        let survives_alone = |place: u32| {
            let differing = columns
                .iter()
                .zip(own)
                .map(|(column, own)| (column[place as usize] ^ own).count_ones());
            let most = self.space.most_differing_bits(left.head(query), [right.head(place)[1]; 2]);
            differing.sum::<u32>() as i32
                <= most.max(complements.map_or(-1, |it| !it[place as usize]))
        };
        for start in (window.start / 32 * 32..window.end).step_by(STRETCH as usize) {
            let end = window.end.min(start.saturating_add(STRETCH));
            let lengths = [start, end - 1].map(|place| right.head(place)[1]);
            let most = self.space.most_differing_bits(left.head(query), lengths);
            if most < 0 && complements.is_none() {
                continue;
            }
            let is_own_bound = lengths[0] == lengths[1] && complements.is_none();
            for first in (start..end).step_by(32) {
                let theirs = complements.map_or(&[][..], |it| &it[first as usize..][..32]);
                let most = !theirs.iter().fold(!most, |least, &it| least.min(it));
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
                    if window.contains(&place) && (is_own_bound || survives_alone(place)) {
                        candidates.push(Candidate::at(place));
                    }
                    survivors &= survivors - 1;
                }
            }
        }
    }
}
