//! Text or bits with a limit on the edits, as the algorithms on packed records see them.

use std::hash::BuildHasher;
use std::sync::Arc;

use rayon::prelude::*;

use super::limit::{FARTHEST, Limit};
use super::segments::Probe;
use crate::base::column;
use crate::base::error::Result;
use crate::driver::Side;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;
use crate::metric::{MetricSpace, Slack};
use crate::packed::lengths::{self, Histogram};
use crate::packed::signatures::Signed;
use crate::packed::{Candidate, Meeting, Quad, Rankable, Records, Shape, Space};
use crate::sinks::best_rows::BestRows;
use crate::sinks::ranking::Ranked;

shader_struct! {
    pub struct MeasureUniform as "StringMeasure" {
        limit: Limit,
        has_own_limits: u32,
        columns: u32,
        padding: [u32; 2],
    }
}

/// What the edit distance and the Hamming distance each supply.
pub trait Sequences: Send + Sync {
    /// Whether there are insertions and deletions, and not only substitutions.
    fn has_gaps(&self) -> bool;

    fn histogram(&self, side: Side) -> &Histogram;

    /// By id; `None` if they are all equal.
    fn lens(&self, side: Side) -> Option<&[u32]>;

    /// As [`Space::missing`].
    fn missing(&self, _side: Side) -> &[u32] {
        &[]
    }

    /// The definition: the distance to an item on the right, if it is at most `most`.
    fn within(&self, item: (Side, u32), right_id: u32, most: u32) -> Option<u32>;

    /// Gives `found` each of `right_ids` whose distance is at most `most_to` it, with that distance.
    fn each_within(
        &self,
        left_id_and_right_ids: (u32, &[u32]),
        most_to: &dyn Fn(u32) -> u32,
        found: &mut dyn FnMut(u32, u32),
    );

    /// Starts loading what [`each_within`](Self::each_within) will read.
    fn prefetch(&self, left_id: u32, right_ids: &[u32]);

    /// Of an item on the right.
    fn fingerprint(&self, id: u32) -> u32;

    fn shape(&self) -> Shape;

    fn tail_quads(&self, len: u32) -> usize;

    /// Of comparing strings of about `len`.
    fn steps(&self, len: u32, most: u32) -> u32;

    /// A head ends with the signature, [folded](fold).
    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records>;

    fn complete(&self, kernel: Variant) -> Variant;

    /// The key of the record `at`, whose segments lie where the probe's query has them.
    fn key(&self, records: &Records, at: u32, probe: &Probe) -> u32;

    /// The first of `probes` whose segments a query and a candidate share.
    fn first_shared(&self, sides: [&Records; 2], pair: [u32; 2], probes: &[Probe])
    -> Option<usize>;

    /// As [`MetricSpace::distances`], with a bound for each length of the longer string.
    fn distances(
        &self,
        sides: [&Records; 2],
        query: u32,
        places_and_out: (&[u32], &mut [f32]),
        most_at: &dyn Fn(u32) -> u32,
    );
}

/// Folded signatures differ in no more bits than the signatures do.
#[inline(always)]
pub fn fold(signature: &[u64]) -> u32 {
    let word = signature.iter().fold(0, |all, word| all ^ word);
    // The commonest features have the lowest bits, and each gets a rare one for company.
    word as u32 ^ ((word >> 32) as u32).reverse_bits()
}

pub fn fingerprint(bytes: &[u8]) -> u32 {
    foldhash::quality::FixedState::default().hash_one(bytes) as u32
}

#[derive(Clone)]
pub struct StringSpace<'s> {
    pub items: Arc<dyn Sequences + 's>,
    pub limit: Limit,
    /// Sizes in bytes are for the strings up to this length.
    sized_up_to: u32,
    has_gaps: bool,
    is_self_join: bool,
    /// In a search for the nearest: the first of some queries, and a limit for each that is no looser.
    own_limits: Option<(u32, Arc<Vec<Limit>>)>,
}

impl<'s> StringSpace<'s> {
    pub fn new(items: Arc<dyn Sequences + 's>, limit: Limit, is_self_join: bool) -> Self {
        Self {
            has_gaps: items.has_gaps(),
            items,
            limit,
            is_self_join,
            sized_up_to: u32::MAX,
            own_limits: None,
        }
    }

    pub fn under(&self, limit: Limit) -> Self {
        Self { limit, ..self.clone() }
    }

    /// The least and greatest length of a match of a string of `len`.
    fn lengths_within(&self, limit: Limit, len: u32) -> [u32; 2] {
        if self.has_gaps { limit.partner_lengths(len) } else { [len; 2] }
    }

