//! The distance by insertions and deletions.

use simjoin::{Algorithm, ErrorKind, Indel};

use super::oracle::Wanted::{self, AtLeast, Within};
use super::oracle::{TextMeasure, words};
use super::table::{Case, strings};
use crate::bad_input::assert_error;
use crate::setups::SETUPS;

pub const INDEL: TextMeasure = TextMeasure {
    name: "indel",
    distance: |a, b| {
        // Each row of the table holds the longest common subsequences with a prefix of `a`.
        let mut row = vec![0; b.len() + 1];
        for own in a {
            let above = row.clone();
            for (at, other) in b.iter().enumerate() {
                row[at + 1] = if own == other { above[at] + 1 } else { row[at].max(above[at + 1]) };
            }
        }
        a.len() + b.len() - 2 * row[b.len()]
    },
    scale: |a, b| a + b,
};

fn matches(texts: &[impl AsRef<str>], wanted: Wanted, k: Option<usize>) -> Vec<(u32, u32, f64)> {
    Case::under(INDEL, texts, None, wanted, k).check_pairs_everywhere().matches()
}

#[test]
fn words_in_every_output() {
    let all = words(1, 150, &[0, 3, 7, 12, 20], 3, "abcdeéж");
    let case = Case::under(INDEL, &all[..90], Some(&all[40..]), Within(3), None);
    assert!(case.check_everywhere().matches().len() > 100);
    assert!(matches(&all, AtLeast(4, 5), None).iter().any(|&(.., similarity)| similarity == 0.8));
}

#[test]
fn a_replacement_takes_two_edits_and_empty_strings_are_alike() {
    assert_eq!(matches(&["ab", "ac", "a"], Within(1), None), [(0, 2, 1.0), (1, 2, 1.0)]);
    assert_eq!(matches(&["", "", "a"], AtLeast(1, 2), None), [(0, 1, 1.0)]);
}

#[test]
fn bands_across_words_of_32_and_64_rows() {
    let all = words(2, 36, &[31, 33, 64, 66, 130, 300], 14, "acgt");
    for wanted in [Within(11), AtLeast(13, 20)] {
        assert!(matches(&all, wanted, None).len() > 10);
    }
}

#[test]
fn a_band_that_is_too_wide_for_a_gpu() {
    assert!(matches(&words(3, 4, &[700], 90, "acgt"), Within(600), None).len() > 3);
}

#[test]
fn the_best_by_distance_and_by_similarity() {
    let all = words(4, 60, &[0, 2, 5, 9, 40], 3, "abc");
    for wanted in [Wanted::ANY_DISTANCE, Wanted::ANY_SIMILARITY] {
        assert_eq!(matches(&all, wanted, Some(3)).len(), 180);
    }
}

#[test]
fn algorithms_that_cannot_serve_it() {
    let join = SETUPS[0].engine.self_join(&strings(&["a"]), Indel.at_least(0.5));
    for (algorithm, words) in
        [(Algorithm::Lc, "triangle inequality"), (Algorithm::Prefixes, "indel has")]
    {
        assert_error(
            join.clone().algorithm(algorithm).count().wait(),
            ErrorKind::InvalidOption,
            words,
        );
    }
}
