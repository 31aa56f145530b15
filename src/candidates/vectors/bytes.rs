//! Sketches in signed bytes: the size of a step, and how a coordinate becomes a byte.
//!
//! A coordinate is rounded to whole steps, and then folded into a byte's range like a paper fan. Folding
//! lengthens no distance, so the step need not cover the data: points far apart land at random places,
//! which in many dimensions are still far apart. `docs/exactness.md` has the margin.

use super::panel::{PANEL, Row};
use super::profile::Profile;
use super::rotation::Rotation;

/// The axes in a word on a device.
pub const WORD_AXES: usize = 4;
/// Coordinates are clamped to this many steps before they become integers.
const MOST_STEPS: f32 = (1 << 30) as f32;
/// A term or a reach of this size lets every pair through, and two of them add up within an `i32`.
const MOST_TERM: f32 = (1 << 28) as f32;
/// The least steps in the reach, for each root of the axes. Rounding then widens a radius by about 3%.
/// Finer steps would lose more than they gain, by folding near points onto each other.
const LEAST_STEPS_A_ROOT: f64 = 20.0;
/// A filter seldom needs more axes than this for data that has to be folded.
const USUAL_AXES: usize = 64;
/// Even with exponential tails, few points in ten thousand lie this much beyond a sample's spread.
const HEADROOM: f64 = 1.4;
/// Keeps the reach's square well below `MOST_TERM`.
const MOST_STEPS_A_REACH: f64 = 4096.0;

/// The steps in a unit of the frame, for a join under a radius.
pub fn steps_for_radius(profile: &Profile, rotation: Option<&Rotation>) -> f64 {
    let spread = rotation.map_or(profile.spread, |rotation| rotation.spread);
    let in_reach = LEAST_STEPS_A_ROOT * (profile.frame.axes.len().min(USUAL_AXES) as f64).sqrt();
    let steps = covering(profile, spread).max(in_reach / (profile.reach * profile.frame.scale));
    // Steps that round nothing are worth some more folding.
    let exact = exact_steps(profile, steps).filter(|&it| it <= 2.0 * steps && rotation.is_none());
    f64::from(exact.unwrap_or(steps) as f32)
}

/// The same for the nearest, where hardly any point may be folded. A point far out has a long radius
/// of its own, and folding would put it among the crowd.
pub fn steps_for_any_radius(profile: &Profile) -> f64 {
    let steps = covering(profile, HEADROOM * profile.row_spread);
    f64::from(exact_steps(profile, steps).filter(|&exact| exact <= steps).unwrap_or(steps) as f32)
}

/// The steps that divide the data's grain and are next coarser than `steps`, or else the grain itself.
/// Much coarser ones would round nothing either, but a term's rounding up would let whole grains through.
fn exact_steps(profile: &Profile, steps: f64) -> Option<f64> {
    profile.grain.map(|grain| grain.recip().max(libm::scalbn(1.0, libm::ilogb(steps))))
}

/// The finest steps that fold nothing within `spread` of zero.
fn covering(profile: &Profile, spread: f64) -> f64 {
    (f64::from(i8::MAX) / spread).min(MOST_STEPS_A_REACH / (profile.reach * profile.frame.scale))
}

/// A coordinate as a sketch holds it.
pub struct Quantised {
    pub byte: i8,
    /// What rounding lost, in steps. Clamping and folding lengthen no distance, so they need no margin.
    pub residual: f32,
}

impl Quantised {
    #[inline(always)]
    pub fn of(steps: f32) -> Self {
        let clamped = steps.clamp(-MOST_STEPS, MOST_STEPS);
        let rounded = clamped.round_ties_even();
        // Every other stretch of 256 steps runs backwards.
        let whole = rounded as i32;
        let byte = if (whole + 128) & 256 == 0 { whole } else { !whole } as i8;
        Self { byte, residual: clamped - rounded }
    }
}

/// A term or a reach as the kernels add it: rounded up, which only lets more through.
#[inline(always)]
pub fn whole(term: f32) -> i32 {
    term.clamp(-4.0 * MOST_TERM, MOST_TERM).ceil() as i32
}

/// Writes a `panel` of whole numbers as a row of terms, and then a row for every `word_axes` axes.
pub fn store(panel: &[Row], word_axes: usize, words: &mut [u32]) {
    let (terms, rows) = words.as_chunks_mut().0.split_first_mut().expect("a panel has its terms");
    *terms = panel[0].map(|term| whole(term) as u32);
    let bits = u32::BITS / word_axes as u32;
    for (row, axes) in rows.iter_mut().zip(panel[1..].chunks(word_axes)) {
        *row = [0; PANEL];
        for axis in axes {
            for (word, &value) in row.iter_mut().zip(axis) {
                *word = *word >> bits | (value as i32 as u32) << (u32::BITS - bits);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Quantised;

    #[test]
    fn folding_keeps_a_byte_and_lengthens_no_step() {
        let byte = |steps: i32| i32::from(Quantised::of(steps as f32).byte);
        assert!((-128..128).all(|steps| byte(steps) == steps));
        assert!((-2000..2000).all(|steps| (byte(steps + 1) - byte(steps)).abs() <= 1));
        assert_eq!([128, 383, 384, -129].map(byte), [127, -128, -128, -128]);
    }
}