    fn len_of(&self, side: Side, id: u32) -> u32 {
        self.items
            .lens(side)
            .map_or_else(|| self.items.histogram(side)[0].0, |lens| lens[id as usize])
    }

    fn longer_len(&self, left_id: u32, right_id: u32) -> u32 {
        self.len_of(Side::Left, left_id).max(self.len_of(Side::Right, right_id))
    }

    #[inline(always)]
    fn limit_of(&self, left_id: u32) -> Limit {
        self.own_limits
            .as_ref()
            .map_or(self.limit, |(first, limits)| limits[(left_id - first) as usize])
    }

    /// What a relative limit divides by. It costs a cache miss, which a plain distance can do without.
    fn scale_of(&self, limit: Limit, left_id: u32, right_id: u32) -> u32 {
        if limit.is_relative() { self.longer_len(left_id, right_id).max(1) } else { 1 }
    }

    /// What a result holds for a pair, if it is within `limit`.
    fn value_within(&self, limit: Limit, left_id: u32, right_id: u32) -> Option<f64> {
        let len = self.scale_of(limit, left_id, right_id);
        let edits = self.items.within((Side::Left, left_id), right_id, limit.most(len))?;
        value_of(limit, edits, len, right_id)
    }

    /// The limit that takes in what comes before an entry of a row.
    fn limit_at(&self, left_id: u32, (rank, id): Ranked) -> Limit {
        let limit = match self.limit.is_relative() {
            true => {
                let len = self.longer_len(left_id, id).max(1);
                Limit::new(((1.0 + rank) * f64::from(len)).round() as u32, len)
            }
            false => Limit::new(rank as u32, 0),
        };
        Limit { tie: id, ..limit }
    }
}

fn value_of(limit: Limit, edits: u32, len: u32, right_id: u32) -> Option<f64> {
    limit.allows(edits, len, right_id).then(|| match limit.is_relative() {
        true => f64::from(len - edits) / f64::from(len),
        false => f64::from(edits),
    })
}

impl Space for StringSpace<'_> {
    fn len(&self, side: Side) -> u32 {
        self.items.histogram(side).iter().map(|&(_, count)| count).sum()
    }

    fn is_self_join(&self) -> bool {
        self.is_self_join
    }

    fn missing(&self, side: Side) -> &[u32] {
        self.items.missing(side)
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        self.value_within(self.limit, left_id, right_id)
            .expect("only a match has its value asked for")
    }

    fn accepts(&self, left_id: u32, right_id: u32) -> bool {
        self.value_within(self.limit_of(left_id), left_id, right_id).is_some()
    }

    fn order(&self, side: Side, ids: Vec<u32>) -> Result<Vec<u32>> {
        let Some(lens) = self.items.lens(side) else { return Ok(ids) };
        lengths::by_length(&ids, lens, self.histogram(side))
    }

    fn bounds(&self, side: Side, ids: &[u32]) -> Vec<[f64; 2]> {
        lengths::bounds(ids, |id| self.len_of(side, id))
    }

    fn too_far_apart(&self, left: &[[f64; 2]], right: &[[f64; 2]]) -> bool {
        lengths::too_far_apart(left, right, |len| self.lengths_near(len))
    }

    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records> {
        self.items.pack(side, ids)
    }

    fn record_bytes(&self, len: u32) -> u64 {
        let tails = |side| {
            lengths::of_longest(self.histogram(side), (len, self.sized_up_to), |len| {
                16 * self.items.tail_quads(len) as u64
            })
        };
        self.items.shape().bytes(len.into()) + tails(Side::Left).max(tails(Side::Right))
    }

    fn up_to(&self, side: Side, id: u32) -> Self {
        Self { sized_up_to: self.len_of(side, id), ..self.clone() }
    }

    fn steps(&self, [_, len, ..]: Quad) -> u32 {
        let longest = self.items.histogram(Side::Right).last().map_or(0, |&(len, _)| len);
        // Against a short query, even a long candidate is one row of blocks.
        let partner = self.lengths_near(len)[1].min(longest).min(2 * len + 32).max(len);
        16 + self.items.steps(partner, self.limit.most(partner)).min(u32::MAX / 2)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        self.items.complete(kernel)
    }

    fn uniform(&self, _: &Records, right: &Records) -> Vec<u32> {
        let (has_own_limits, columns) =
            (self.own_limits.is_some().into(), right.shape.columns as u32);
        bytemuck::cast_slice(&[MeasureUniform {
            limit: self.limit,
            has_own_limits,
            columns,
            padding: [0; 2],
        }])
        .to_vec()
    }

    fn of_queries(&self, left: &Records) -> Vec<Quad> {
        let heads = if self.own_limits.is_some() { left.heads() } else { &[] };
        heads
            .par_iter()
            .with_min_len(1 << 14)
            .map(|head| bytemuck::cast(self.limit_of(head[0])))
            .collect()
    }

    fn retain_matches(
        &self,
        meeting: &Meeting,
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) -> u64 {
        const AT_ONCE: usize = 64;
        let sides @ [left, right] = meeting.sides();
        let [id, len, ..] = left.head(query);
        let (limit, mut kept) = (self.limit_of(id), 0);
        let (mut places, mut distances) = ([0; AT_ONCE], [0.0; AT_ONCE]);
        for first in (0..candidates.len()).step_by(AT_ONCE) {
            let count = AT_ONCE.min(candidates.len() - first);
            let (places, distances) = (&mut places[..count], &mut distances[..count]);
            places.iter_mut().zip(&candidates[first..]).for_each(|(place, it)| *place = it.place);
            self.items.distances(sides, query, (places, distances), &|len| limit.most(len));
            for (at, (&place, &distance)) in (first..).zip(places.iter().zip(&*distances)) {
                let [right_id, right_len, ..] = right.head(place);
                candidates[kept] = candidates[at];
                kept += usize::from(limit.allows(distance as u32, len.max(right_len), right_id));
            }
        }
        candidates.truncate(kept);
        0
    }
}

