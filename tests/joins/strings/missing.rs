//! Rows that hold no string keep their numbers, and match nothing.

use simjoin::{Engine, ErrorKind, Levenshtein};

use super::oracle::{Wanted, words};
use super::table::{Case, strings};
use crate::setups::engines;

/// More are missing than the nearest keep copies of, and they come before the empty strings.
fn with_gaps(seed: u64) -> Vec<Option<String>> {
    let texts = words(seed, 80, &[1, 2, 5], 2, "abc").into_iter().enumerate();
    let texts = texts.map(|(id, text)| (id % 2 == 1).then_some(text));
    texts.chain([Some(String::new()), Some(String::new())]).collect()
}

#[test]
fn under_a_threshold() {
    let (left, right) = (with_gaps(1), with_gaps(2));
    Case::of_optional_text(&left, None, Wanted::Within(2), None).check_everywhere();
    Case::of_optional_text(&left, Some(&right), Wanted::AtLeast(1, 2), None)
        .check_pairs_everywhere();
}

#[test]
fn among_the_nearest() {
    let (left, right) = (with_gaps(3), with_gaps(4));
    Case::of_optional_text(&left, None, Wanted::ANY_DISTANCE, Some(2)).check_everywhere();
    Case::of_optional_text(&left, Some(&right), Wanted::ANY_SIMILARITY, Some(60))
        .check_pairs_everywhere();
}

#[test]
fn a_side_of_nothing_but_missing_strings() {
    let none = strings(&["a", "", "a"]).with_missing(0..3).unwrap();
    for engine in engines() {
        for predicate in [Levenshtein.within(9), Levenshtein.nearest(2)] {
            let some = strings(&["a", "b", ""]);
            let index = engine.index(&none, predicate.clone()).wait().unwrap();
            for join in [index.self_join(), index.join(&some), engine.join(&none, &some, predicate)]
            {
                assert_eq!(join.neighbors().wait().unwrap().offsets(), [0; 4]);
            }
        }
    }
}

#[test]
fn masses_of_missing_strings_are_no_copies_of_each_other() {
    let texts = strings(&[""; 600]).with_missing((0..600).filter(|id| id % 3 == 0)).unwrap();
    for engine in engines() {
        let groups = engine.self_join(&texts, Levenshtein.within(0)).groups().wait().unwrap();
        assert!(
            (0..600).map(|id| if id % 3 == 0 { id } else { 1 }).eq(groups.labels().iter().copied())
        );
    }
}

#[test]
fn only_a_file_with_missing_strings_has_version_2() {
    let (engine, whole) = (Engine::new(), strings(&["ab", "ab", "a"]));
    for (missing, version, pairs) in [(None, 1, 3), (Some(1), 2, 1)] {
        let (texts, mut file) = (whole.clone().with_missing(missing).unwrap(), Vec::new());
        engine.index(&texts, Levenshtein.within(2)).wait().unwrap().write_to(&mut file).unwrap();
        let loaded = engine.read_index::<Levenshtein>(&file[..]).wait().unwrap();
        assert_eq!((file[8], loaded.items().get(1)), (version, texts.get(1)));
        assert_eq!(loaded.self_join().count().wait().unwrap().get(), pairs);
    }
    assert_eq!(whole.with_missing([3]).unwrap_err().kind(), ErrorKind::InvalidInput);
}
