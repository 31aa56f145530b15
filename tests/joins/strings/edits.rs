//! Thresholds on the edit distance and on the similarity.

use std::time::{Duration, Instant};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simjoin::{
    Algorithm, AnyMeasure, Cancellation, ErrorKind, ItemKind, Levenshtein, Strings, Tuning,
};

use super::oracle::Wanted::{self, AtLeast, Within};
use super::oracle::{edited, words};
use super::table::{Case, strings};
use crate::setups::{SETUPS, engines};

pub const LATIN: &str = "abcdefghijklmnopqrstuvwxyzé";

fn matches(texts: &[&str], wanted: Wanted) -> Vec<(u32, u32, f64)> {
    Case::of_text(texts, None, wanted, None).check_pairs_everywhere().matches()
}

#[test]
fn words_in_every_output() {
    let all = words(1, 300, &[3, 5, 6, 8, 9, 12, 20], 3, LATIN);
    for (right, wanted) in [(None, Within(2)), (Some(&all[100..]), AtLeast(3, 4))] {
        let left = if right.is_some() { &all[..140] } else { &all[..] };
        assert!(Case::of_text(left, right, wanted, None).check_everywhere().matches().len() > 50);
    }
}

#[test]
fn characters_count_and_bytes_do_not() {
    assert_eq!(matches(&["中", "a"], Within(1)), [(0, 1, 1.0)]);
    // A family is five scalar values, and an accent that is not composed is one of its own.
    let emoji = ["👩‍👩‍👧", "👩‍👩‍👦", "👩", "é", "e\u{301}", "e", "\0", "\u{10ffff}"];
    let found = matches(&emoji, Within(1));
    assert!(
        found.contains(&(0, 1, 1.0))
            && found.contains(&(4, 5, 1.0))
            && found.contains(&(6, 7, 1.0))
    );
    assert!(!found.iter().any(|&(a, b, _)| [(0, 2), (3, 4)].contains(&(a, b))));
}

#[test]
fn a_score_equal_to_the_cutoff_matches() {
    assert_eq!(matches(&["aaaaa", "bbbba"], AtLeast(1, 5)), [(0, 1, 0.2)]);
    assert_eq!(matches(&["aaaaa", "bbbba"], AtLeast(200_000_001, 1_000_000_000)), []);
    assert_eq!(matches(&["aaaaa", "bbbba"], AtLeast(199_999_999, 1_000_000_000)).len(), 1);
    assert_eq!(matches(&["abcdef", "abcdeg"], AtLeast(5, 6)), [(0, 1, 5.0 / 6.0)]);
}

#[test]
fn empty_strings_and_empty_inputs() {
    assert_eq!(matches(&["", "ab", "", "c"], Within(1)), [(0, 2, 0.0), (0, 3, 1.0), (2, 3, 1.0)]);
    assert_eq!(matches(&["", "ab", "", "c"], AtLeast(1, 1000)), [(0, 2, 1.0)]);
    assert_eq!(matches(&["", ""], Within(0)), [(0, 1, 0.0)]);
    assert_eq!(matches(&[], Within(3)), []);
    assert_eq!(matches(&["a"], Within(3)), []);
    for (left, right) in [(&["a"][..], &[][..]), (&[], &["a"])] {
        for k in [None, Some(2)] {
            assert_eq!(
                Case::of_text(left, Some(right), Within(3), k).check_pairs_everywhere().matches(),
                []
            );
        }
    }
}

#[test]
fn lengths_around_32_64_and_256() {
    let lens = [31, 32, 33, 63, 64, 65, 255, 256, 257];
    let all = words(2, 54, &lens, 7, "abcdefghijklmnopq");
    for wanted in [Within(5), Within(200), AtLeast(9, 10)] {
        assert!(
            Case::of_text(&all, None, wanted, None).check_pairs_everywhere().matches().len() > 20
        );
    }
}

