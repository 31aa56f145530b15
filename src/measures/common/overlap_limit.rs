//! The overlap that a threshold asks of two items, and the bounds that follow from it.

use super::threshold::Threshold;
use crate::base::error::{Error, Result};
use crate::base::ratio::Ratio;
use crate::gpu::shader_struct;

/// This outweighs a few roundings in f32, and a square root's.
const SLACK: f64 = 1.0 / (1 << 19) as f64;
/// This lies above every size.
const MOST_OVERLAP: u32 = 1 << 29;

/// A similarity that is a formula of the overlap o and the sizes a and b. It grows with o, and does
/// not grow with a or b. A pair with no overlap never matches.
pub struct Formula {
    /// The similarity as a numerator and a denominator; or its square, if [`is_squared`](Self::is_squared).
    pub fraction: fn(overlap: u64, sizes: [u64; 2]) -> [u64; 2],
    pub is_squared: bool,
    /// Whether the similarity lies from 0 to 1. Otherwise it is a count.
    pub is_ratio: bool,
    /// A pair whose fraction is at least t has an overlap of at least `slope(t)` times this.
    pub growth: Growth,
    pub slope: fn(f64) -> f64,
    /// This defines what `measures/overlap_limit.wgsl` asks of a measure.
    pub wgsl: &'static str,
}

/// How the overlap that a pair needs grows with its sizes.
#[derive(Clone, Copy)]
pub enum Growth {
    Sum = 0,
    GeometricMean = 1,
    Constant = 2,
}

impl Formula {
    #[inline(always)]
    pub fn fraction_of(&self, overlap: u32, sizes: [u32; 2]) -> [u64; 2] {
        (self.fraction)(overlap.into(), sizes.map(u64::from))
    }

    /// What a result holds for a pair.
    pub fn value(&self, overlap: u32, sizes: [u32; 2]) -> f64 {
        let [above, below] = self.fraction_of(overlap, sizes);
        match self.is_squared {
            // The root of a rounded square is exact, so this divides the unsquared numerator.
            true => (above as f64).sqrt() / (below as f64).sqrt(),
            false => above as f64 / below as f64,
        }
    }

    pub fn limit(&self, threshold: Threshold) -> Result<OverlapLimit> {
        let fraction = match threshold {
            Threshold::AnySimilarity => [0, 1],
            Threshold::AtLeast(least) if self.is_ratio => {
                let Ratio { numerator, denominator } = Ratio::least_similarity(least)?;
                [numerator, denominator]
            }
            Threshold::AtLeast(least @ 1.0..) => [(least.ceil() as u32).min(MOST_OVERLAP), 1],
            Threshold::AtLeast(_) | Threshold::Within(_) => {
                let message =
                    "every pair has an overlap of at least 0, so the threshold must be 1 or more";
                return Err(Error::invalid_option(message));
            }
        };
        Ok(self.limit_at(fraction.map(|term| u64::from(term).pow(1 + u32::from(self.is_squared)))))
    }

    /// The limit that takes in the pairs whose fraction is at least this one.
    pub fn limit_at(&self, [above, below]: [u64; 2]) -> OverlapLimit {
        OverlapLimit {
            ratio: [above, above >> 32, below, below >> 32].map(|word| word as u32),
            slope: ((self.slope)(above as f64 / below as f64) * (1.0 - SLACK)) as f32,
            tie: u32::MAX,
            tie_size: 0,
            growth: self.growth as u32,
        }
    }

    /// The definition: whether a pair with the item `id` on the right matches.
    #[inline(always)]
    pub fn allows(&self, limit: &OverlapLimit, overlap: u32, sizes: [u32; 2], id: u32) -> bool {
        let [above, below] = self.fraction_of(overlap, sizes).map(u128::from);
        let [least_above, least_below] = limit.fraction().map(u128::from);
        let loses_ties = id >= limit.tie && [0, sizes[1]].contains(&limit.tie_size);
        overlap > 0 && above * least_below >= least_above * below + u128::from(loses_ties)
    }
}

shader_struct! {
    /// `measures/overlap_limit.wgsl` explains the fields.
    pub struct OverlapLimit as "OverlapLimit" {
        ratio: [u32; 4],
        slope: f32,
        tie: u32,
        tie_size: u32,
        growth: u32,
    }
}

impl OverlapLimit {
    #[inline(always)]
    fn growth(&self) -> Growth {
        [Growth::Sum, Growth::GeometricMean, Growth::Constant][(self.growth as usize).min(2)]
    }

    #[inline(always)]
    fn fraction(&self) -> [u64; 2] {
        [0, 2].map(|low| u64::from(self.ratio[low + 1]) << 32 | u64::from(self.ratio[low]))
    }

    /// No more than the overlap that items of these sizes need, before it is rounded up.
    #[inline(always)]
    fn about_needed(&self, [a, b]: [u32; 2]) -> f32 {
        let growth = match self.growth() {
            Growth::Sum => (a + b) as f32,
            Growth::GeometricMean => (a as f32 * b as f32).sqrt(),
            Growth::Constant => 1.0,
        };
        (self.slope * growth).max(0.5)
    }

    /// The overlap that filters ask of a pair. It may be too low, but seldom is.
    #[inline(always)]
    pub fn least_overlap(&self, sizes: [u32; 2]) -> u32 {
        self.about_needed(sizes).ceil() as u32
    }

    /// The signature bound, as the shader has it. The right side has only `known` of the query's tokens.
    #[inline(always)]
    pub fn most_differing_bits(&self, size: u32, known: u32, [smallest, largest]: [u32; 2]) -> i32 {
        let most = |other: u32| {
            let needed = self.about_needed([size, other]);
            let twice =
                if smallest == largest { 2.0 * needed.ceil() } else { (2.0 * needed).ceil() };
            (known + other) as i32 - twice as i32
        };
        if self.least_overlap([size, smallest]) > known.min(largest) {
            -1
        } else {
            most(smallest).max(most(largest))
        }
    }

    /// The length bound: the least and greatest size of a match of an item of `size`. It follows
    /// from the overlap that they need, which cannot exceed the smaller size.
    pub fn partner_sizes(&self, size: u32) -> [u32; 2] {
        let (slope, size) = (f64::from(self.slope), f64::from(size));
        let share = match self.growth() {
            Growth::Sum => slope / (1.0 - slope),
            Growth::GeometricMean => slope * slope,
            Growth::Constant => {
                return [(slope.ceil() as u32).max(1), if size < slope { 0 } else { MOST_OVERLAP }];
            }
        };
        [((share * size).ceil() as u32).max(1), ((size / share) as u32).min(MOST_OVERLAP)]
    }

    /// The prefix bound: each match of a set of `size` whose own size is at least `smallest` shares
    /// one of so many first tokens.
    pub fn prefix_len(&self, size: u32, smallest: u32) -> u32 {
        (size + 1)
            .saturating_sub(self.least_overlap([size, smallest.max(self.partner_sizes(size)[0])]))
    }
}

impl std::fmt::Display for OverlapLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [above, below] = self.fraction();
        write!(f, "a fraction of at least {above}/{below}")
    }
}
