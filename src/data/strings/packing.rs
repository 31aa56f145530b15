//! Two inputs of text under the edit distance.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::features::Features;
use super::levenshtein::Pattern;
use super::planes::{self, Agreement, CHUNK, PLANE_FACTORS, QUAD_FACTOR};
use super::segments::Probe;
use super::space::{Sequences, fingerprint, fold};
use super::{Strings, levenshtein};
use crate::base::column::prefetch;
use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::driver::Side;
use crate::gpu::compose::Variant;
use crate::packed::lengths::Histogram;
use crate::packed::{Chunk, MOST_STEPS, Records, Shape};

const SAMPLED_STRINGS: usize = 512;
/// Of each of those.
const SAMPLED_CHARS: usize = 4096;

pub fn complete(kernel: Variant, quads: usize) -> Variant {
    let factors = ["PLANE_0", "PLANE_1", "PLANE_2", "PLANE_3"].into_iter().zip(PLANE_FACTORS);
    factors
        .fold(kernel.with_file("strings/levenshtein.wgsl"), |kernel, (name, value)| {
            kernel.with(name, value)
        })
        .with("QUAD_FACTOR", QUAD_FACTOR)
        .with("QUADS", quads as u32)
        .with("MOST_STEPS", MOST_STEPS)
}

/// How characters become planes and signatures. It follows from the right side alone, so an index
/// keeps it: every character that the right side lacks has the code 0, and equals none of its own.
pub struct Coding {
    /// By scalar value; at least those of ASCII.
    codes: Vec<u32>,
    features: Features,
    quads: usize,
}

impl Coding {
    pub fn of(right: &Strings) -> Self {
        let chars = &right.census().chars;
        let mut codes = vec![0; chars.last().map_or(0, |&last| last as usize + 1).max(128)];
        (1..).zip(chars).for_each(|(code, &scalar)| codes[scalar as usize] = code);
        let encoded = |id| {
            let scalars = right.text(id).chars().take(SAMPLED_CHARS);
            scalars.map(|scalar| codes.get(scalar as usize).copied().unwrap_or(0)).collect()
        };
        let sample: Vec<_> =
            sampled_ids(right.len() as u32, SAMPLED_STRINGS).into_iter().map(encoded).collect();
        let planes = chars.len().max(1).ilog2() as usize + 1;
        Self { features: Features::fit(&sample), codes, quads: planes.div_ceil(4) }
    }

    #[inline(always)]
    fn encode(&self, text: &str, len: u32, codes: &mut Vec<u32>) {
        codes.clear();
        if text.len() == len as usize {
            let ascii = &self.codes[..128];
            codes.extend(text.bytes().map(|byte| ascii[usize::from(byte & 127)]));
        } else {
            codes.extend(
                text.chars().map(|scalar| self.codes.get(scalar as usize).copied().unwrap_or(0)),
            );
        }
    }
}

pub struct Text<'a> {
    /// The left and the right.
    pub sides: [Strings<'a>; 2],
    pub coding: Arc<Coding>,
}

impl<'a> Text<'a> {
    fn side(&self, side: Side) -> &Strings<'a> {
        &self.sides[side as usize]
    }
}

