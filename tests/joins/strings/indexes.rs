//! Indexes of strings, and what joins on shared strings can do.

use simjoin::{Algorithm, Levenshtein, Strings};

use super::edits::LATIN;
use super::oracle::Wanted::{self, AtLeast, Within};
use super::oracle::words;
use super::table::{Case, strings};
use crate::setups::SETUPS;

#[test]
fn an_index_outlives_its_input_and_answers_any_predicate() {
    let (all, queries) = (words(1, 200, &[4, 7, 9], 2, LATIN), words(1, 50, &[4, 7, 9], 2, LATIN));
    for setup in &SETUPS[..2] {
        let borrowed = all.clone();
        let index = setup
            .engine
            .index(&Strings::new(&borrowed).unwrap(), Levenshtein.within(1))
            .wait()
            .unwrap();
        drop(borrowed);
        assert_eq!((index.items().get(7), index.items().get(200)), (Some(all[7].as_str()), None));
        for (predicate, wanted, k) in [
            (Levenshtein.within(1), Within(1), None),
            (Levenshtein.within(3), Within(3), None),
            (Levenshtein.at_least(0.7), AtLeast(7, 10), None),
            (Levenshtein.nearest(2), Wanted::ANY_DISTANCE, Some(2)),
            (Levenshtein.most_similar(40), Wanted::ANY_SIMILARITY, Some(40)),
        ] {
            let expected = Case::of_text(&queries, Some(&all), wanted, k).expected;
            for algorithm in [Algorithm::Auto, Algorithm::Segments] {
                expected.check_pairs(
                    setup,
                    index
                        .with_predicate(predicate.clone())
                        .join(&strings(&queries))
                        .algorithm(algorithm),
                );
            }
        }
    }
}

#[test]
fn a_list_of_clusters_is_built_once_for_every_radius() {
    let (setup, all) = (&SETUPS[1], words(2, 300, &[5, 9], 2, LATIN));
    let index = setup.engine.index(&strings(&all), Levenshtein.within(1)).wait().unwrap();
    let plan_at = |edits| {
        let join =
            index.with_predicate(Levenshtein.within(edits)).self_join().algorithm(Algorithm::Lc);
        let stats =
            Case::of_text(&all, None, Within(edits), None).expected.check_pairs(setup, join);
        stats.plan().to_owned()
    };
    let [first, second] = [1, 2].map(plan_at);
    assert!(!first.contains("built") && second.contains("built"), "{first}; {second}");
}

#[test]
fn joins_on_shared_strings_can_be_awaited() {
    let join = SETUPS[0].engine.self_join(&strings(&["one", "ode", "two"]), Levenshtein.within(1));
    assert_eq!(pollster::block_on(join.count().into_future()).unwrap().get(), 1);
}
