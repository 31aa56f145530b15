//! Thresholds that are compared in integers.

use super::error::{Error, Result};

const MOST_DENOMINATOR: u128 = 1_000_000_000;
/// Every f64 from 2⁻⁴⁰ to 1 is a whole number of this many parts of 1.
const PARTS: u128 = 1 << 92;

/// In lowest terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub numerator: u32,
    pub denominator: u32,
}

impl Ratio {
    /// The least similarity that a caller's `value` stands for.
    pub fn least_similarity(value: f64) -> Result<Self> {
        let message = match (0.0..=1.0).contains(&value).then(|| Self::nearest(value)) {
            Some(Self { numerator: 0, .. }) => format!(
                "every pair has a similarity of at least 0, so the threshold must be 1e-9 or more, not {value}"
            ),
            Some(ratio) => return Ok(ratio),
            None => format!("a least similarity lies above 0 and up to 1, and {value} does not"),
        };
        Err(Error::invalid_option(message))
    }

    /// Of all with a denominator up to 10⁹: the last convergent of the continued fraction, or the
    /// last fraction on the way to the next.
    fn nearest(value: f64) -> Self {
        let target = (value * PARTS as f64) as u128;
        let (mut before, mut last, mut rest) = ((0, 1), (1, 0), (target, PARTS));
        let onward = |before: (u128, u128), last: (u128, u128), steps| {
            (before.0 + steps * last.0, before.1 + steps * last.1)
        };
        while rest.1 > 0 && onward(before, last, rest.0 / rest.1).1 <= MOST_DENOMINATOR {
            (before, last) = (last, onward(before, last, rest.0 / rest.1));
            rest = (rest.1, rest.0 % rest.1);
        }
        let other = onward(before, last, (MOST_DENOMINATOR - before.1) / last.1);
        let miss = |(p, q): (u128, u128)| (p * PARTS).abs_diff(q * target);
        let (p, q) = if miss(last) * other.1 <= miss(other) * last.1 { last } else { other };
        Self { numerator: p as u32, denominator: q as u32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(value: f64) -> (u32, u32) {
        let ratio = Ratio::least_similarity(value).unwrap();
        (ratio.numerator, ratio.denominator)
    }

    #[test]
    fn a_float_means_the_nearest_ratio() {
        for q in 1..200u32 {
            for p in 1..=q {
                let (numerator, denominator) = terms(f64::from(p) / f64::from(q));
                assert!(numerator * q == p * denominator && denominator <= q, "{p}/{q}");
            }
        }
        assert_eq!(terms(0.1 + 0.2), (3, 10));
        assert_eq!(terms(0.123_456_789), (123_456_789, 1_000_000_000));
        assert_eq!(terms(0.6e-9), (1, 1_000_000_000));
        assert_eq!(terms(1.0 - 1e-12), (1, 1));
    }
}
