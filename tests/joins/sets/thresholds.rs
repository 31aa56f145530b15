//! Pairs exactly at a threshold, and just below it.

use std::ops::RangeInclusive;

use simjoin::{Algorithm, Sets};

use super::matches::matches;
use super::oracle::Wanted::{self, Cosine, Jaccard};
use super::table::{WAYS, join};
use crate::expected::Expected;
use crate::setups::{SETUPS, Setup};

#[test]
fn thresholds_that_floats_round_the_wrong_way() {
    assert_eq!(matches(&[(0..19).collect(), (1..20).collect()], Jaccard(9, 10)), [(0, 1, 0.9)]);
    assert_eq!(matches(&[(0..31).collect(), (3..35).collect()], Jaccard(4, 5)), [(0, 1, 0.8)]);
}

/// 1 ÷ √2 is 0.70710678118…, and the products pass 64 bits.
#[test]
fn a_cosine_within_a_billionth_of_its_threshold() {
    let sets = [(0..600).collect(), (0..1200).collect()];
    assert_eq!(
        [707_106_781, 707_106_782].map(|p| matches(&sets, Cosine(p, 1_000_000_000)).len()),
        [1, 0]
    );
}

/// For each pair of sizes up to 64, two pairs of sets with tokens of their own: one with the least
/// overlap that matches, and one with a token less. The shared tokens are the commonest of their
/// sets, which is the worst case for a prefix.
fn at_and_below(wanted: Wanted, smaller: RangeInclusive<usize>) -> (Sets<'static>, Expected) {
    let (mut sets, mut rows, mut next) = (Vec::<Vec<u32>>::new(), Vec::new(), 0);
    for (a, b) in smaller.flat_map(|a| (a..=64).map(move |b| (a, b))) {
        let least = (1..=a).find(|&overlap| wanted.value(overlap, a, b).is_some()).unwrap_or(a + 1);
        for overlap in least - 1..=least.min(a) {
            let (id, second) = (sets.len() as u32, next + (a - overlap) as u32);
            sets.extend([(next..next + a as u32).collect(), (second..second + b as u32).collect()]);
            next = second + b as u32;
            if let Some(value) = wanted.value(overlap, a, b) {
                rows.extend([(id, id + 1, value.to_bits()), (id + 1, id, value.to_bits())]);
            }
        }
    }
    (Sets::new(&sets).unwrap(), Expected::within(format!("{wanted:?}"), sets.len(), true, rows))
}

/// The CPU tries every way. A software adapter is slow, so it takes them in turn.
fn check(thresholds: impl Iterator<Item = Wanted>) {
    for (turn, wanted) in thresholds.enumerate() {
        let check = |(sets, expected): &(Sets<'static>, Expected),
                     setup: &Setup,
                     (algorithm, tuning): (Algorithm, &str)| {
            let join = join(&setup.engine, (sets, None), wanted, None, false);
            expected.check_pairs(setup, join.algorithm(algorithm).tuning(tuning.parse().unwrap()));
        };
        let (all, ways) = (at_and_below(wanted, 1..=64), [WAYS[1], WAYS[2], WAYS[4], WAYS[5]]);
        assert!(!all.1.pairs.is_empty());
        ways.into_iter().for_each(|way| check(&all, &SETUPS[0], way));
        check(&all, &SETUPS[1], ways[turn % 4]);
        // A scan is quadratic, so it takes one size at a time.
        for size in 1..=64 {
            let some = at_and_below(wanted, size..=size);
            check(&some, &SETUPS[usize::from(size == 64 - turn)], WAYS[3]);
        }
    }
}

#[test]
fn every_size_pair_at_every_jaccard() {
    check((1..=20).map(|p| Jaccard(p, 20)));
}

#[test]
fn every_size_pair_at_every_dice() {
    check((1..=20).map(|p| Wanted::Dice(p, 20)));
}

#[test]
fn every_size_pair_at_every_cosine() {
    check((1..=20).map(|p| Cosine(p, 20)));
}

#[test]
fn every_size_pair_at_every_overlap() {
    check((1..=64).map(Wanted::Overlap));
}
