//! The forms in which sets come, their indexes, and what they refuse.

use simjoin::{Algorithm, Dice, Engine, ErrorKind, Jaccard, Join, Overlap, SetCosine, Sets};

use super::oracle::{self, Wanted, baskets};
use crate::bad_input::assert_error;
use crate::setups::SETUPS;

fn overlaps(left: &Sets, right: &Sets) -> Vec<(u32, u32, f64)> {
    let pairs =
        Engine::new().join(left, right, Overlap.at_least(1)).distances().pairs().wait().unwrap();
    pairs.iter().zip(pairs.distances().unwrap()).map(|((a, b), &count)| (a, b, count)).collect()
}

#[test]
fn words_and_qgrams() {
    let tags = Sets::from_strings(&[vec!["be", "not to"], vec!["To", "or"]]).unwrap();
    assert_eq!(
        overlaps(&Sets::words(&["to be\u{a0}or\tnot  to be", " "]).unwrap(), &tags),
        [(0, 0, 1.0), (0, 1, 1.0)]
    );

    let grams = |texts: &[&str]| Sets::qgrams(texts, 3).unwrap();
    let found = overlaps(
        &grams(&["中文字符", "ab", "", "aaaaa"]),
        &grams(&["文字符中文字", "ab", "abc", "", "aaa"]),
    );
    assert_eq!(found, [(0, 0, 2.0), (1, 1, 1.0), (3, 4, 1.0)]);
}

/// Enough rows for several threads, whose numbers for the tokens have to be merged.
#[test]
fn strings_offsets_and_lists_give_the_same_pairs() {
    let all = baskets(1, 2400, &[4, 9], 3000);
    let expected = oracle::expected(&all[..60], Some(&all), Wanted::Jaccard(1, 2), None);
    let lines: Vec<String> =
        all.iter().map(|set| set.iter().map(|token| format!("t{token} ")).collect()).collect();
    // The offsets need not start at 0.
    let tokens = [vec![9, 9], all.concat()].concat();
    let offsets: Vec<u64> = (0..=all.len())
        .map(|row| 2 + all[..row].iter().map(|set| set.len() as u64).sum::<u64>())
        .collect();
    for (left, right) in [
        (Sets::words(&lines[..60]).unwrap(), Sets::words(&lines).unwrap()),
        (Sets::new(&all[..60]).unwrap(), Sets::from_offsets(&tokens, &offsets).unwrap()),
    ] {
        expected
            .check_pairs(&SETUPS[0], SETUPS[0].engine.join(&left, &right, Jaccard.at_least(0.5)));
    }
}

#[test]
fn a_join_of_sets_with_their_own_clone_is_no_self_join() {
    let sets = Sets::words(&["a b", "b"]).unwrap();
    assert_eq!(overlaps(&sets, &sets), [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.0)]);
}

#[test]
fn an_index_answers_any_threshold() {
    let all = baskets(2, 240, &[5, 12], 100);
    let queries = Sets::new(&all[..50]).unwrap();
    for setup in &SETUPS[..2] {
        let index =
            setup.engine.index(&Sets::new(&all).unwrap(), Dice.at_least(0.8)).wait().unwrap();
        assert_eq!(index.items().len(), 240);
        for (p, k) in [(8, None), (3, None), (10, None), (8, None), (5, Some(2))] {
            let predicate =
                k.into_iter().fold(Dice.at_least(f64::from(p) / 10.0), |it, k| it.nearest(k));
            for algorithm in [Algorithm::Auto, Algorithm::Prefixes, Algorithm::GroupJoin] {
                let join =
                    index.with_predicate(predicate.clone()).join(&queries).algorithm(algorithm);
                oracle::expected(&all[..50], Some(&all), Wanted::Dice(p, 10), k)
                    .check_pairs(setup, join);
            }
        }
    }
}

#[test]
fn thresholds_and_options_out_of_range() {
    let (engine, sets) = (Engine::new(), Sets::new(&[[1], [2]]).unwrap());
    let refuses =
        |join: Join, words| assert_error(join.count().wait(), ErrorKind::InvalidOption, words);
    refuses(
        engine.self_join(&sets, Jaccard.at_least(0.0)),
        "every pair has a similarity of at least 0",
    );
    refuses(
        engine.self_join(&sets, Overlap.at_least(0)),
        "every pair has an overlap of at least 0",
    );
    refuses(engine.self_join(&sets, Dice.at_least(1.5)), "above 0 and up to 1");
    refuses(engine.self_join(&sets, SetCosine.at_least(f64::NAN)), "above 0 and up to 1");
    refuses(engine.self_join(&sets, Overlap.at_least(1).nearest(0)), "k must be");
    let join = || engine.self_join(&sets, Jaccard.at_least(0.5));
    refuses(join().algorithm(Algorithm::Lc), "does not join sets");
    for (tuning, words) in [
        ("verify-threads-per-query=48", "power of two"),
        ("verify-max-candidates=5", "not 5"),
        ("signature-bits=100", "not 100"),
    ] {
        refuses(join().tuning(tuning.parse().unwrap()), words);
    }
    assert_error(Sets::qgrams(&["a"], 0), ErrorKind::InvalidOption, "not 0");
}

#[test]
fn bad_offsets_and_sides_of_different_kinds() {
    assert_error(Sets::from_offsets(&[1], &[]), ErrorKind::InvalidInput, "one more entry");
    assert_error(Sets::from_offsets(&[1], &[2]), ErrorKind::InvalidInput, "within the tokens");
    for offsets in [[0, 2, 1], [0, 1, 3]] {
        assert_eq!(Sets::from_offsets(&[1, 2], &offsets).unwrap_err().row(), Some(1));
    }
    let join = Engine::new().join(
        &Sets::new(&[[1]]).unwrap(),
        &Sets::words(&["1"]).unwrap(),
        Overlap.at_least(1),
    );
    assert_error(join.count().wait(), ErrorKind::InvalidInput, "integers");
}

#[test]
fn joins_on_shared_sets_can_be_awaited() {
    let sets = Sets::shared_offsets(vec![1, 2, 2, 1, 3], vec![0, 2, 4, 5]).unwrap();
    let count = SETUPS[0].engine.self_join(&sets, Jaccard.at_least(1.0)).count();
    assert_eq!(pollster::block_on(count.into_future()).unwrap().get(), 1);
}
