//! The order of the rounds in one stage of a search for the k best. Items are drawn by a hash of
//! their ids, so that the order of the input does not matter.
//!
//! Each directed round takes three times as many items as all before it, and about 3k of those beat
//! a query's k-th so far. A self-join can replace the last two, which are nearly all of its work, by
//! mirrored rounds that meet each pair once.
//!
//! The rounds before those two meet a sample, whose k-th is a loose bound. So the later rounds take an
//! earlier entry as a guess, and the few rows for which that proves too tight are redone.

use std::ops::Range;

pub type Hashes = Range<u64>;

const HASHES: u64 = 1 << 32;
/// A stage starts with few enough items to give a query about this many matches for each of its k.
/// That must not depend on the number of queries, or an index's rounds would not serve other joins.
const FIRST_MATCHES: f64 = 12.0;
const SLICES: usize = 4;
/// The slices that meet, in an order in which every row's bound tightens at the same pace.
const MEETINGS: [[usize; 2]; 10] =
    [[0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [2, 3], [0, 2], [1, 3], [0, 3], [1, 2]];

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Every open query gets a few matches among these items, which later steps meet again.
    Scout(Hashes),
    /// Every open query meets these items.
    Seed(Hashes),
    /// Two slices meet, or one meets itself, and each match counts for both of its ends.
    Mirrored { left: Hashes, right: Hashes },
    /// The open queries that mirrored steps have not served meet these items.
    Rest(Hashes),
    /// The queries whose guesses were too tight meet these items again.
    Redo(Hashes),
}

/// What a stage can do beyond directed rounds.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub scouts: bool,
    pub mirrors: bool,
    pub guesses: bool,
}

/// The share of the items that the steps before a guess have met.
pub fn sampled_share(first: &Step) -> f64 {
    match first {
        Step::Scout(_) => first.share(),
        _ => 1.0 / 16.0,
    }
}

/// The steps of a stage in which a query has about so many `matches` within the threshold.
pub fn steps(matches: f64, k: usize, can: Abilities) -> Vec<Step> {
    let splits = (matches / (FIRST_MATCHES * k.max(2) as f64)).max(1.0).log(4.0).ceil() as u32;
    let end = |later: u32| HASHES >> (2 * later);
    let drawn = |later| (if later == splits { 0 } else { end(later + 1) })..end(later);
    let slice = |number: usize, of: usize| {
        HASHES / of as u64 * number as u64..HASHES / of as u64 * (number as u64 + 1)
    };
    let is_scouted = can.scouts && splits > 2;
    // Where there is a scout, tighter bounds spare no comparisons, and so repay fewer rounds.
    let slices = if is_scouted { 2 } else { SLICES };
    let (mut steps, rest): (Vec<_>, Vec<_>) = match is_scouted {
        true => (
            vec![Step::Scout(0..end(2))],
            (0..slices).map(|number| slice(number, slices)).collect(),
        ),
        false => (
            (2..=splits).rev().map(drawn).map(Step::Seed).collect(),
            (0..=splits.min(1)).rev().map(drawn).collect(),
        ),
    };
    match splits {
        _ if !can.mirrors => {}
        0 => steps.push(Step::Mirrored { left: 0..HASHES, right: 0..HASHES }),
        // Without a seed, a slice would give a row too many matches.
        1 => {}
        _ => steps.extend(
            MEETINGS
                .into_iter()
                .filter(|&[_, b]| b < slices)
                .map(|[a, b]| Step::Mirrored { left: slice(a, slices), right: slice(b, slices) }),
        ),
    }
    steps.extend(rest.iter().cloned().map(Step::Rest));
    if can.guesses && splits >= 2 {
        steps.extend(rest.into_iter().map(Step::Redo));
    }
    steps
}

impl Step {
    /// The right items that it draws.
    pub fn right(&self) -> &Hashes {
        let (Self::Scout(hashes)
        | Self::Seed(hashes)
        | Self::Rest(hashes)
        | Self::Redo(hashes)
        | Self::Mirrored { right: hashes, .. }) = self;
        hashes
    }

    /// About the share of all ordered pairs that it compares.
    pub fn share(&self) -> f64 {
        let share = |hashes: &Hashes| (hashes.end - hashes.start) as f64 / HASHES as f64;
        match self {
            Self::Scout(hashes) | Self::Seed(hashes) | Self::Rest(hashes) => share(hashes),
            Self::Redo(hashes) => share(hashes) / 100.0,
            Self::Mirrored { left, right } if left == right => share(left) * share(right) / 2.0,
            Self::Mirrored { left, right } => share(left) * share(right),
        }
    }
}
