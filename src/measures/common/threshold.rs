//! The threshold of a predicate, as its caller gave it.

use crate::base::ratio::Ratio;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// The greatest distance that matches, which may be infinite.
    Within(f64),
    /// The least similarity that matches.
    AtLeast(f64),
    /// There is no threshold, and matches are ranked by their similarity.
    AnySimilarity,
}

impl Threshold {
    pub fn value(self) -> f64 {
        match self {
            Self::Within(value) | Self::AtLeast(value) => value,
            Self::AnySimilarity => 0.0,
        }
    }

    /// What turns a distance or a similarity into a rank, by which the best come first.
    pub fn sign(self) -> f64 {
        match self {
            Self::Within(_) => 1.0,
            Self::AtLeast(_) | Self::AnySimilarity => -1.0,
        }
    }
}

/// What an output needs to know of a threshold, which is the loosest if each query has its own.
#[derive(Clone, Copy)]
pub struct Bound {
    pub threshold: f64,
    /// 1 for a distance, and −1 for a similarity.
    pub sign: f64,
    /// Whether a threshold of this kind stands for the nearest ratio.
    pub is_ratio: bool,
}

impl Bound {
    /// The value of a pair that lies exactly at `threshold`.
    pub fn meaning(self, threshold: f64) -> f64 {
        match Ratio::least_similarity(threshold) {
            Ok(ratio) if self.is_ratio => f64::from(ratio.numerator) / f64::from(ratio.denominator),
            _ => threshold,
        }
    }
}
