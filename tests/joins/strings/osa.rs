//! The edit distance with swaps of neighbours.

use fastrand::Rng;
use simjoin::{Algorithm, ErrorKind, Osa};

use super::oracle::Wanted::{self, AtLeast, Within};
use super::oracle::{TextMeasure, words};
use super::table::{Case, strings};
use crate::bad_input::assert_error;
use crate::setups::{SETUPS, engines};

const OSA: TextMeasure = TextMeasure {
    name: "osa",
    distance: |a, b| {
        let mut table = vec![vec![0; b.len() + 1]; a.len() + 1];
        for (i, j) in (0..=a.len()).flat_map(|i| (0..=b.len()).map(move |j| (i, j))) {
            table[i][j] = if i == 0 || j == 0 {
                i + j
            } else {
                let replaced = table[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
                let can_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
                let swapped = if can_swap { table[i - 2][j - 2] + 1 } else { usize::MAX };
                replaced.min(swapped).min(table[i - 1][j] + 1).min(table[i][j - 1] + 1)
            };
        }
        table[a.len()][b.len()]
    },
    scale: usize::max,
};

/// As `words`, and each has up to so many `swaps` on top.
fn swapped_words(
    seed: u64,
    count: usize,
    lens: &[usize],
    [edits, swaps]: [usize; 2],
    alphabet: &str,
) -> Vec<String> {
    let mut random = Rng::with_seed(seed);
    let swap = |word: String| {
        let mut chars: Vec<char> = word.chars().collect();
        for _ in 0..if chars.len() > 1 { random.usize(..=swaps) } else { 0 } {
            let at = random.usize(1..chars.len());
            chars.swap(at - 1, at);
        }
        String::from_iter(chars)
    };
    words(seed, count, lens, edits, alphabet).into_iter().map(swap).collect()
}

fn case<S: AsRef<str>>(left: &[S], right: Option<&[S]>, wanted: Wanted, k: Option<usize>) -> Case {
    let mut case = Case::under(OSA, left, right, wanted, k);
    case.ways.retain(|(algorithm, _)| ![Algorithm::Lc, Algorithm::Sss].contains(algorithm));
    case
}

fn matches(texts: &[impl AsRef<str>], wanted: Wanted, k: Option<usize>) -> Vec<(u32, u32, f64)> {
    case(texts, None, wanted, k).check_pairs_everywhere().matches()
}

#[test]
fn words_in_every_output() {
    let all = swapped_words(1, 150, &[0, 3, 7, 12, 20], [1, 1], "abcdeéж");
    assert!(
        case(&all[..90], Some(&all[40..]), Within(2), None).check_everywhere().matches().len()
            > 100
    );
    assert!(matches(&all, AtLeast(3, 4), None).iter().any(|&(.., similarity)| similarity == 0.75));
}

#[test]
fn a_swap_is_one_edit_and_no_piece_is_edited_twice() {
    assert_eq!(
        matches(&["ca", "ac", "abc"], Within(3), None),
        [(0, 1, 1.0), (0, 2, 3.0), (1, 2, 1.0)]
    );
}

/// That takes in the borders of segments and of words of bits, on either edge of the band.
#[test]
fn a_swap_at_every_place_of_a_shifted_text() {
    let text: Vec<char> = ('!'..='z').take(70).collect();
    let swapped = (1..text.len()).map(|at| {
        let mut own = text.clone();
        own.swap(at - 1, at);
        String::from_iter(own)
    });
    let (plain, swapped) = (String::from_iter(&text), Vec::from_iter(swapped));
    let queries = [format!("~~{}", &plain[..68]), format!("{}~~", &plain[2..]), plain];
    for (edits, least) in [(1, 69), (5, 207)] {
        let found = case(&queries, Some(&swapped), Within(edits), None).check_pairs_everywhere();
        assert!(found.matches().len() >= least);
    }
}

#[test]
fn bands_across_words_of_32_and_64_rows() {
    let all = swapped_words(2, 36, &[31, 33, 64, 66, 130, 300], [5, 6], "acgt");
    assert!(matches(&all, Within(11), None).len() > 10);
}

#[test]
fn swaps_between_the_pieces_of_long_texts() {
    let text = words(3, 1, &[2400], 0, "abcdefghijklmnopqrst").remove(0);
    // Whatever the length of a piece, one of these has every swap across the border of two.
    let with_swaps_every = |step: usize| {
        let mut chars: Vec<char> = text.chars().collect();
        (step..2400).step_by(2 * step).for_each(|at| chars.swap(at - 1, at));
        String::from_iter(chars)
    };
    let all: Vec<String> = (10..18).map(with_swaps_every).collect();
    let case = case(&all, Some(std::slice::from_ref(&text)), Within(160), None);
    assert_eq!(case.matches().len(), all.len());
    for (setup, engine) in SETUPS.iter().zip(engines()) {
        let stats =
            case.expected.check_pairs(setup, case.join(engine).algorithm(Algorithm::Segments));
        assert!(stats.plan().contains("pieces"), "{}", stats.plan());
    }
}

#[test]
fn the_best_by_distance_and_by_similarity() {
    let all = swapped_words(4, 60, &[0, 2, 5, 9, 40], [2, 2], "abc");
    for wanted in [Wanted::ANY_DISTANCE, Wanted::ANY_SIMILARITY] {
        assert_eq!(matches(&all, wanted, Some(3)).len(), 180);
    }
}

#[test]
fn metric_indexes_refuse_it() {
    let join = SETUPS[0].engine.self_join(&strings(&["a"]), Osa.within(1));
    for algorithm in [Algorithm::Lc, Algorithm::Sss] {
        let outcome = join.clone().algorithm(algorithm).count().wait();
        assert_error(outcome, ErrorKind::InvalidOption, "triangle inequality");
    }
}
