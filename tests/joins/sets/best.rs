//! The k best of sets with no threshold.

use simjoin::{Jaccard, Sets};

use super::oracle::{Wanted, baskets};
use super::table::Case;
use crate::setups::SETUPS;

#[test]
fn only_sets_that_share_a_token_count() {
    let all = baskets(1, 120, &[0, 1, 3, 9, 30], 300);
    for (number, wanted) in Wanted::every_measure(0, 1, 0).into_iter().enumerate() {
        let case = Case::new(&all[..80], (number % 2 == 0).then_some(&all[30..]), wanted, Some(4));
        let found = case.check_pairs_everywhere();
        assert!((150..320).contains(&found.len()) && found.iter().all(|it| it.2 > 0.0));
    }
}

#[test]
fn only_a_file_without_a_threshold_needs_version_3() {
    let (engine, sets) = (&SETUPS[0].engine, Sets::new(&[[1], [1]]).unwrap());
    for (predicate, version) in
        [(Jaccard.at_least(0.5).nearest(1), 1), (Jaccard.most_similar(1), 3)]
    {
        let mut file = Vec::new();
        engine.index(&sets, predicate).wait().unwrap().write_to(&mut file).unwrap();
        assert_eq!(file[8], version);
    }
}
