//! The k best strings.

use simjoin::{Levenshtein, Strings};

use super::edits::LATIN;
use super::oracle::Wanted::{self, AtLeast, Within};
use super::oracle::words;
use super::table::Case;
use crate::setups::{SETUPS, engines};

#[test]
fn the_nearest_in_every_output() {
    let all = words(1, 140, &[0, 3, 5, 8, 12, 40], 3, LATIN);
    assert_eq!(
        Case::of_text(&all, None, Wanted::ANY_DISTANCE, Some(3)).check_everywhere().matches().len(),
        420
    );
}

#[test]
fn under_a_similarity_and_under_thresholds() {
    let all = words(2, 330, &[0, 2, 6, 9, 35], 3, LATIN);
    for wanted in [Wanted::ANY_SIMILARITY, AtLeast(1, 3), Within(4)] {
        let found = Case::of_text(&all[..80], Some(&all[60..]), wanted, Some(4))
            .check_pairs_everywhere()
            .matches();
        assert!(found.len() > 100 && (found.len() == 320) == (wanted == Wanted::ANY_SIMILARITY));
    }
}

#[test]
fn queries_around_the_length_of_a_block() {
    let all = words(5, 60, &[1, 63, 64, 65, 130], 3, "ab\u{e9}\u{4e00}\u{1f600}");
    for wanted in [Wanted::ANY_DISTANCE, Wanted::ANY_SIMILARITY] {
        let case = Case::of_text(&all[..30], Some(&all), wanted, Some(20)).check_pairs_everywhere();
        assert_eq!(case.matches().len(), 600);
    }
}

#[test]
fn ties_go_to_the_lower_id_and_short_rows_stay_short() {
    let found = |all: &[&str], k| {
        let case = Case::of_text(all, None, Wanted::ANY_DISTANCE, Some(k)).check_pairs_everywhere();
        case.matches().into_iter().map(|(a, b, _)| (a, b)).collect::<Vec<_>>()
    };
    assert_eq!(found(&["a", "a", "bbbbb"], 1), [(0, 1), (1, 0), (2, 0)]);
    assert_eq!(found(&["a", "b"], 3), [(0, 1), (1, 0)]);
    assert_eq!(found(&["a"], usize::MAX), []);
}

#[test]
fn strings_that_share_nothing_all_tie() {
    let all: Vec<String> = ('\u{4e00}'..'\u{5000}').map(|it| it.to_string()).collect();
    let case = Case::of_text(&all[..20], Some(&all[20..]), Wanted::ANY_SIMILARITY, Some(2));
    assert!(
        case.check_pairs_everywhere().matches().iter().all(|&(_, b, value)| b < 2 && value == 0.0)
    );
}

#[test]
fn a_k_of_thousands() {
    let all = words(3, 3000, &[4, 6], 2, LATIN);
    let case = Case::of_text(&all[..2], Some(&all), Wanted::ANY_DISTANCE, Some(2049));
    assert_eq!(case.check_pairs_everywhere().matches().len(), 2 * 2049);
}

#[test]
fn masses_of_copies_take_linear_work() {
    let all: Vec<_> = (0..20_000).map(|row| if row < 10_000 { "one" } else { "two" }).collect();
    for engine in engines() {
        let rows = engine
            .self_join(&Strings::new(&all).unwrap(), Levenshtein.nearest(3))
            .neighbors()
            .wait()
            .unwrap();
        for (row, ids) in rows.iter() {
            let first = row / 10_000 * 10_000;
            assert!(ids.iter().copied().eq((first..).filter(|&id| id != row).take(3)));
        }
        assert!(rows.stats().candidates() < 100 * 20_000);
    }
}

/// Only a large join tries tight thresholds first, so the oracle checks its first rows.
#[test]
fn early_stages_change_nothing() {
    let all = words(4, 30_000, &[9, 10, 11, 12], 4, LATIN);
    let sample = Case::of_text(&all[..40], Some(&all), Wanted::ANY_DISTANCE, Some(2));
    let (strings, engine) = (Strings::new(&all).unwrap(), &SETUPS[0].engine);
    let join = engine.join(&strings, &strings, Levenshtein.nearest(2));
    assert!(join.plan().unwrap().to_string().contains(", then "));
    let pairs = join.distances().pairs().wait().unwrap();
    let found =
        pairs.iter().zip(pairs.distances().unwrap()).map(|((a, b), &distance)| (a, b, distance));
    assert_eq!(found.take(80).collect::<Vec<_>>(), sample.matches());
}
