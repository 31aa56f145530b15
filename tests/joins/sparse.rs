//! The cosine of sparse vectors, and TF-IDF weights.

use std::collections::BTreeMap;

use fastrand::Rng;
use simjoin::{Algorithm, ErrorKind, Predicate, Sets, SparseCosine, SparseVectors};

use crate::bad_input::assert_error;
use crate::setups::{SETUPS, engines};
use crate::similarity_table::Case;

const WAYS: &[(Algorithm, &str)] = &[(Algorithm::Postings, "")];

/// Columns and weights, in any order and with repeats.
type Row = Vec<(u32, f64)>;

fn vectors(rows: &[Row]) -> SparseVectors {
    let (columns, weights): (Vec<u32>, Vec<f64>) = rows.iter().flatten().copied().unzip();
    let mut offsets = vec![0];
    rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as u64));
    SparseVectors::from_csr(&offsets, &columns, &weights, u32::MAX as usize).unwrap()
}

fn summed(rows: &[Row]) -> Vec<BTreeMap<u32, f64>> {
    let sum = |row: &Row| {
        let mut sums = BTreeMap::new();
        row.iter().for_each(|&(column, weight)| *sums.entry(column).or_default() += weight);
        sums
    };
    rows.iter().map(sum).collect()
}

fn cosine(a: &BTreeMap<u32, f64>, b: &BTreeMap<u32, f64>) -> f64 {
    let product = |a: &BTreeMap<u32, f64>, b: &BTreeMap<u32, f64>| {
        a.iter().fold(0.0, |sum, (column, own)| sum + own * b.get(column).unwrap_or(&0.0))
    };
    match product(a, b) {
        0.0 => 0.0,
        both => (both / (product(a, a) * product(b, b)).sqrt()).min(1.0),
    }
}

fn case_of(
    items: [Option<SparseVectors>; 2],
    rows: [&[Row]; 2],
    predicate: Predicate<SparseCosine>,
) -> Case {
    let ([left, right], [a, b], least) = (items, rows.map(summed), predicate.threshold());
    Case::new(left.unwrap(), right, predicate.into_any(), |i, j| {
        Some(cosine(&a[i], &b[j])).filter(|&it| it > 0.0 && it >= least)
    })
}

fn case(left: &[Row], right: Option<&[Row]>, predicate: Predicate<SparseCosine>) -> Case {
    case_of([Some(vectors(left)), right.map(vectors)], [left, right.unwrap_or(left)], predicate)
}

/// A third are drawn from skewed columns, with the given sizes in turn. The others change the one before.
fn rows(
    seed: u64,
    count: usize,
    sizes: &[usize],
    columns: u32,
    weight: fn(&mut Rng) -> f64,
) -> Vec<Row> {
    let (mut random, mut all) = (Rng::with_seed(seed), Vec::<Row>::new());
    let entry =
        |random: &mut Rng| ((random.f64().powi(3) * f64::from(columns)) as u32, weight(random));
    for number in 0..count {
        let row = match number % 3 {
            0 => (0..sizes[number / 3 % sizes.len()]).map(|_| entry(&mut random)).collect(),
            _ => {
                let change = |&old| if random.u8(..5) == 0 { entry(&mut random) } else { old };
                all[number - 1].iter().map(change).collect()
            }
        };
        all.push(row);
    }
    random.shuffle(&mut all);
    all
}

#[test]
fn weights_in_every_output() {
    let all = rows(1, 240, &[0, 1, 3, 8, 20, 60], 200, |it| it.f64());
    assert!(
        case(&all[..150], Some(&all[60..]), SparseCosine.at_least(0.5))
            .check_everywhere(WAYS)
            .len()
            > 200
    );
    let own = case(&all, None, SparseCosine.at_least(0.7));
    assert!(own.check_pairs_everywhere(WAYS).len() > 100);
    own.check_groups();
}

