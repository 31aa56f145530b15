//! Packs two inputs of text into bit planes, with signatures.

use std::sync::Arc;

use super::features::Features;
use super::items::Strings;
use super::planes::{self, Agreement, CHUNK, PLANE_FACTORS, QUAD_FACTOR};
use crate::base::column::prefetch;
use crate::base::error::Result;
use crate::base::sampling::sampled_ids;
use crate::data::packer::{Packer, Probe, SequencePacker, fold};
use crate::data::records::{Chunk, Records, Shape};
use crate::data::sizes::Sizes;
use crate::exec::Side;
use crate::gpu::compose::Variant;

const SAMPLED_STRINGS: usize = 512;
/// The characters that are read of each sampled string.
const SAMPLED_CHARS: usize = 4096;

/// How characters become planes and signatures. It follows from the right side alone, so an index
/// keeps it: every character that the right side lacks has the code 0, and equals none of its own.
pub struct Coding {
    /// The code of each scalar value, and at least of those of ASCII.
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

pub struct TextPacker<'a> {
    /// The left input and the right.
    pub sides: [Strings<'a>; 2],
    pub coding: Arc<Coding>,
}

impl TextPacker<'_> {
    #[inline]
    pub fn text(&self, side: Side, id: u32) -> &str {
        self.sides[side as usize].text(id)
    }
}

impl Packer for TextPacker<'_> {
    fn sizes(&self, side: Side) -> &Sizes {
        &self.sides[side as usize].census().lens
    }

    fn missing(&self, side: Side) -> &[u32] {
        self.sides[side as usize].missing()
    }

    fn content(&self, side: Side, id: u32) -> &[u8] {
        self.text(side, id).as_bytes()
    }

    fn shape(&self) -> Shape {
        Shape { columns: self.coding.quads, signature_columns: self.coding.features.columns }
    }

    fn tail_quads(&self, len: u32) -> usize {
        (len as usize).saturating_sub(1) / CHUNK * self.coding.quads
    }

    fn pack(&self, side: Side, ids: &[u32], shape: Shape) -> Result<Records> {
        let (lens, Coding { features, quads, .. }) = (self.sizes(side), &*self.coding);
        let has_tails = lens.largest() as usize > CHUNK;
        let tail_quads = |places| match has_tails {
            true => <[u32]>::iter(&ids[places]).map(|&id| self.tail_quads(lens.of(id))).sum(),
            false => 0,
        };
        let fill = |Chunk { places, rows, signatures, tails, tails_at }: Chunk| {
            let (mut codes, mut cursors, mut used) = (Vec::new(), features.cursors(), 0);
            // Fetched in a loop of their own, the texts overlap their cache misses.
            let fetch = |&id: &u32| (id, self.text(side, id), lens.of(id));
            let texts: Vec<_> = ids[places].iter().map(fetch).collect();
            let rooms =
                rows.chunks_mut(1 + quads).zip(signatures.chunks_mut(shape.signature_columns));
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
        Records::build(side, shape, ids.len(), tail_quads, fill)
    }

    fn complete(&self, kernel: Variant) -> Variant {
        let factors = ["PLANE_0", "PLANE_1", "PLANE_2", "PLANE_3"].into_iter().zip(PLANE_FACTORS);
        factors
            .fold(kernel.with_file("data/text.wgsl"), |kernel, (name, value)| {
                kernel.with(name, value)
            })
            .with("QUAD_FACTOR", QUAD_FACTOR)
            .with("QUADS", self.coding.quads as u32)
    }
}

impl SequencePacker for TextPacker<'_> {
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
}
