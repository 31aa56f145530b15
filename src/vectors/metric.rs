//! The definitions of the vector measures, and what a threshold on each means to a filter.

use super::table::{Exact, Table, with_slice};
use crate::base::error::{Error, ErrorKind, Result};

/// Every distance between valid points is below this, so a larger radius matches the same pairs.
pub const EVERYWHERE: f64 = 1e70;

/// How the differences along the axes add up. The numbers are those of `measures/norms.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Norm {
    Euclidean = 0,
    Manhattan = 1,
    Chebyshev = 2,
}

impl Norm {
    /// In the order of their numbers, by which kernels are specialised.
    pub const ALL: [Self; 3] = [Self::Euclidean, Self::Manhattan, Self::Chebyshev];

    /// The definition: in f64, summed in axis order, unfused.
    #[inline]
    pub fn of(self, differences: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Euclidean => {
                differences.fold(0.0, |sum, delta| Self::Euclidean.add_wide(sum, delta)).sqrt()
            }
            _ => differences.fold(0.0, |sum, delta| self.add_wide(sum, delta)),
        }
    }

    /// One step of the definition.
    #[inline(always)]
    pub fn add_wide(self, sum: f64, difference: f64) -> f64 {
        match self {
            Self::Euclidean => sum + difference * difference,
            Self::Manhattan => sum + difference.abs(),
            Self::Chebyshev => {
                if difference.abs() > sum {
                    difference.abs()
                } else {
                    sum
                }
            }
        }
    }

    /// Its last step.
    #[inline(always)]
    pub fn length_at(self, sum: f64) -> f64 {
        if self == Self::Euclidean { sum.sqrt() } else { sum }
    }

    /// One step of a filter's sum, which takes no root.
    #[inline(always)]
    pub fn add(self, sum: f32, difference: f32) -> f32 {
        match self {
            Self::Euclidean => sum + difference * difference,
            Self::Manhattan => sum + difference.abs(),
            Self::Chebyshev => {
                if difference.abs() > sum {
                    difference.abs()
                } else {
                    sum
                }
            }
        }
    }

    /// The filter's sum for a distance of `length`.
    #[inline(always)]
    pub fn sum_at(self, length: f32) -> f32 {
        self.add(0.0, length)
    }
}

/// A measure and its threshold.
#[derive(Clone, Copy, Debug)]
pub enum Criterion {
    Within(Norm, f64),
    CosineWithin(f64),
    CosineAtLeast(f64),
}

/// Distances between rows as filters see them: those that surely match, and those that may.
#[derive(Clone, Copy)]
pub struct Radii {
    pub inner: f64,
    pub outer: f64,
}

impl Radii {
    pub fn scaled(self, scale: f64) -> Self {
        Self { inner: self.inner * scale, outer: self.outer * scale }
    }
}

impl Criterion {
    pub fn check(self) -> Result<()> {
        let message = match self {
            Self::Within(_, radius) | Self::CosineWithin(radius)
                if radius.is_nan() || radius < 0.0 =>
            {
                format!("the radius must be 0 or more, not {radius}")
            }
            Self::CosineAtLeast(least) if !(-1.0..=1.0).contains(&least) => {
                format!("a cosine similarity lies from -1 to 1, and {least} does not")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidOption, message))
    }

    /// Cosine is filtered as the Euclidean distance of rows of length 1.
    pub fn norm(self) -> Norm {
        if let Self::Within(norm, _) = self { norm } else { Norm::Euclidean }
    }

    pub fn threshold(self) -> f64 {
        let (Self::Within(_, value) | Self::CosineWithin(value) | Self::CosineAtLeast(value)) =
            self;
        value
    }

    /// What turns a value into a rank, by which the nearest come first, and back.
    pub fn sign(self) -> f64 {
        if matches!(self, Self::CosineAtLeast(_)) { -1.0 } else { 1.0 }
    }

    pub fn least_rank(self) -> f64 {
        self.sign().min(0.0)
    }

    /// The same measure, with the value of `rank` as its threshold.
    pub fn at_rank(self, rank: f64) -> Self {
        match self {
            Self::Within(norm, _) => Self::Within(norm, rank),
            Self::CosineWithin(_) => Self::CosineWithin(rank),
            Self::CosineAtLeast(_) => Self::CosineAtLeast(-rank),
        }
    }

    /// By how much a pair that the definition ranks first can be farther, as filters see the rows.
    pub fn rank_blur(self, dimensions: usize) -> f64 {
        if self.is_cosine() {
            2.0 * self.at_rank(self.least_rank()).radii(dimensions).outer
        } else {
            0.0
        }
    }

    pub fn accepts_all(self) -> bool {
        match self {
            Self::Within(_, radius) => radius >= EVERYWHERE,
            Self::CosineWithin(distance) => distance >= 2.0,
            Self::CosineAtLeast(least) => least <= -1.0,
        }
    }

    pub fn is_cosine(self) -> bool {
        !matches!(self, Self::Within(..))
    }

    pub fn radii(self, dimensions: usize) -> Radii {
        let distance = match self {
            Self::Within(_, radius) => {
                let radius = radius.abs().min(EVERYWHERE);
                return Radii { inner: radius, outer: radius };
            }
            Self::CosineWithin(distance) => distance.min(3.0),
            Self::CosineAtLeast(least) => 1.0 - least,
        };
        // Bounds the definition's rounding, and also that of scaling two rows.
        let error = (dimensions + 8) as f64 * 2.0 * f64::EPSILON;
        let chord = |distance: f64| (2.0 * distance.max(0.0)).sqrt();
        Radii {
            inner: (chord(distance - error) - error).max(0.0),
            outer: chord(distance + error) + error,
        }
    }

    /// The defined distance of two rows; or their similarity, if the threshold is one.
    #[inline]
    pub fn value(self, a: &[impl Exact], b: &[impl Exact]) -> f64 {
        match self {
            Self::Within(norm, _) => norm.of(a.iter().zip(b).map(|(a, b)| a.wide() - b.wide())),
            Self::CosineWithin(_) => 1.0 - cosine(a, b),
            Self::CosineAtLeast(_) => cosine(a, b),
        }
    }

    pub fn value_of_rows(self, (left, a): (&Table, u32), (right, b): (&Table, u32)) -> f64 {
        let (a, b) = (left.span(a), right.span(b));
        with_slice!(left.values, left => with_slice!(right.values, right => self.value(&left[a], &right[b])))
    }

    pub fn accepts(self, value: f64) -> bool {
        match self {
            Self::Within(_, radius) | Self::CosineWithin(radius) => value <= radius,
            Self::CosineAtLeast(least) => value >= least,
        }
    }
}

/// The definition of the cosine similarity: in f64, summed in axis order, unfused.
fn cosine(a: &[impl Exact], b: &[impl Exact]) -> f64 {
    let (mut product, mut a_square, mut b_square) = (0.0, 0.0, 0.0);
    for (a, b) in a.iter().zip(b).map(|(a, b)| (a.wide(), b.wide())) {
        (product, a_square, b_square) = (product + a * b, a_square + a * a, b_square + b * b);
    }
    (product / (a_square * b_square).sqrt()).clamp(-1.0, 1.0)
}
