//! The Jaro-Winkler similarity.

use simjoin::{Algorithm, ErrorKind, JaroWinkler};

use super::oracle::words;
use super::table::strings;
use crate::bad_input::assert_error;
use crate::setups::SETUPS;
use crate::similarity_table::Case;

const WAYS: &[(Algorithm, &str)] = &[(Algorithm::Signatures, "")];
const NO_THRESHOLD: [u128; 2] = [0, 1];

/// The similarity above and below the line, from the textbook's two loops.
fn fraction(a: &str, b: &str) -> [u128; 2] {
    let [a, b] = [a, b].map(|text| Vec::from_iter(text.chars()));
    let window = (a.len().max(b.len()) / 2).saturating_sub(1);
    let (mut is_taken, mut own) = (vec![false; b.len()], Vec::new());
    for (i, &symbol) in a.iter().enumerate() {
        if let Some(j) =
            (0..b.len()).find(|&j| i.abs_diff(j) <= window && !is_taken[j] && b[j] == symbol)
        {
            is_taken[j] = true;
            own.push(symbol);
        }
    }
    if own.is_empty() {
        return [u128::from(a.is_empty() && b.is_empty()), 1];
    }
    let theirs = b.iter().zip(is_taken).filter(|it| it.1).map(|it| it.0);
    let swaps = own.iter().zip(theirs).filter(|(a, b)| a != b).count() / 2;
    let prefix = a.iter().zip(&b).take(4).take_while(|(a, b)| a == b).count() as u128;
    let [m, t, a, b] = [own.len(), swaps, a.len(), b.len()].map(|it| it as u128);
    let (above, below) = (m * b * m + m * a * m + (m - t) * a * b, 3 * a * b * m);
    if above * 10 > below * 7 {
        [above * (10 - prefix) + below * prefix, below * 10]
    } else {
        [above, below]
    }
}

fn case<S: AsRef<str>>(
    left: &[S],
    right: Option<&[S]>,
    [p, q]: [u128; 2],
    k: Option<usize>,
) -> Case {
    let predicate = match (p, k) {
        (0, Some(k)) => JaroWinkler.most_similar(k),
        (_, Some(k)) => JaroWinkler.at_least(p as f64 / q as f64).nearest(k),
        (_, None) => JaroWinkler.at_least(p as f64 / q as f64),
    };
    Case::new(strings(left), right.map(strings), predicate.into_any(), |a, b| {
        let [above, below] = fraction(left[a].as_ref(), right.unwrap_or(left)[b].as_ref());
        (above * q >= below * p).then(|| above as f64 / below as f64)
    })
}

fn matches(texts: &[impl AsRef<str>], least: [u128; 2], k: Option<usize>) -> Vec<(u32, u32, f64)> {
    case(texts, None, least, k).check_pairs_everywhere(WAYS)
}

#[test]
fn names_in_every_output() {
    let all = words(1, 180, &[0, 1, 3, 7, 12, 20, 32], 3, "abcdeéж");
    assert!(case(&all[..100], Some(&all[40..]), [17, 20], None).check_everywhere(WAYS).len() > 100);
    case(&all, None, [9, 10], None).check_groups();
}

/// The filters change at 1/3, at 2/3, at 7/10 and at 41/50.
#[test]
fn thresholds_on_either_side_of_each_bound() {
    let all = words(2, 90, &[0, 2, 4, 6, 10, 15], 4, "abcdefgh");
    for least in [[1, 10], [1, 2], [2, 3], [7, 10], [4, 5], [5, 6], [1, 1]] {
        assert!(!matches(&all, least, None).is_empty());
    }
}

#[test]
fn known_values() {
    let known =
        [("Martha", "Marhta", 173.0 / 180.0), ("Dixon", "Dicksonx", 61.0 / 75.0), ("", "", 1.0)];
    for (a, b, value) in known {
        assert_eq!(matches(&[a, b], [1, 2], None), [(0, 1, value)]);
    }
    // Jaro's similarity is exactly 7/10 here, so the common prefix adds nothing.
    assert_eq!(matches(&["Colón", "Colima"], [7, 10], None), [(0, 1, 0.7)]);
}

#[test]
fn texts_of_several_words_of_bits_and_too_long_for_a_gpu() {
    let all = words(3, 42, &[20, 33, 64, 65, 140, 256, 300], 12, "abcdefghijkl");
    for least in [[3, 5], [17, 20]] {
        assert!(matches(&all, least, None).len() > 10);
    }
    assert_eq!(matches(&all, NO_THRESHOLD, Some(2)).len(), 84);
}

#[test]
fn the_best_with_ties_and_with_nothing_in_common() {
    let mut all = words(4, 300, &[0, 1, 2, 5, 9], 2, "abc");
    all.push("中".into());
    assert_eq!(matches(&all, NO_THRESHOLD, Some(3)).len(), 903);
    assert!(matches(&all, [9, 10], Some(3)).len() < 903);
}

#[test]
fn what_cannot_serve_it() {
    let join = |least| SETUPS[0].engine.self_join(&strings(&["a"]), JaroWinkler.at_least(least));
    let forced = join(0.5).algorithm(Algorithm::Segments).count().wait();
    assert_error(
        forced,
        ErrorKind::InvalidOption,
        "`segments` cannot serve the measure jaro-winkler",
    );
    assert_error(join(0.0).count().wait(), ErrorKind::InvalidOption, "every pair");
}
