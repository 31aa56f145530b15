//! How many edits, or differing bits, a pair may have.

use crate::base::error::Result;
use crate::base::ratio::Ratio;
use crate::base::stored::{Reader, Writer, damaged};
use crate::driver::Bound;
use crate::gpu::shader_struct;

/// No string is longer, nor any distance greater. f32 holds every count up to it.
pub const FARTHEST: u32 = 1 << 24;

/// As the caller gave it.
#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    Within(u32),
    AtLeast(f64),
    /// No threshold, and ranked by similarity.
    AnySimilarity,
}

impl Threshold {
    pub fn bound(self) -> Bound {
        let (threshold, sign) = match self {
            Self::Within(u32::MAX) => (f64::INFINITY, 1.0),
            Self::Within(edits) => (edits.into(), 1.0),
            Self::AtLeast(least) => (least, -1.0),
            Self::AnySimilarity => (0.0, -1.0),
        };
        Bound { threshold, sign, is_ratio: sign < 0.0 }
    }

    pub fn write(self, writer: &mut Writer) {
        let (kind, value) = match self {
            Self::Within(edits) => (0, edits.into()),
            Self::AtLeast(least) => (1, least),
            Self::AnySimilarity => (2, 0.0),
        };
        writer.number(kind);
        writer.float(value);
    }

    pub fn read(reader: &mut Reader, has_similarity: bool) -> Result<Self> {
        match (reader.number()?, reader.float()?) {
            (0, edits) => Ok(Self::Within(edits as u32)),
            (1, least) if has_similarity => Ok(Self::AtLeast(least)),
            (2, _) if has_similarity => Ok(Self::AnySimilarity),
            _ => Err(damaged("its threshold is of an unknown kind")),
        }
    }
}

shader_struct! {
    /// `strings/limit.wgsl` explains the fields.
    pub struct Limit as "Limit" {
        edits: u32,
        per: u32,
        tie: u32,
        slope: f32,
    }
}

impl Limit {
    pub fn of(threshold: Threshold) -> Result<Self> {
        Ok(match threshold {
            Threshold::Within(edits) => Self::new(edits.min(FARTHEST), 0),
            Threshold::AnySimilarity => Self::new(1, 1),
            Threshold::AtLeast(similarity) => {
                let Ratio { numerator, denominator } = Ratio::least_similarity(similarity)?;
                Self::new(denominator - numerator, denominator)
            }
        })
    }

    pub fn new(edits: u32, per: u32) -> Self {
        // Enough to outweigh two roundings, and less than one edit in the longest text.
        let slope =
            f64::from(edits) / f64::from(per.max(1)) * (1.0 + 3.0 * f64::from(f32::EPSILON));
        Self { edits, per, tie: u32::MAX, slope: slope as f32 }
    }

    pub fn is_relative(self) -> bool {
        self.per > 0
    }

    pub fn accepts_all(self) -> bool {
        self.edits >= if self.is_relative() { self.per } else { FARTHEST }
    }

    /// Where the longer string has `len`.
    #[inline(always)]
    pub fn most(self, len: u32) -> u32 {
        match self.per {
            0 => self.edits,
            per => (u64::from(len) * u64::from(self.edits) / u64::from(per)) as u32,
        }
    }

    /// Whether so many edits to the item `id` are within the limit.
    #[inline(always)]
    pub fn allows(self, edits: u32, len: u32, id: u32) -> bool {
        let (per, len) = if self.is_relative() { (self.per, len.max(1)) } else { (1, 1) };
        u64::from(edits) * u64::from(per) + u64::from(id >= self.tie)
            <= u64::from(self.edits) * u64::from(len)
    }

    /// The least and greatest length of a match of a string of `len`.
    pub fn partner_lengths(self, len: u32) -> [u32; 2] {
        let longest = match self.per {
            0 => u64::from(len) + u64::from(self.edits),
            per => (u64::from(len) * u64::from(per))
                .checked_div((per - self.edits).into())
                .unwrap_or(u64::MAX),
        };
        [len.saturating_sub(self.most(len)), longest.min(FARTHEST.into()) as u32]
    }
}