impl Signed for StringSpace<'_> {
    fn histogram(&self, side: Side) -> &Histogram {
        self.items.histogram(side)
    }

    fn lengths_near(&self, len: u32) -> [u32; 2] {
        self.lengths_within(self.limit, len)
    }

    fn partner_lengths(&self, [id, len, ..]: Quad) -> [u32; 2] {
        self.lengths_within(self.limit_of(id), len)
    }

    #[inline(always)]
    fn most_differing_bits(&self, [id, len, ..]: Quad, [shortest, longest]: [u32; 2]) -> i32 {
        let (most, gap) =
            (self.limit_of(id).most(len.max(longest)), len.max(shortest) - len.min(longest));
        match self.has_gaps {
            true if gap > most => -1,
            true => (2 * most - gap) as i32,
            false => most as i32,
        }
    }
}

impl Rankable for StringSpace<'_> {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        let (limit, scale) = (self.limit, |id| self.scale_of(self.limit, left_id, id));
        self.items.each_within((left_id, ids), &|id| limit.most(scale(id)), &mut |id, edits| {
            ranked.extend(value_of(limit, edits, scale(id), id).map(|it| (it * self.sign(), id)));
        });
    }

    fn prefetch(&self, left_id: u32, ids: &[u32]) {
        self.items.prefetch(left_id, ids);
    }

    fn sign(&self) -> f64 {
        if self.limit.is_relative() { -1.0 } else { 1.0 }
    }

    fn accepts_all(&self) -> bool {
        self.limit.accepts_all()
            && [Side::Left, Side::Right].iter().all(|&side| self.missing(side).is_empty())
    }

    fn covers(&self, left_id: u32, entry: Ranked) -> bool {
        let at = self.limit_at(left_id, entry);
        self.limit.allows(at.edits, at.per, entry.1)
    }

    fn bounded_by(&self, best: &BestRows) -> Result<Self> {
        let first = best.rows().start;
        let limits = column::generate(best.rows().len(), |row| {
            let id = first + row as u32;
            let kth = best.kth(id).filter(|&kth| self.covers(id, kth));
            kth.map_or(self.limit, |kth| self.limit_at(id, kth))
        })?;
        Ok(Self { own_limits: Some((first, Arc::new(limits))), ..self.clone() })
    }

    fn fingerprint(&self, id: u32) -> u32 {
        self.items.fingerprint(id)
    }

    fn are_equal(&self, [a, b]: [u32; 2]) -> bool {
        self.items.within((Side::Right, a), b, 0).is_some()
    }
}

impl MetricSpace for StringSpace<'_> {
    fn free_steps(&self, [_, len, ..]: Quad) -> u32 {
        self.items.steps(len, len)
    }

    fn slack(&self) -> Slack {
        Slack::NONE
    }

    fn reach(&self, meeting: &Meeting, query: u32) -> f32 {
        self.limit_of(meeting.left.records.head(query)[0]).edits as f32
    }

    fn distances(
        &self,
        sides: [&Records; 2],
        query: u32,
        places: &[u32],
        most: f32,
        out: &mut [f32],
    ) {
        self.items.distances(sides, query, (places, out), &|_| (most as u32).min(FARTHEST));
    }
}
