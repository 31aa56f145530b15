//! How the differences along the axes add up to a length.

/// Every distance between valid points is below this, so a larger radius matches the same pairs.
pub const EVERYWHERE: f64 = 1e70;

/// The least radius that anything is pruned by. The definition's squares underflow far below it,
/// where it can put a pair at 0 whose difference along an axis is not.
pub const LEAST_RADIUS: f64 = 1e-140;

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
            Self::Manhattan | Self::Chebyshev => {
                differences.fold(0.0, |sum, delta| self.add_wide(sum, delta))
            }
        }
    }

    /// One step of the definition.
    #[inline(always)]
    pub fn add_wide(self, sum: f64, difference: f64) -> f64 {
        match self {
            Self::Euclidean => sum + difference * difference,
            Self::Manhattan => sum + difference.abs(),
            Self::Chebyshev if difference.abs() > sum => difference.abs(),
            Self::Chebyshev => sum,
        }
    }

    /// The last step of the definition.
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
            Self::Chebyshev if difference.abs() > sum => difference.abs(),
            Self::Chebyshev => sum,
        }
    }

    /// Bounds the factor by which a length that a filter computes errs.
    pub fn error_factor(dimensions: usize) -> f64 {
        ((dimensions + 16) as f64 * f64::from(f32::EPSILON)).exp()
    }

    /// The length of a difference of 1 along every axis.
    pub fn diagonal(self, dimensions: usize) -> f64 {
        if self == Self::Chebyshev { 1.0 } else { self.length_at(dimensions as f64) }
    }

    /// The filter's sum for a distance of `length`.
    #[inline(always)]
    pub fn sum_at(self, length: f32) -> f32 {
        self.add(0.0, length)
    }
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
