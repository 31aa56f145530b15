//! Sizes each batch from those before it: to fill most of a buffer, and to end quickly.

use std::ops::RangeInclusive;

use crate::base::stats::Timing;

/// Leaves room for the density to rise from one batch to the next: less, the steadier it has been.
const TARGET_FILL: RangeInclusive<f64> = 0.7..=0.9;
/// A density that changes by more than this share is not steady.
const MOST_STEADY_CHANGE: f64 = 0.03;
/// Far below the two seconds after which Windows resets a GPU, and quick to cancel.
const TARGET_SECONDS: f64 = 0.03;

/// Weights are numbers of candidates.
#[derive(Default)]
pub struct Pacer {
    fill_per_weight: f64,
    timely_weight: f64,
    /// From 0 to 1.
    steadiness: f64,
    /// Of all batches so far.
    pub timing: Timing,
}

impl Pacer {
    pub fn has_measured(&self) -> bool {
        self.timely_weight > 0.0
    }

    pub fn most_weight(&self) -> f64 {
        let (least, most) = TARGET_FILL.into_inner();
        let fill = least + (most - least) * self.steadiness;
        let roomy_weight = fill / self.fill_per_weight.max(f64::MIN_POSITIVE);
        if self.has_measured() { self.timely_weight.min(roomy_weight) } else { f64::from(1 << 16) }
    }

    /// `fill` is the share of its buffer that a batch needed; above 1 if it overflowed. `seconds`
    /// bounds its time, which the host cannot know better while it is busy with other things.
    pub fn observe(&mut self, weight: f64, fill: f64, seconds: RangeInclusive<f64>) {
        self.timing.add(weight, seconds.clone());
        let density = fill / weight;
        let is_steady = (density - self.fill_per_weight).abs() < MOST_STEADY_CHANGE * density;
        self.steadiness = if is_steady { (self.steadiness + 1.0) / 2.0 } else { 0.0 };
        // Quick to believe that results are dense, and slow to believe that they are sparse.
        self.fill_per_weight = density.max((density + self.fill_per_weight) / 2.0);
        let (least, most) = seconds.into_inner();
        self.timely_weight = if least > TARGET_SECONDS {
            weight * (TARGET_SECONDS / least).max(0.25)
        } else {
            self.timely_weight.max(weight * (TARGET_SECONDS / most).clamp(1.0, 16.0))
        };
    }

    /// The driver ended a batch early, perhaps because it took too long.
    pub fn observe_unfinished(&mut self, weight: f64) {
        self.timely_weight = self.timely_weight.min(weight / 2.0);
    }
}
