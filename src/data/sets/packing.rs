//! Ranked sets with a threshold, as the algorithms on packed records see them.

use std::hash::BuildHasher;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::intersect::{NO_TOKEN, overlap, overlap_of_quads};
use super::limit::{Kind, Limit};
use super::ranking::RankedSets;
use crate::base::column::{self, prefetch};
use crate::base::error::Result;
use crate::driver::Side;
use crate::gpu::compose::Variant;
use crate::gpu::shader_struct;
use crate::packed::lengths::{self, Histogram};
use crate::packed::signatures::Signed;
use crate::packed::{Candidate, Chunk, MOST_STEPS, Meeting, Quad, Rankable, Records, Shape, Space};
use crate::sinks::best_rows::BestRows;
use crate::sinks::ranking::Ranked;

/// Up to this size, cosines that differ as ratios differ in f64 as well, and in the same order.
const MOST_ORDERED_SIZE: u32 = 1 << 15;
/// Candidates lie all over memory, and are asked for this many early.
const AHEAD: usize = 4;

shader_struct! {
    pub struct MeasureUniform as "SetMeasure" {
        limit: Limit,
        has_own_limits: u32,
        padding: [u32; 3],
    }
}

pub fn complete(kernel: Variant) -> Variant {
    kernel.with_file("sets/measure.wgsl").with("MOST_STEPS", MOST_STEPS)
}

/// With their padding.
#[inline(always)]
pub fn quads_of(records: &Records, [_, size, start, _]: Quad) -> &[Quad] {
    &records.quads()[start as usize..][..size.div_ceil(4) as usize]
}

/// Those that the right side has.
#[inline(always)]
pub fn tokens_of(records: &Records, at: u32) -> &[u32] {
    let head @ [_, size, _, lacking] = records.head(at);
    &quads_of(records, head).as_flattened()[lacking as usize..size as usize]
}

/// Keeps the candidates that `is_kept`, which reads their tokens.
#[inline(always)]
pub fn retain_prefetched(
    records: &Records,
    candidates: &mut Vec<Candidate>,
    is_kept: impl Fn(Candidate) -> bool,
) {
    let mut kept = 0;
    for step in 0..candidates.len() + 2 * AHEAD {
        let behind = |distance: usize| candidates.get(step.wrapping_sub(distance)).copied();
        behind(0).inspect(|it| prefetch(&records.heads()[it.place as usize]));
        behind(AHEAD).inspect(|it| prefetch(quads_of(records, records.head(it.place)).as_ptr()));
        if let Some(candidate) = behind(2 * AHEAD) {
            candidates[kept] = candidate;
            kept += usize::from(is_kept(candidate));
        }
    }
    candidates.truncate(kept);
}

#[derive(Clone)]
pub struct SetSpace {
    /// The left and the right.
    pub sides: [Arc<RankedSets>; 2],
    pub last_rank: u32,
    pub limit: Limit,
    pub signature_columns: usize,
    /// Sizes in bytes are for the sets up to this size.
    pub sized_up_to: u32,
    /// In a search for the nearest: the first of some queries, and a limit for each that is no looser.
    pub own_limits: Option<(u32, Arc<Vec<Limit>>)>,
}

impl SetSpace {
    #[inline(always)]
    pub fn limit_of(&self, left_id: u32) -> &Limit {
        self.own_limits
            .as_ref()
            .map_or(&self.limit, |(first, limits)| &limits[(left_id - first) as usize])
    }

    fn shape(&self) -> Shape {
        Shape { columns: 0, signature_columns: self.signature_columns }
    }

    fn measure(&self, left_id: u32, right_id: u32) -> (u32, [u32; 2]) {
        let (a, b) = (self.sides[0].get(left_id), self.sides[1].get(right_id));
        (overlap(a, b), [a.len() as u32, b.len() as u32])
    }

    fn value_within(&self, left_id: u32, right_id: u32) -> Option<f64> {
        let (overlap, sizes) = self.measure(left_id, right_id);
        self.limit.allows(overlap, sizes, right_id).then(|| self.limit.kind().value(overlap, sizes))
    }