#[test]
fn negative_weights_zeros_repeats_and_far_columns() {
    let all = rows(2, 150, &[2, 5, 30], 12, |it| f64::from(it.i8(-2..=2)));
    let spread = |row: &Row| {
        row.iter().map(|&(column, weight)| (u32::MAX - 1 - column * 300_000_000, weight)).collect()
    };
    let all: Vec<Row> = all.iter().map(spread).collect();
    for least in [1e-300, 0.5, 1.0] {
        assert!(
            !case(&all, None, SparseCosine.at_least(least)).check_pairs_everywhere(WAYS).is_empty()
        );
    }
    assert!(
        case(&all, None, SparseCosine.most_similar(100)).check_pairs_everywhere(WAYS).len()
            < 150 * 100
    );
}

#[test]
fn pairs_at_the_threshold_to_the_last_bit() {
    let all = rows(3, 60, &[4, 40, 300], 500, |it| 10f64.powi(it.i32(-3..3)) * it.f64());
    let near = case(&all, None, SparseCosine.at_least(0.6)).expected.pairs;
    for &(a, b, bits) in near.iter().step_by(near.len() / 3) {
        for least in [bits, bits + 1].map(f64::from_bits).into_iter().filter(|&it| it <= 1.0) {
            let found = case(&all, None, SparseCosine.at_least(least)).check_pairs_everywhere(WAYS);
            assert_eq!(found.iter().any(|it| (it.0, it.1) == (a, b)), least.to_bits() == bits);
        }
    }
}

#[test]
fn the_best_among_ties_copies_and_tiny_weights() {
    let mut all = rows(4, 600, &[0, 1, 2, 6], 30, |_| 1.0);
    all.extend([vec![(900, 1e60), (901, 1e-30)], vec![(901, 1e-60), (902, 1e-3)]]);
    let found = case(&all, None, SparseCosine.most_similar(4)).check_pairs_everywhere(WAYS);
    assert!(found.iter().any(|it| (it.0, it.1) == (600, 601) && it.2 < 1e-100));
    case(&all, None, SparseCosine.at_least(0.8).nearest(4)).check_pairs_everywhere(WAYS);
}

/// The places take several stretches of sums, which short lists share among several places.
#[test]
fn long_and_short_lists_among_many_items() {
    for (columns, least) in [(20, 0.9), (4_000_000, 0.3)] {
        let all = rows(5, 18_000, &[3, 6], columns, |it| it.f64());
        let found =
            case(&all[..12], Some(&all), SparseCosine.at_least(least)).check_pairs_everywhere(WAYS);
        assert!(found.len() > 20);
    }
}

#[test]
fn rows_with_more_lists_than_threads_or_than_sums_can_take() {
    let long =
        |len: u32, step: u32| (0..len).map(|at| (at * step, f64::from(at % 7) + 1.0)).collect();
    let all: Vec<Row> =
        vec![long(200, 1), long(300, 1), long(9000, 1), long(9000, 2), long(9100, 1), long(3, 1)];
    assert!(case(&all, None, SparseCosine.at_least(0.01)).check_pairs_everywhere(WAYS).len() > 10);
}

#[test]
fn the_lists_spare_nearly_all_comparisons() {
    let all = vectors(&rows(6, 1500, &[20], 2000, |it| it.f64()));
    for engine in engines() {
        let count = engine.self_join(&all, SparseCosine.at_least(0.7)).count().wait().unwrap();
        let evaluations = count.stats().distance_evaluations().unwrap();
        assert!(count.get() > 300 && evaluations < 1500 * 1500 / 2 / 50, "{evaluations}");
    }
}

