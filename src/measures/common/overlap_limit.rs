//! The definitions of the measures on sets, and the overlap that a threshold on each needs.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::ratio::Ratio;
use crate::driver::Bound;
use crate::gpu::shader_struct;

/// More than a few roundings in f32, and a square root's.
const SLACK: f64 = 1.0 / (1 << 19) as f64;
/// Above every size.
const MOST_OVERLAP: u32 = 1 << 29;

/// The numbers are those of `sets/limit.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Jaccard = 0,
    Dice = 1,
    Cosine = 2,
    Overlap = 3,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Jaccard, Self::Dice, Self::Cosine, Self::Overlap];

    /// The similarity as a fraction; for the cosine, its square.
    #[inline(always)]
    pub fn fraction(self, overlap: u32, sizes: [u32; 2]) -> [u64; 2] {
        let (overlap, [a, b]) = (u64::from(overlap), sizes.map(u64::from));
        match self {
            Self::Jaccard => [overlap, a + b - overlap],
            Self::Dice => [2 * overlap, a + b],
            Self::Cosine => [overlap * overlap, a * b],
            Self::Overlap => [overlap, 1],
        }
    }

    /// What a result holds.
    pub fn value(self, overlap: u32, sizes: [u32; 2]) -> f64 {
        let [above, below] = self.fraction(overlap, sizes).map(|term| term as f64);
        if self == Self::Cosine { f64::from(overlap) / below.sqrt() } else { above / below }
    }
}

/// As the caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct Threshold(pub Kind, pub f64);

impl Threshold {
    pub fn bound(self) -> Bound {
        Bound { threshold: self.1, sign: -1.0, is_ratio: self.0 != Kind::Overlap }
    }
}

shader_struct! {
    /// `sets/limit.wgsl` explains the fields.
    pub struct Limit as "SetLimit" {
        ratio: [u32; 4],
        slope: f32,
        tie: u32,
        tie_size: u32,
        kind: u32,
    }
}

impl Limit {
    pub fn of(Threshold(kind, least): Threshold) -> Result<Self> {
        if kind == Kind::Overlap {
            if least.is_nan() || least < 1.0 {
                let message =
                    "every pair has an overlap of at least 0, so the threshold must be 1 or more";
                return Err(Error::new(ErrorKind::InvalidOption, message));
            }
            return Ok(Self::new(kind, [least.min(MOST_OVERLAP.into()) as u64, 1]));
        }
        let Ratio { numerator, denominator } = Ratio::least_similarity(least)?;
        let power = if kind == Kind::Cosine { 2 } else { 1 };
        Ok(Self::new(kind, [numerator, denominator].map(|term| u64::from(term).pow(power))))
    }

    pub fn new(kind: Kind, [above, below]: [u64; 2]) -> Self {
        let least = above as f64 / below as f64;
        let slope = match kind {
            Kind::Jaccard => least / (1.0 + least),
            Kind::Dice => least / 2.0,
            Kind::Cosine => least.sqrt(),
            Kind::Overlap => least,
        };
        let ratio = [above, above >> 32, below, below >> 32].map(|word| word as u32);
        Self {
            ratio,
            slope: (slope * (1.0 - SLACK)) as f32,
            tie: u32::MAX,
            tie_size: 0,
            kind: kind as u32,
        }
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        Kind::ALL[self.kind as usize % 4]
    }

    #[inline(always)]
    pub fn fraction(&self) -> [u64; 2] {
        [0, 2].map(|low| u64::from(self.ratio[low + 1]) << 32 | u64::from(self.ratio[low]))
    }

    /// The definition: whether a pair with the item `id` on the right matches.
    #[inline(always)]
    pub fn allows(&self, overlap: u32, sizes: [u32; 2], id: u32) -> bool {
        let ([above, below], [least_above, least_below]) =
            (self.kind().fraction(overlap, sizes).map(u128::from), self.fraction().map(u128::from));
        let loses_ties = id >= self.tie && [0, sizes[1]].contains(&self.tie_size);
        overlap > 0 && above * least_below >= least_above * below + u128::from(loses_ties)
    }

    /// No more than the overlap that sets of these sizes need, before it is rounded up.
    #[inline(always)]
    fn about_needed(&self, [a, b]: [u32; 2]) -> f32 {
        let scale = match self.kind() {
            Kind::Cosine => (a as f32 * b as f32).sqrt(),
            Kind::Overlap => 1.0,
            _ => (a + b) as f32,
        };
        (self.slope * scale).max(0.5)
    }

    /// For filters: it may be too low, but seldom is.
    #[inline(always)]
    pub fn least_overlap(&self, sizes: [u32; 2]) -> u32 {
        self.about_needed(sizes).ceil() as u32
    }

    /// The twin of the shader's. The right side has only `known` of the query's tokens.
    #[inline(always)]
    pub fn most_differing_bits(
        &self,
        (size, known): (u32, u32),
        [shortest, longest]: [u32; 2],
    ) -> i32 {
        let most = |other: u32| {
            let needed = self.about_needed([size, other]);
            (known + other) as i32
                - if shortest == longest { 2.0 * needed.ceil() } else { (2.0 * needed).ceil() }
                    as i32
        };
        if self.least_overlap([size, shortest]) > known.min(longest) {
            -1
        } else {
            most(shortest).max(most(longest))
        }
    }

    /// The least and greatest size of a match of a set of `size`.
    pub fn partner_sizes(&self, size: u32) -> [u32; 2] {
        let [above, below] = self.fraction().map(|term| term as f64);
        let share = match self.kind() {
            Kind::Jaccard | Kind::Cosine => above / below,
            Kind::Dice => above / (2.0 * below - above),
            Kind::Overlap => {
                return [above as u32, if f64::from(size) < above { 0 } else { MOST_OVERLAP }];
            }
        } * (1.0 - 1e-12);
        [
            ((share * f64::from(size)).ceil() as u32).max(1),
            ((f64::from(size) / share) as u32).min(MOST_OVERLAP),
        ]
    }

    /// Every match of a set of `size` whose own size is at least `smallest` shares one of so many first tokens.
    pub fn prefix_len(&self, size: u32, smallest: u32) -> u32 {
        (size + 1)
            .saturating_sub(self.least_overlap([size, smallest.max(self.partner_sizes(size)[0])]))
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ([above, below], squared) =
            (self.fraction(), if self.kind() == Kind::Cosine { "²" } else { "" });
        write!(f, "{:?}{squared} ≥ {above}/{below}", self.kind())
    }
}