    /// The limit that takes in what comes before an entry of a row.
    fn limit_at(&self, left_id: u32, id: u32) -> Limit {
        let ((overlap, sizes), kind) = (self.measure(left_id, id), self.limit.kind());
        let largest = self.histogram(Side::Right).last().map_or(0, |&(size, _)| size).max(sizes[0]);
        let limit = Limit { tie: id, ..Limit::new(kind, kind.fraction(overlap, sizes)) };
        match kind {
            // Equal ratios of other terms may round to another cosine, and the host ranks by those.
            Kind::Cosine if largest <= MOST_ORDERED_SIZE => Limit { tie_size: sizes[1], ..limit },
            _ if kind == Kind::Cosine || largest > 1 << 24 => self.limit,
            _ => limit,
        }
    }
}

impl Space for SetSpace {
    fn len(&self, side: Side) -> u32 {
        self.sides[side as usize].sizes.len() as u32
    }

    fn is_self_join(&self) -> bool {
        Arc::ptr_eq(&self.sides[0], &self.sides[1])
    }

    fn value(&self, left_id: u32, right_id: u32) -> f64 {
        let (overlap, sizes) = self.measure(left_id, right_id);
        self.limit.kind().value(overlap, sizes)
    }

    fn accepts(&self, left_id: u32, right_id: u32) -> bool {
        let (overlap, sizes) = self.measure(left_id, right_id);
        self.limit_of(left_id).allows(overlap, sizes, right_id)
    }

    fn order(&self, side: Side, ids: Vec<u32>) -> Result<Vec<u32>> {
        lengths::by_length(&ids, &self.sides[side as usize].sizes, self.histogram(side))
    }

    fn bounds(&self, side: Side, ids: &[u32]) -> Vec<[f64; 2]> {
        lengths::bounds(ids, |id| self.sides[side as usize].sizes[id as usize])
    }

    fn too_far_apart(&self, left: &[[f64; 2]], right: &[[f64; 2]]) -> bool {
        lengths::too_far_apart(left, right, |size| self.lengths_near(size))
    }

    /// Each token flips a bit of the signature. Ranks in turn spread the common tokens evenly.
    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records> {
        let (sets, columns) = (&self.sides[side as usize], self.signature_columns);
        let tail_quads = |places| {
            <[u32]>::iter(&ids[places])
                .map(|&id| sets.sizes[id as usize].div_ceil(4) as usize)
                .sum()
        };
        let fill = |Chunk { places, rows, signatures, tails, tails_at }: Chunk| {
            let all: Vec<&[u32]> = ids[places.clone()].iter().map(|&id| sets.get(id)).collect();
            let mut used = 0;
            for (at, (&id, &ranks)) in ids[places].iter().zip(&all).enumerate() {
                all.get(at + AHEAD).inspect(|later| {
                    later.chunks(16).take(8).for_each(|line| prefetch(line.as_ptr()))
                });
                let room = &mut tails[used..][..ranks.len().div_ceil(4)];
                room.last_mut().into_iter().for_each(|last| *last = [NO_TOKEN; 4]);
                room.as_flattened_mut()[..ranks.len()].copy_from_slice(ranks);
                let lacking = ranks.iter().take_while(|&&rank| rank == 0).count();
                rows[at] = [id, ranks.len() as u32, (tails_at + used) as u32, lacking as u32];
                used += room.len();
                if columns > 0 {
                    let signature = &mut signatures[at * columns..][..columns];
                    for &rank in &ranks[lacking..] {
                        signature[(rank as usize / 64) & (columns - 1)] ^= 1 << (rank % 64);
                    }
                }
            }
            0
        };
        Records::build((side, self.shape(), ids.len()), tail_quads, fill)
    }

    fn record_bytes(&self, len: u32) -> u64 {
        let tails = |side| {
            lengths::of_longest(self.histogram(side), (len, self.sized_up_to), |size| {
                16 * u64::from(size.div_ceil(4))
            })
        };
        self.shape().bytes(len.into()) + tails(Side::Left).max(tails(Side::Right))
    }

