//! The shortcuts of a search for the k best: scouts, pairs that count for both ends, and the sieve.

use fastrand::Rng;
use simjoin::{Algorithm, Bits, Hamming, Stats};

use super::bits::hashes;
use super::edits::LATIN;
use super::indel::INDEL;
use super::oracle::Wanted::{self, AtLeast};
use super::oracle::{LEVENSHTEIN, words};
use super::table::Case;
use crate::setups::{SETUPS, Setup};

fn scan(case: &Case, setup: &Setup) -> Stats {
    case.expected.check_pairs(setup, case.join(&setup.engine).algorithm(Algorithm::Signatures))
}

#[test]
fn a_scout_bounds_the_nearest_bits_and_a_self_join_meets_each_pair_once() {
    let (len, width) = (1100, 20);
    let all = hashes(5, len, width, 40);
    let alone = Case::of_bits(&all, None, width, u32::MAX, Some(2));
    let queried = Case::of_bits(&all[..70 * width], Some(&all), width, u32::MAX, Some(2));
    for setup in &SETUPS[..3] {
        let stats = scan(&alone, setup);
        assert!(stats.candidates() < (len * len * 7 / 10) as u64);
        assert!(stats.distance_evaluations().unwrap() < 40 * len as u64);
        // The scout's items are met twice.
        assert!(scan(&queried, setup).candidates() > 70 * len as u64);
    }
}

/// Rounds that redo rows are the only ones beyond the sample's, the three mirrored ones and the last two.
#[test]
fn rows_whose_guesses_were_too_tight_are_redone() {
    let (len, k) = (1300, 4);
    let all = hashes(7, len, 8, 20);
    let alone = Case::of_bits(&all, None, 8, u32::MAX, Some(k));
    let texts = words(8, 700, &[5, 6, 7], 2, "abcdef");
    let queried = Case::of_text(&texts[..400], Some(&texts), Wanted::ANY_SIMILARITY, Some(k));
    for setup in &SETUPS[..2] {
        let stats = scan(&alone, setup);
        assert_eq!(stats.block_pairs(), 1 + 3 + 2);
        assert!(stats.distance_evaluations().unwrap() < 35 * len as u64, "{stats:?}");
        assert_eq!(scan(&queried, setup).block_pairs(), 1 + 2 + 2);
    }
}

#[test]
fn both_ends_count_at_every_width_and_among_masses_of_copies_and_ties() {
    for (width, k) in [(1, 3), (48, 1), (64, 4), (100, 3)] {
        let mut all = hashes(6, 260, width, 3);
        // The later ones of these copies are in no slice.
        all.extend(all[..width].repeat(60));
        let case = Case::of_bits(&all, None, width, u32::MAX, Some(k));
        for setup in &SETUPS[..3] {
            assert!(scan(&case, setup).candidates() < 320 * 300);
        }
    }
}

#[test]
fn both_ends_count_among_strings_of_many_lengths() {
    let all = words(7, 420, &[0, 2, 4, 6, 9, 14, 35], 3, LATIN);
    for (measure, wanted) in [
        (LEVENSHTEIN, Wanted::ANY_DISTANCE),
        (LEVENSHTEIN, AtLeast(3, 5)),
        (INDEL, Wanted::ANY_SIMILARITY),
    ] {
        let case = Case::under(measure, &all, None, wanted, Some(2));
        for setup in &SETUPS[1..3] {
            // Without mirrored rounds there would be at most four.
            assert!(scan(&case, setup).block_pairs() > 10 || wanted == AtLeast(3, 5));
        }
    }
}

/// The CPU has no sieve, so it measures every pair that the signatures pass.
#[test]
fn subsequences_rule_out_unrelated_text() {
    let scripts: String = ('a'..='l').chain('\u{4e00}'..'\u{4f40}').collect();
    let common = format!("{}{scripts}", "abcdefghijkl".repeat(60));
    for (measure, alphabet, wanted, k) in [
        (LEVENSHTEIN, "abcdefghijkl", AtLeast(1, 2), None),
        (LEVENSHTEIN, &common, AtLeast(2, 5), Some(1)),
        (INDEL, LATIN, AtLeast(11, 20), None),
    ] {
        let mut all = words(8, 1200, &[64, 70, 80, 90, 96, 100, 32, 128], 12, alphabet);
        let odd = [0, 20, 131].map(|len| words(9, 1, &[len], 0, alphabet).remove(0));
        all.splice(..0, odd);
        let queries = all[..16].to_vec();
        let case = Case::under(measure, &queries, Some(&all), wanted, k);
        let [on_cpu, on_gpu] =
            [0, 1].map(|at| scan(&case, &SETUPS[at]).distance_evaluations().unwrap());
        assert!(3 * on_gpu < on_cpu, "{on_gpu} for {on_cpu}");
    }
}

#[test]
fn an_early_stage_is_left_out_if_a_trial_finishes_no_row() {
    let mut random = Rng::with_seed(9);
    let mut words: Vec<u64> = (0..4 * 40_000).map(|_| random.u64(..)).collect();
    let has_early_stages = |words: &[u64]| {
        let join = SETUPS[0].engine.self_join(&Bits::new(words, 4).unwrap(), Hamming.nearest(1));
        join.plan().unwrap().to_string().contains(", then ")
    };
    assert!(!has_early_stages(&words));
    words.copy_within(..4 * 20_000, 4 * 20_000);
    assert!(has_early_stages(&words));
}