#[test]
fn sequences_whose_band_is_too_wide_for_a_gpu() {
    let all = words(3, 9, &[700, 1300], 150, "ACGT");
    for wanted in [Within(90), Within(800), AtLeast(1, 2)] {
        let case = Case::of_text(&all, None, wanted, None).check_pairs_everywhere();
        let count = case.join(&SETUPS[1].engine).count().wait().unwrap();
        assert!(count.get() > 0 && (count.stats().rechecks() > 0) == (wanted != Within(90)));
    }
}

#[test]
fn one_string_of_100_000_characters_among_short_ones() {
    let mut all = words(4, 60, &[4, 7], 2, LATIN);
    all.insert(30, words(5, 1, &[100_000], 0, LATIN).remove(0));
    for wanted in [Within(2), Within(99_994)] {
        let found = Case::of_text(&all, None, wanted, None).check_pairs_everywhere().matches();
        assert_eq!(found.iter().any(|&(a, b, _)| a == 30 || b == 30), wanted != Within(2));
    }
}

/// The whole table would have 10¹⁰ cells. Each new character takes an edit of its own, so the
/// distance is known.
#[test]
fn two_long_strings_a_few_edits_apart() {
    let long = words(6, 1, &[100_000], 0, "ACGT").remove(0);
    let other = format!("x{}y{}z", &long[..50_000], &long[50_001..]);
    let both = strings(&[long, other]);
    for engine in engines() {
        let distances = |edits| {
            let pairs = engine
                .self_join(&both, Levenshtein.within(edits))
                .distances()
                .pairs()
                .wait()
                .unwrap();
            pairs.distances().unwrap().to_vec()
        };
        assert_eq!([2, 3, u32::MAX].map(distances), [vec![], vec![3.0], vec![3.0]]);
    }
}

