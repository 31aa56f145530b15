//! The Jaro-Winkler similarity as an exact ratio, and the bounds that follow from a threshold on it.

use super::edit_limit::FARTHEST;
use super::threshold::Threshold;
use crate::base::error::Result;
use crate::base::ratio::Ratio;
use crate::gpu::shader_struct;

/// So many common first characters can add to the similarity.
pub const MOST_PREFIX: u32 = 4;
/// Up to this length, a ratio's terms fit a word, and ratios that differ do so in f64 as well.
pub const MOST_EXACT_LEN: u32 = 256;
/// This outweighs a few roundings in f32.
const SLACK: f64 = 1.0 / (1 << 19) as f64;

/// What the similarity of two strings follows from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pairing {
    pub lens: [u32; 2],
    /// The characters of each string that have a partner in the other.
    pub matched: u32,
    /// The ranks at which the two sequences of those characters differ.
    pub misplaced: u32,
    /// The common first characters, up to [`MOST_PREFIX`].
    pub prefix: u32,
}

impl Pairing {
    /// The definition: the similarity as a numerator and a denominator.
    #[inline(always)]
    pub fn fraction(self) -> [u128; 2] {
        let [a, b, matched] = [self.lens[0], self.lens[1], self.matched].map(u64::from);
        if matched == 0 {
            return [u128::from(a + b == 0), 1];
        }
        let in_order = matched - u64::from(self.misplaced / 2);
        let above = u128::from(matched * matched * (a + b) + a * b * in_order);
        let below = u128::from(3 * a * b * matched);
        let bonus = if 10 * above > 7 * below { u128::from(self.prefix) } else { 0 };
        [10 * above + bonus * (below - above), 10 * below]
    }

    /// What a result holds for the pair.
    pub fn value(self) -> f64 {
        // Converting from 64 bits is one instruction.
        let wide = |term: u128| u64::try_from(term).map_or_else(|_| term as f64, |it| it as f64);
        let [above, below] = self.fraction().map(wide);
        above / below
    }
}

/// No strings are more similar whose lengths lie at least as far apart as these, the shorter first.
pub fn best_between(lens @ [shorter, _]: [u32; 2]) -> f64 {
    Pairing { lens, matched: shorter, misplaced: 0, prefix: MOST_PREFIX }.value()
}

shader_struct! {
    /// `measures/jaro_winkler.wgsl` explains the fields.
    pub struct JaroLimit as "JaroLimit" {
        above: u32,
        below: u32,
        tie: u32,
        slope: f32,
    }
}

impl JaroLimit {
    pub fn of(threshold: Threshold) -> Result<Self> {
        if threshold == Threshold::AnySimilarity {
            return Ok(Self::at(0, 1));
        }
        let Ratio { numerator, denominator } = Ratio::least_similarity(threshold.value())?;
        Ok(Self::at(numerator, denominator))
    }

    /// The limit that takes in the pairs whose similarity is at least this fraction.
    pub fn at(above: u32, below: u32) -> Self {
        let (least, weight) = (f64::from(above) / f64::from(below), f64::from(MOST_PREFIX) / 10.0);
        let least_jaro = least.min(0.7).max((least - weight) / (1.0 - weight));
        let slope = (3.0 * least_jaro - 1.0 - SLACK).max(0.0) * (1.0 - SLACK);
        Self { above, below, tie: u32::MAX, slope: slope as f32 }
    }

    pub fn accepts_all(self) -> bool {
        self.above == 0 && self.tie == u32::MAX
    }

    pub fn is_looser_than(self, other: Self) -> bool {
        u64::from(self.above) * u64::from(other.below)
            < u64::from(other.above) * u64::from(self.below)
    }

    /// The definition: whether a pair with the item `id` on the right matches.
    #[inline(always)]
    pub fn allows(self, pairing: Pairing, id: u32) -> bool {
        let [above, below] = pairing.fraction();
        above * u128::from(self.below)
            >= u128::from(self.above) * below + u128::from(id >= self.tie)
    }

    /// No more than the matched characters that strings of these lengths need, before rounding up.
    #[inline(always)]
    fn about_needed(self, [a, b]: [u32; 2]) -> f32 {
        self.slope * (a as f32 * b as f32) / (a + b).max(1) as f32
    }

    /// The signature bound, as the shader has it. It is convex in the candidate's length.
    #[inline(always)]
    pub fn most_differing_bits(self, len: u32, [shortest, longest]: [u32; 2]) -> i32 {
        let most = |other: u32| {
            let needed = self.about_needed([len, other]);
            let twice =
                if shortest == longest { 2.0 * needed.ceil() } else { (2.0 * needed).ceil() };
            (len + other) as i32 - twice as i32
        };
        most(shortest).max(most(longest))
    }

    /// The length bound. It follows from the matched characters, which cannot exceed the shorter length.
    pub fn partner_lengths(self, len: u32) -> [u32; 2] {
        let (share, len) = (f64::from(self.slope) - 1.0, f64::from(len));
        match share > 0.0 {
            true => [(share * len).ceil() as u32, ((len / share) as u32).min(FARTHEST)],
            false => [0, FARTHEST],
        }
    }
}