    fn up_to(&self, side: Side, id: u32) -> Self {
        Self { sized_up_to: self.sides[side as usize].sizes[id as usize], ..self.clone() }
    }

    fn steps(&self, [_, size, ..]: Quad) -> u32 {
        16 + size + self.sides[1].mean_size() / 4
    }

    fn complete(&self, kernel: Variant) -> Variant {
        complete(kernel)
    }

    fn uniform(&self, _: &Records, _: &Records) -> Vec<u32> {
        let has_own_limits = self.own_limits.is_some().into();
        bytemuck::cast_slice(&[MeasureUniform {
            limit: self.limit,
            has_own_limits,
            padding: [0; 3],
        }])
        .to_vec()
    }

    fn of_queries(&self, left: &Records) -> Vec<Quad> {
        let heads = if self.own_limits.is_some() { left.heads() } else { &[] };
        let limits = heads
            .par_iter()
            .with_min_len(1 << 14)
            .map(|head| bytemuck::cast(*self.limit_of(head[0])));
        limits.collect::<Vec<[Quad; 2]>>().into_flattened()
    }

    fn retain_matches(
        &self,
        meeting: &Meeting,
        query: u32,
        candidates: &mut Vec<Candidate>,
    ) -> u64 {
        let [left, right] = meeting.sides();
        let (head, own) = (left.head(query), quads_of(left, left.head(query)));
        let limit = self.limit_of(head[0]);
        dispatch!(Level::new(), simd => retain_prefetched(right, candidates, #[inline(always)] |candidate| {
            let other = right.head(candidate.place);
            let sizes = [head[1], other[1]];
            let needed = limit.least_overlap(sizes);
            let overlap = overlap_of_quads(simd, [own, quads_of(right, other)], sizes, needed);
            overlap >= needed && limit.allows(overlap, sizes, other[0])
        }));
        0
    }
}

impl Signed for SetSpace {
    fn histogram(&self, side: Side) -> &Histogram {
        &self.sides[side as usize].histogram
    }

    fn lengths_near(&self, size: u32) -> [u32; 2] {
        self.limit.partner_sizes(size)
    }

    fn partner_lengths(&self, [id, size, ..]: Quad) -> [u32; 2] {
        self.limit_of(id).partner_sizes(size)
    }

    #[inline(always)]
    fn most_differing_bits(&self, [id, size, _, lacking]: Quad, sizes: [u32; 2]) -> i32 {
        self.limit_of(id).most_differing_bits((size, size - lacking), sizes)
    }
}

impl Rankable for SetSpace {
    fn rank(&self, left_id: u32, ids: &[u32], ranked: &mut Vec<Ranked>) {
        ranked.extend(ids.iter().filter_map(|&id| Some((-self.value_within(left_id, id)?, id))));
    }

    fn prefetch(&self, _: u32, ids: &[u32]) {
        ids.iter().for_each(|&id| column::prefetch(self.sides[1].get(id).as_ptr()));
    }

    fn sign(&self) -> f64 {
        -1.0
    }

    fn accepts_all(&self) -> bool {
        false
    }

    fn covers(&self, left_id: u32, (_, id): Ranked) -> bool {
        self.value_within(left_id, id).is_some()
    }

    fn bounded_by(&self, best: &BestRows) -> Result<Self> {
        let first = best.rows().start;
        let limits = column::generate(best.rows().len(), |row| {
            let id = first + row as u32;
            best.kth(id)
                .filter(|&kth| self.covers(id, kth))
                .map_or(self.limit, |(_, kth)| self.limit_at(id, kth))
        })?;
        Ok(Self { own_limits: Some((first, Arc::new(limits))), ..self.clone() })
    }

    fn fingerprint(&self, id: u32) -> u32 {
        foldhash::quality::FixedState::default().hash_one(self.sides[1].get(id)) as u32
    }

    fn are_equal(&self, [a, b]: [u32; 2]) -> bool {
        self.sides[1].get(a) == self.sides[1].get(b)
    }
}