#[test]
fn one_long_comparison_can_be_cancelled() {
    let mut random = Rng::with_seed(1);
    let texts = [(); 2].map(|()| (0..1 << 20).map(|_| random.lowercase()).collect::<String>());
    let on_text = AnyMeasure::all().filter(|measure| measure.item_kind() == ItemKind::Strings);
    // A measure without a distance counts no edits, and takes time in line with the lengths.
    let by_edits = on_text.filter(|measure| measure.within(1.0).check().is_ok());
    for (measure, engine) in by_edits.flat_map(|measure| engines().map(|engine| (measure, engine)))
    {
        let (token, items) = (Cancellation::new(), strings(&texts).into());
        let task = engine.self_join(&items, measure.at_least(0.01)).cancel_on(&token).count();
        let (outcome, waited) = std::thread::scope(|scope| {
            let join = scope.spawn(|| task.wait());
            std::thread::sleep(Duration::from_secs(2));
            let cancelled = Instant::now();
            token.cancel();
            (join.join().unwrap(), cancelled.elapsed())
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
        // The whole comparison would take half a minute, and a busy machine may take some seconds.
        assert!(waited < Duration::from_secs(10), "{measure}: {waited:?}");
    }
}

#[test]
fn thousands_of_distinct_characters() {
    let alphabet: String = ('\u{4e00}'..'\u{9000}').chain('\u{1f600}'..'\u{1f640}').collect();
    let all = words(7, 390, &[2, 30, 45, 60], 3, &alphabet);
    let distinct: std::collections::HashSet<char> =
        all.iter().flat_map(|word| word.chars()).collect();
    assert!(distinct.len() > 4096);
    assert!(
        Case::of_text(&all, None, Within(2), None).check_pairs_everywhere().matches().len() > 100
    );
}

#[test]
fn characters_that_only_the_left_side_has_match_nothing() {
    let (left, right) = (["ab中", "xyz", "ab\0"], ["ab文", "ab", "abc"]);
    let found =
        Case::of_text(&left, Some(&right), Within(1), None).check_pairs_everywhere().matches();
    assert!(found.len() == 6 && found.iter().all(|&(a, _, distance)| a != 1 && distance == 1.0));
}

#[test]
fn heavy_duplicates() {
    let all: Vec<_> =
        (0..450).map(|row| ["Smith", "Smith", "Smyth", "Smith", "Jones"][row % 5]).collect();
    let found = Case::of_text(&all, None, Within(1), None).check_pairs_everywhere().matches();
    assert_eq!(found.len(), 360 * 359 / 2 + 90 * 89 / 2);
}

/// Where a text repeats itself, a pair shares many keys at many shifts.
#[test]
fn every_string_of_two_letters_up_to_eight() {
    let of_len = |len| {
        (0..1usize << len).map(move |bits| (0..len).map(|at| ['a', 'b'][bits >> at & 1]).collect())
    };
    let all: Vec<String> = (0..=8).flat_map(of_len).collect();
    for wanted in [Within(1), Within(2), Within(3), Within(4), AtLeast(2, 3)] {
        let case = Case::of_text(&all, None, wanted, None);
        for segments in 1..=3 {
            let setup = &SETUPS[usize::from(wanted == Within(2))];
            let join = case.join(&setup.engine).algorithm(Algorithm::Segments);
            case.expected.check_pairs(setup, join.tuning(Tuning::new().segments_per_key(segments)));
        }
    }
}

/// The signatures and the segments each have to rule most pairs out, and in blocks too.
#[test]
fn the_filters_prune_under_a_budget_that_forces_blocks() {
    let (mut random, alphabet) = (Rng::with_seed(8), LATIN.chars().collect::<Vec<_>>());
    let right = words(8, 12_000, &[8, 9, 10, 11, 30], 2, LATIN);
    let left: Vec<_> =
        right[..60].iter().map(|word| edited(&mut random, word, 1, &alphabet)).collect();
    let case = Case::of_text(&left, Some(&right), Within(1), None);
    for setup in [&SETUPS[0], &SETUPS[2]] {
        let [scan, index] = [Algorithm::Signatures, Algorithm::Segments].map(|algorithm| {
            case.expected.check_pairs(setup, case.join(&setup.engine).algorithm(algorithm))
        });
        assert!(scan.distance_evaluations().unwrap() < 2000 && index.candidates() < 5000);
        assert_eq!(index.block_pairs() > 1, setup.budget.is_some());
    }
}

/// Tables of one length with more than 131,072 strings are sorted in two steps.
#[test]
fn a_large_table_gives_every_planted_pair() {
    let number = |row: usize| (row / 2 * 7919 % 1_000_000).to_string();
    // Each number is there three times, so that two of them differ in at least three places.
    let word = |row: usize| format!("{0:a>6}{0:b>6}{0:c>6}{1}", number(row), row % 2);
    let all: Vec<String> = (0..140_000).map(word).collect();
    let join = engines()[0].self_join(&Strings::new(&all).unwrap(), Levenshtein.within(1));
    let pairs = join.algorithm(Algorithm::Segments).pairs().wait().unwrap();
    assert!(pairs.iter().eq((0..70_000).map(|pair| (2 * pair, 2 * pair + 1))));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10,
        rng_seed: RngSeed::Fixed(4),
        max_shrink_iters: 32,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_text_gives_the_oracles_answer(
        seed in any::<u64>(),
        lens in prop::collection::vec(0..75usize, 1..4),
        alphabet in prop::sample::select(&["ab", "ACGT", LATIN]),
        wanted in prop_oneof![(0..12u32).prop_map(Within), (5..=20u32).prop_map(|p| AtLeast(p, 20))],
        k in prop::option::weighted(0.3, 1..6usize),
        split in prop::option::of(1..60usize),
    ) {
        let all = words(seed, 66, &lens, 8, alphabet);
        let (left, right) = split.map_or((&all[..], None), |at| (&all[..at], Some(&all[at..])));
        Case::of_text(left, right, wanted, k).check_pairs_everywhere();
    }
}

#[test]
fn many_lengths_at_a_large_distance_need_no_more_probes_than_a_driver_allows() {
    let all = words(9, 183, &Vec::from_iter(270..331), 20, "ACGT");
    let case = Case::of_text(&all[..2], Some(&all), Within(30), None);
    for setup in &SETUPS[..3] {
        case.expected.check_pairs(setup, case.join(&setup.engine).algorithm(Algorithm::Segments));
    }
}
