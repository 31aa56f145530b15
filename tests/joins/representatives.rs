//! Greedy deduplication, against the rule as it is worded.

use std::sync::Mutex;

use fastrand::Rng;
use simjoin::*;

use crate::bad_input::assert_error;
use crate::setups::SETUPS;
use crate::strings::words;

fn oracle(order: &[u32], matches: impl Fn(u32, u32) -> bool) -> Vec<u32> {
    let (mut labels, mut kept) = (vec![0; order.len()], Vec::new());
    for &id in order {
        let first = kept.iter().copied().find(|&other| matches(other, id));
        kept.extend(first.is_none().then_some(id));
        labels[id as usize] = first.unwrap_or(id);
    }
    labels
}

/// Both by id and in a shuffled order.
fn check(join: impl Fn(&Engine) -> Join, len: u32, matches: impl Fn(u32, u32) -> bool) {
    let (by_id, mut shuffled) = (Vec::from_iter(0..len), Vec::from_iter(0..len));
    Rng::with_seed(3).shuffle(&mut shuffled);
    let expected = [&by_id, &shuffled].map(|order| oracle(order, &matches));
    for setup in &SETUPS[..3] {
        let tasks = [
            join(&setup.engine).representatives(),
            join(&setup.engine).representatives_in_order(&shuffled),
        ];
        for (task, expected) in tasks.into_iter().zip(&expected) {
            let found = task.wait().unwrap();
            assert!(found.labels() == expected, "{}", setup.name);
            assert_eq!(found.stats().gpu_batches() > 0, setup.budget.is_some());
        }
    }
}

fn points(len: u32, coordinate: impl Fn(u32, f64) -> f64) -> Vec<f64> {
    let mut random = Rng::with_seed(1);
    (0..2 * len).map(|at| coordinate(at / 2, random.f64())).collect()
}

fn check_points(values: Vec<f64>, radius: f64) {
    let (points, len) = (Vectors::shared(values.clone(), 2).unwrap(), values.len() as u32 / 2);
    let gap = |a: u32, b: u32, axis: u32| {
        (values[(2 * a + axis) as usize] - values[(2 * b + axis) as usize]).abs()
    };
    check(
        |engine| engine.self_join(&points, Manhattan.within(radius)),
        len,
        |a, b| gap(a, b, 0) + gap(a, b, 1) <= radius,
    );
}

#[test]
fn chains_of_points_and_of_copies() {
    check_points(points(900, |_, it| it), 0.05);
    check_points(points(900, |_, it| (9.0 * it).floor()), 1.0);
}

#[test]
fn texts_with_missing_rows() {
    let texts = words(1, 400, &[2, 4, 5], 1, "abc");
    let strings = Strings::shared(texts).unwrap().with_missing([0, 5]).unwrap();
    let rows =
        SETUPS[0].engine.self_join(&strings, Indel.at_least(0.7)).neighbors().wait().unwrap();
    check(
        |engine| engine.self_join(&strings, Indel.at_least(0.7)),
        400,
        |a, b| rows.row(a).contains(&b),
    );
}

/// The crowds have 40 million pairs, of which a tenth fit the list.
#[test]
fn crowds_are_covered_without_visiting_their_pairs() {
    let values =
        points(16_000, |id, it| if id % 5 == 0 { 99.0 * it } else { f64::from(id % 2) * 9.0 + it });
    check_points(values.clone(), 1.5);

    let (crowds, seen) = (Vectors::shared(values, 2).unwrap(), Mutex::new(Vec::new()));
    let join = SETUPS[0].engine.self_join(&crowds, Manhattan.within(1.5));
    let watched = join.clone().on_progress(|it| seen.lock().unwrap().push(it.fraction()));
    let spared = watched.representatives().wait().unwrap().stats().candidates();
    assert!(2 * spared < join.count().wait().unwrap().stats().candidates());
    let seen = seen.into_inner().unwrap();
    assert!(seen.is_sorted() && seen.iter().position(|&it| it == 1.0) == Some(seen.len() - 1));
}

#[test]
fn a_directed_join_and_a_bad_order_are_refused() {
    let (engine, points) = (&SETUPS[0].engine, Vectors::shared(vec![0.0, 1.0], 1).unwrap());
    for join in [
        engine.self_join(&points, Euclidean.nearest(1)),
        engine.join(&points, &points, Euclidean.within(1.0)),
    ] {
        assert_error(join.representatives().wait(), ErrorKind::InvalidOption, "one threshold");
    }
    let join = engine.self_join(&points, Euclidean.within(1.0));
    for (order, words) in
        [(&[0][..], "has 1 entries"), (&[0, 2], "holds 2"), (&[1, 1], "holds 1 twice")]
    {
        assert_error(
            join.clone().representatives_in_order(order).wait(),
            ErrorKind::InvalidInput,
            words,
        );
    }
    let none = Vectors::shared(Vec::<f32>::new(), 1).unwrap();
    assert_eq!(
        engine.self_join(&none, Euclidean.within(1.0)).representatives().wait().unwrap().count(),
        0
    );
}
