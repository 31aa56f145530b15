//! An index of vectors builds once for each predicate, and makes no new survey for a query.

use simjoin::{Euclidean, Join, Predicate};

use crate::oracle::{Metric, Points};
use crate::setups::SETUPS;
use crate::table::Case;

fn is_built(join: &Join) -> bool {
    join.plan().unwrap().to_string().contains("already built")
}

#[test]
fn another_predicate_is_built_by_its_first_join_alone() {
    let (points, queries) = (Points::cloud(1, 3000, 3), Points::cloud(2, 20, 3));
    let boxed = Metric::Boxed(&Metric::Euclidean, &[1.0; 3]);
    let others: [(Predicate<Euclidean>, Case); 3] = [
        (Euclidean.within(0.3), Case::new(&queries, Some(&points), 0.3)),
        (
            Euclidean.nearest(4),
            Case::nearest(Metric::Euclidean, &queries, Some(&points), 4, f64::INFINITY),
        ),
        (
            Euclidean.within(0.1).periodic([1.0; 3]),
            Case::under(boxed, &queries, Some(&points), 0.1),
        ),
    ];
    for setup in &SETUPS[..2] {
        let index = setup.engine.index(&points.vectors(), Euclidean.within(0.05)).wait().unwrap();
        let join = |predicate: &Predicate<Euclidean>| {
            index.with_predicate(predicate.clone()).join(&queries.vectors())
        };
        for (predicate, case) in &others {
            assert!(!is_built(&join(predicate)), "{predicate:?}");
            case.check_pairs(setup, join(predicate));
        }
        for (predicate, case) in &others {
            let stats = case.check_pairs(setup, join(predicate));
            assert!(stats.plan().contains("already built"), "{predicate:?}");
        }
        // Further predicates push out the oldest of those, but never the index's own.
        join(&Euclidean.within(0.9)).count().wait().unwrap();
        assert!(!is_built(&join(&others[0].0)) && is_built(&index.join(&queries.vectors())));
    }
}

#[test]
fn a_query_of_an_index_is_priced_by_the_plan_that_the_index_made() {
    let points = Points::cloud(3, 4000, 12);
    for predicate in [Euclidean.within(0.7), Euclidean.nearest(5)] {
        let index = SETUPS[1].engine.index(&points.vectors(), predicate).wait().unwrap();
        let candidates =
            |queries: Points| index.join(&queries.vectors()).plan().unwrap().estimated_candidates();
        // A survey would find far less work for queries in a corner than for those in the middle.
        let in_the_middle = candidates(Points::cloud(4, 100, 12));
        assert_eq!(candidates(Points::cloud(5, 100, 12).map(|it| it * 0.01 - 0.5)), in_the_middle);
    }
}

#[test]
fn a_first_join_without_queries_plans_for_later_ones() {
    let (points, queries) = (Points::cloud(6, 2000, 40), Points::cloud(7, 50, 40).vectors());
    let engine = &SETUPS[0].engine;
    let own = engine.index(&points.vectors(), Euclidean.nearest(5)).wait().unwrap();
    let other = engine.index(&points.vectors(), Euclidean.within(0.5)).wait().unwrap();
    let other = other.with_predicate(Euclidean.nearest(5));
    assert!(other.join(&Points::new([], 40).vectors()).pairs().wait().unwrap().is_empty());
    let [own, other] = [own, other].map(|index| index.join(&queries).plan().unwrap());
    assert_eq!(own.algorithm(), other.algorithm());
    assert_eq!(own.estimated_candidates(), other.estimated_candidates());
}