#[test]
fn tfidf_is_fitted_on_the_right_side() {
    let right = ["red red shoe", "blue shoe", "", "red hat", "green shoe lace"];
    let left = ["unseen red shoe shoe", "nothing known", "lace"];
    let tokens = ["red", "shoe", "blue", "hat", "green", "lace"];
    let weights = |text: &&str| {
        let weight = |(column, token): (u32, &&str)| {
            let count = text.split(' ').filter(|it| it == token).count() as f64;
            let rows = right.iter().filter(|it| it.contains(token)).count() as f64;
            (column, count * (libm::log(6.0 / (1.0 + rows)) + 1.0))
        };
        (0..).zip(&tokens).map(weight).collect::<Row>()
    };
    let rows = [&left[..], &right].map(|texts| Vec::from_iter(texts.iter().map(weights)));
    let tfidf = |texts: &[&str]| SparseVectors::tfidf(&Sets::words(texts).unwrap()).unwrap();
    let items = tfidf(&right);
    for queries in [tfidf(&left), items.tokenize(&left).unwrap()] {
        let case = case_of(
            [Some(queries), Some(items.clone())],
            [&rows[0], &rows[1]],
            SparseCosine.most_similar(9),
        );
        assert_eq!(case.check_pairs_everywhere(WAYS).len(), 5);
    }
}

#[test]
fn tfidf_of_integer_tokens() {
    let tfidf = |sets: &[&[u32]]| SparseVectors::tfidf(&Sets::new(sets).unwrap()).unwrap();
    let (left, right) = (tfidf(&[&[5, u32::MAX]]), tfidf(&[&[7], &[u32::MAX, u32::MAX]]));
    let join =
        |left| SETUPS[0].engine.join(left, &right, SparseCosine.at_least(1.0)).pairs().wait();
    assert_eq!(join(&left).unwrap().right(), [1]);
    let words = SparseVectors::tfidf(&Sets::words(&["a"]).unwrap()).unwrap();
    assert_error(join(&words), ErrorKind::InvalidInput, "integers, and those of the other strings");
}

#[test]
fn bad_input_names_its_cause() {
    let rows = |offsets: &[u64], column, weight| {
        SparseVectors::from_csr(offsets, &[0, column], &[1.0, weight], 4)
    };
    for (outcome, words) in [
        (rows(&[0, 1, 2], 1, f64::NAN), "row 1 holds NaN"),
        (rows(&[0, 1, 2], 1, 1e61), "at most 1e60"),
        (rows(&[0, 1, 2], 1, 1e-61), "row 1 holds only values below 1e-60"),
        (rows(&[0, 1, 2], 4, 1.0), "row 1 holds the column 4"),
        (rows(&[0, 2, 1], 1, 1.0), "row 1 holds the entries from 2 to 1"),
        (rows(&[0, 3], 1, 1.0), "row 0 holds the entries from 0 to 3"),
        (rows(&[], 1, 1.0), "one more entry"),
        (SparseVectors::from_csr(&[0], &[1], &[1.0; 2], 4), "2 weights for 1 columns"),
        (rows(&[0], 1, 1.0).unwrap().tokenize(&["a"]), "given as numbers"),
    ] {
        assert_error(outcome, ErrorKind::InvalidInput, words);
    }
    let (engine, narrow) = (&SETUPS[0].engine, rows(&[0, 2], 1, 1.0).unwrap());
    let weighted = SparseVectors::tfidf(&Sets::words(&["a"]).unwrap()).unwrap();
    for (left, words) in [(vectors(&[]), "and the right 4"), (weighted, "one side has TF-IDF")] {
        let join = engine.join(&left, &narrow, SparseCosine.at_least(0.5));
        assert_error(join.count().wait(), ErrorKind::InvalidInput, words);
    }
    for least in [0.0, -0.5, 1.5, f64::NAN] {
        let join = engine.self_join(&narrow, SparseCosine.at_least(least));
        assert_error(join.count().wait(), ErrorKind::InvalidOption, "above 0 and up to 1");
    }
    let forced =
        engine.self_join(&narrow, SparseCosine.at_least(0.5)).algorithm(Algorithm::Prefixes);
    assert_error(forced.count().wait(), ErrorKind::InvalidOption, "`postings` does");
}