impl Sequences for Text<'_> {
    fn has_gaps(&self) -> bool {
        true
    }

    fn histogram(&self, side: Side) -> &Histogram {
        &self.side(side).census().histogram
    }

    fn lens(&self, side: Side) -> Option<&[u32]> {
        Some(&self.side(side).census().lens)
    }

    fn missing(&self, side: Side) -> &[u32] {
        self.side(side).missing()
    }

    fn within(&self, (side, id): (Side, u32), right_id: u32, most: u32) -> Option<u32> {
        levenshtein::within(self.side(side).text(id), self.side(Side::Right).text(right_id), most)
    }

    fn each_within(
        &self,
        (left_id, right_ids): (u32, &[u32]),
        most_to: &dyn Fn(u32) -> u32,
        found: &mut dyn FnMut(u32, u32),
    ) {
        let [left, right] = &self.sides;
        let pattern = Pattern::new(left.text(left_id), left.census().lens[left_id as usize]);
        for &id in right_ids {
            pattern.within(right.text(id), most_to(id)).inspect(|&edits| found(id, edits));
        }
    }

    fn prefetch(&self, left_id: u32, right_ids: &[u32]) {
        let [left, right] = &self.sides;
        prefetch(left.text(left_id).as_ptr());
        right_ids.iter().for_each(|&id| prefetch(right.text(id).as_ptr()));
    }

    fn fingerprint(&self, id: u32) -> u32 {
        fingerprint(self.side(Side::Right).text(id).as_bytes())
    }

    fn shape(&self) -> Shape {
        Shape { columns: self.coding.quads, signature_columns: self.coding.features.columns }
    }

    fn tail_quads(&self, len: u32) -> usize {
        (len as usize).saturating_sub(1) / CHUNK * self.coding.quads
    }

    fn steps(&self, len: u32, most: u32) -> u32 {
        len.div_ceil(32).saturating_mul(len.min(most.saturating_add(32)))
    }

    fn pack(&self, side: Side, ids: &[u32]) -> Result<Records> {
        let (strings, shape, Coding { features, quads, .. }) =
            (self.side(side), self.shape(), &*self.coding);
        let lens = &strings.census().lens;
        let has_tails = self.histogram(side).last().is_some_and(|&(len, _)| len as usize > CHUNK);
        let tail_quads = |places| match has_tails {
            true => <[u32]>::iter(&ids[places]).map(|&id| self.tail_quads(lens[id as usize])).sum(),
            false => 0,
        };
        let fill = |Chunk { places, rows, signatures, tails, tails_at }: Chunk| {
            let (mut codes, mut cursors, mut used) = (Vec::new(), features.cursors(), 0);
            // Apart from the rest, the loads of these overlap their cache misses.
            let fetch = |&id: &u32| (id, strings.text(id), lens[id as usize]);
            let texts: Vec<_> = ids[places].iter().map(fetch).collect();
            let rooms = rows.chunks_mut(1 + quads).zip(signatures.chunks_mut(features.columns));
            for (at, (&(id, text, len), (row, signature))) in texts.iter().zip(rooms).enumerate() {
                texts.get(at + 8).inspect(|(_, text, _)| prefetch(text.as_ptr()));
                self.coding.encode(text, len, &mut codes);
                features.sign(&codes, &mut cursors, signature);
                row[0] = [id, len, (tails_at + used) as u32, fold(signature)];
                let (first, rest) = codes.split_at(codes.len().min(CHUNK));
                planes::transpose(first, row[1..].as_flattened_mut());
                for chunk in rest.chunks(CHUNK) {
                    planes::transpose(chunk, tails[used..used + quads].as_flattened_mut());
                    used += quads;
                }
            }
            0
        };
        Records::build((side, shape, ids.len()), tail_quads, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        complete(kernel, self.coding.quads)
    }

    fn key(&self, records: &Records, at: u32, probe: &Probe) -> u32 {
        probe.key(|segment| planes::segment_hash(records, at, segment))
    }

    fn first_shared(
        &self,
        sides: [&Records; 2],
        pair: [u32; 2],
        probes: &[Probe],
    ) -> Option<usize> {
        let mut probes = probes.iter().map(Probe::segments);
        if sides[0].head(pair[0])[1].max(sides[1].head(pair[1])[1]) as usize > CHUNK {
            return probes
                .position(|segments| segments.iter().all(|it| planes::shares(sides, pair, it)));
        }
        let mut agreement = Agreement::new(sides, pair);
        probes.position(|segments| segments.iter().all(|it| agreement.shares(it)))
    }

    fn distances(
        &self,
        sides @ [left, right]: [&Records; 2],
        query: u32,
        (places, out): (&[u32], &mut [f32]),
        most_at: &dyn Fn(u32) -> u32,
    ) {
        let [id, len, ..] = left.head(query);
        if len as usize <= CHUNK {
            dispatch!(Level::new(), simd => planes::short_distances(simd, sides, query, places, out));
        }
        for (&place, out) in places.iter().zip(out) {
            let [right_id, right_len, ..] = right.head(place);
            if len.max(right_len) as usize > CHUNK {
                let most = most_at(len.max(right_len));
                let is_near = len.abs_diff(right_len) <= most;
                let distance =
                    is_near.then(|| self.within((left.side, id), right_id, most)).flatten();
                *out = distance.unwrap_or(most.saturating_add(1)) as f32;
            }
        }
    }
}
