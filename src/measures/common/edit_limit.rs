//! How many edits, or differing bits, a pair may have.

use super::threshold::Threshold;
use crate::base::error::{Error, Result};
use crate::base::ratio::Ratio;
use crate::data::bits::MOST_BITS;
use crate::gpu::shader_struct;

/// No item is longer, nor any distance greater.
pub const FARTHEST: u32 = MOST_BITS;

/// The greatest distance that two lengths allow. A similarity is 1 − distance ÷ scale.
#[derive(Clone, Copy)]
pub enum Scale {
    LongerLength,
    SumOfLengths,
}

impl Scale {
    #[inline(always)]
    pub fn of(self, [a, b]: [u32; 2]) -> u32 {
        match self {
            Self::LongerLength => a.max(b),
            Self::SumOfLengths => a + b,
        }
    }
}

shader_struct! {
    /// `measures/edit_limit.wgsl` explains the fields.
    pub struct EditLimit as "EditLimit" {
        edits: u32,
        per: u32,
        tie: u32,
        slope: f32,
    }
}

impl EditLimit {
    pub fn of(threshold: Threshold) -> Result<Self> {
        Ok(match threshold {
            Threshold::Within(edits @ 0.0..) => Self::absolute((edits as u32).min(FARTHEST)),
            Threshold::Within(edits) => {
                let message = format!("the distance must be 0 or more, not {edits}");
                return Err(Error::invalid_option(message));
            }
            Threshold::AnySimilarity => Self::relative(1, 1),
            Threshold::AtLeast(similarity) => {
                let Ratio { numerator, denominator } = Ratio::least_similarity(similarity)?;
                Self::relative(denominator - numerator, denominator)
            }
        })
    }

    pub fn absolute(edits: u32) -> Self {
        Self::relative(edits, 0)
    }

    /// Allows so many `edits` for each `per` of a pair's scale.
    pub fn relative(edits: u32, per: u32) -> Self {
        // The excess outweighs two roundings, and is less than one edit in the longest text.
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

    /// The most edits of a pair with this scale.
    #[inline(always)]
    pub fn most(self, scale: u32) -> u32 {
        match self.per {
            0 => self.edits,
            per => (u64::from(scale) * u64::from(self.edits) / u64::from(per)) as u32,
        }
    }

    /// Whether so many edits to the item `id` are within the limit.
    #[inline(always)]
    pub fn allows(self, edits: u32, scale: u32, id: u32) -> bool {
        let (per, scale) = if self.is_relative() { (self.per, scale.max(1)) } else { (1, 1) };
        u64::from(edits) * u64::from(per) + u64::from(id >= self.tie)
            <= u64::from(self.edits) * u64::from(scale)
    }

    /// What a result holds for a pair, if the pair is within the limit.
    pub fn value(self, edits: u32, scale: u32, id: u32) -> Option<f64> {
        self.allows(edits, scale, id).then(|| match self.is_relative() {
            true => f64::from(scale - edits) / f64::from(scale),
            false => f64::from(edits),
        })
    }

    /// The least and greatest length of a match of an item of `len`, given that an edit changes a
    /// length by at most one.
    pub fn partner_lengths(self, scale: Scale, len: u32) -> [u32; 2] {
        let [len, edits, per] = [len, self.edits, self.per].map(u64::from);
        if per == 0 {
            return [len.saturating_sub(edits), len + edits]
                .map(|it| it.min(FARTHEST.into()) as u32);
        }
        // The shorter length is at least this share of the longer.
        let (above, below) = match scale {
            Scale::LongerLength => (per - edits, per),
            Scale::SumOfLengths => (per - edits, per + edits),
        };
        let longest = (len * below).checked_div(above).unwrap_or(u64::MAX);
        [(len * above).div_ceil(below) as u32, longest.min(FARTHEST.into()) as u32]
    }
}

impl std::fmt::Display for EditLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a distance of {}", self.edits)?;
        if self.is_relative() { write!(f, " in {}", self.per) } else { Ok(()) }
    }
}
