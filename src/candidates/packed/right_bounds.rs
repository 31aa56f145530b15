//! What the candidates of a scan would accept of the queries, where a pair counts for both its ends.
//!
//! A candidate's bound on the differing bits depends on the query's length. The queries are in the
//! order of their lengths, so each band of them gets bounds of its own.

use std::ops::Range;

use rayon::prelude::*;

use super::block::PackedPair;
use super::space::Signed;
use crate::base::column;
use crate::base::error::Result;
use crate::data::records::Quad;
use crate::gpu::GROUP_SIZE;

const MOST_BANDS: u32 = 8;
/// Bounds are read this many at a time, so each band is padded.
const STEP: usize = 32;
/// The complement of a bound that no pair meets.
const NO_MATCH: u32 = 0;

pub struct RightBounds {
    /// The queries of a band, which are whole tiles.
    band_len: u32,
    band_quads: usize,
    /// For each band and candidate, the complement of the most bits in which a match differs.
    complements: Vec<Quad>,
    /// For each band, the places between its first and its last candidate that can match.
    places: Vec<Range<u32>>,
}

impl RightBounds {
    pub fn most_bytes(len: u32) -> u64 {
        4 * u64::from(MOST_BANDS) * (u64::from(len) + STEP as u64)
    }

    pub fn of(space: &impl Signed, packed_pair: &PackedPair) -> Result<Self> {
        let [queries, candidates] = packed_pair.sides().map(|records| records.heads());
        let lengths = |heads: &[Quad]| [heads[0][1], heads[heads.len() - 1][1]];
        let [shortest, longest] = lengths(queries);
        let bands = if shortest == longest { 1 } else { MOST_BANDS };
        let band_len = (queries.len() as u32).div_ceil(bands).next_multiple_of(GROUP_SIZE);
        let (bands, words) =
            (queries.par_chunks(band_len as usize), candidates.len().next_multiple_of(STEP));
        let mut complements: Vec<Quad> = column::zeroed(bands.len() * words / 4)?;
        let fill = |(band, room): (&[Quad], &mut [u32])| {
            let [shortest, longest] = lengths(band);
            room.par_iter_mut().zip(candidates).with_min_len(1 << 12).for_each(|(to, &head)| {
                let [least, most] = space.partner_lengths(head);
                let near = [shortest.max(least), longest.min(most)];
                if near[0] <= near[1] {
                    *to = !space.most_differing_bits(head, near).max(-1) as u32;
                }
            });
            let first = room.iter().position(|&it| it != NO_MATCH).unwrap_or(0);
            let end = room.iter().rposition(|&it| it != NO_MATCH).map_or(0, |last| last + 1);
            first as u32..end as u32
        };
        let rooms = complements.as_flattened_mut().par_chunks_mut(words);
        let places = bands.zip(rooms).map(fill).collect();
        Ok(Self { band_len, band_quads: words / 4, complements, places })
    }

    /// For each candidate, the complement of its bound for this query.
    #[inline(always)]
    pub fn complements_for(&self, query: u32) -> &[i32] {
        let start = (query / self.band_len) as usize * self.band_quads;
        bytemuck::cast_slice(&self.complements[start..][..self.band_quads])
    }

    /// Extends a query's `own` range of candidates to those that may accept it.
    pub fn widen(&self, query: u32, own: Range<u32>) -> Range<u32> {
        match self.places[(query / self.band_len) as usize].clone() {
            theirs if theirs.is_empty() => own,
            theirs if own.is_empty() => theirs,
            theirs => own.start.min(theirs.start)..own.end.max(theirs.end),
        }
    }

    pub fn counts(&self) -> Quad {
        [self.band_len, self.band_quads as u32, 0, 0]
    }

    pub fn plan(&self) -> &[Quad] {
        &self.complements
    }
}
