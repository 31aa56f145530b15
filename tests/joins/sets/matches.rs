//! Kinds of sets, under every way of joining them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simjoin::{Algorithm, Sets};

use super::oracle::Wanted::{self, Cosine, Dice, Jaccard, Overlap};
use super::oracle::baskets;
use super::table::{Case, WAYS};
use crate::setups::SETUPS;

pub fn matches(sets: &[Vec<u32>], wanted: Wanted) -> Vec<(u32, u32, f64)> {
    Case::new(sets, None, wanted, None).check_pairs_everywhere()
}

#[test]
fn baskets_in_every_output() {
    let all = baskets(1, 300, &[1, 3, 4, 5, 9, 20], 200);
    assert!(Case::new(&all, None, Jaccard(1, 2), None).check_everywhere().len() > 100);
    assert!(
        Case::new(&all[..140], Some(&all[100..]), Cosine(3, 5), Some(2)).check_everywhere().len()
            > 100
    );
}

#[test]
fn repeated_tokens_empty_sets_and_the_greatest_token() {
    assert_eq!(matches(&[vec![1, 1, 2], vec![1, 1]], Jaccard(1, 2)), [(0, 1, 0.5)]);
    let sets = [vec![], vec![u32::MAX, 0], vec![], vec![0, u32::MAX - 1, u32::MAX, 0]];
    for wanted in Wanted::every_measure(1, 1000, 1) {
        assert!(matches!(matches(&sets, wanted)[..], [(1, 3, _)]));
    }
    assert_eq!(matches(&[vec![], vec![]], Jaccard(1, 1)), []);
    assert_eq!(matches(&[], Dice(1, 2)), []);
    assert_eq!(matches(&sets, Overlap(u32::MAX)), []);
    for (left, right) in [(&sets[..], &[][..]), (&[], &sets)] {
        assert_eq!(Case::new(left, Some(right), Overlap(1), Some(1)).check_pairs_everywhere(), []);
    }
}

#[test]
fn tokens_spread_over_all_32_bits() {
    let spread =
        |set: Vec<u32>| set.into_iter().map(|token| token.wrapping_mul(0x9e37_79b1)).collect();
    let all: Vec<_> = baskets(2, 150, &[6, 15], 500).into_iter().map(spread).collect();
    assert!(
        Case::new(&all[..90], Some(&all[60..]), Dice(2, 3), None).check_pairs_everywhere().len()
            > 40
    );
}

#[test]
fn sets_larger_than_workgroup_memory() {
    let mut all = baskets(3, 30, &[3, 8], 100);
    all.extend([(0..6000).collect(), (1000..7000).collect(), (0..7000).step_by(7).collect()]);
    assert!(matches(&all, Jaccard(5, 7)).contains(&(30, 31, 5.0 / 7.0)));
    assert!(matches(&all, Overlap(3)).len() > 20);
}

/// Their sizes pass the 16 bits of an entry, and their merge what a GPU's thread may do.
#[test]
fn sets_of_70_000_tokens() {
    let all = [(0..70_000).collect(), vec![5], (7000..77_000).collect()];
    for (wanted, pairs) in [(Dice(9, 10), 1), (Dice(900_000_001, 1_000_000_000), 0)] {
        let case = Case::new(&all, None, wanted, None);
        assert_eq!(case.expected.pairs.len(), pairs);
        for (setup, way) in SETUPS[..2].iter().flat_map(|setup| WAYS.map(|way| (setup, way))) {
            case.expected.check_pairs(setup, case.join(&setup.engine, way));
        }
    }
}

#[test]
fn a_token_that_is_in_every_set() {
    let mut all = baskets(4, 210, &[0, 1, 6], 1000);
    all.iter_mut().for_each(|set| set.push(1000));
    assert!(matches(&all, Jaccard(1, 2)).len() > 1000);
    assert_eq!(matches(&all[..140], Overlap(1)).len(), 140 * 139 / 2);
}

#[test]
fn tokens_that_one_side_lacks() {
    let (left, right) =
        ([vec![1, 2, 8, 9, 9], vec![7, 8], vec![1, 2]], [vec![1, 2], vec![1, 2, 3, 4], vec![5]]);
    let found = Case::new(&left, Some(&right), Jaccard(1, 3), None).check_pairs_everywhere();
    assert_eq!(found, [(0, 0, 0.5), (0, 1, 1.0 / 3.0), (2, 0, 1.0), (2, 1, 0.5)]);
}

#[test]
fn mostly_equal_sets() {
    let set =
        |row: u32| if row % 10 == 3 { vec![1, 2, 3, 10 + row % 40] } else { vec![4, 3, 2, 1] };
    let all: Vec<_> = (0..270).map(set).collect();
    assert!(matches(&all, Jaccard(4, 5)).len() > 243 * 242 / 2);
    assert_eq!(
        Case::new(&all, None, Jaccard(1, 2), Some(3)).check_pairs_everywhere().len(),
        3 * 270
    );
}

/// 1 ÷ √3 and 3 ÷ √27 are one number, and need not be one f64.
#[test]
fn the_best_by_every_measure_with_ties() {
    let all = baskets(5, 700, &[1, 3, 9, 27], 30);
    for wanted in Wanted::every_measure(1, 10, 1) {
        assert!(
            Case::new(&all[..30], Some(&all), wanted, Some(5)).check_pairs_everywhere().len() > 140
        );
    }
}

#[test]
fn blocks_under_a_tiny_budget() {
    let all = baskets(6, 4500, &[30, 40, 90], 50_000);
    let case = Case::new(&all[..40], Some(&all), Jaccard(3, 5), None);
    for way in WAYS.into_iter().chain([(Algorithm::Auto, "")]) {
        let stats = case.expected.check_pairs(&SETUPS[2], case.join(&SETUPS[2].engine, way));
        assert!(stats.block_pairs() > 1 && stats.distance_evaluations().unwrap() < 40 * 4500 / 4);
    }
}

#[test]
fn a_few_large_sets_do_not_shrink_every_block() {
    let mut all = baskets(7, 3000, &[5], 100_000);
    all.extend((0..12).map(|number| (1000 * number..1000 * number + 4000).collect()));
    let case = Case::new(&all[2950..], Some(&all), Jaccard(1, 2), None);
    for way in [WAYS[0], WAYS[1]] {
        let stats = case.expected.check_pairs(&SETUPS[2], case.join(&SETUPS[2].engine, way));
        assert!(stats.block_pairs() + stats.skipped_block_pairs() < 400, "{stats:?}");
    }
}

#[test]
fn signatures_of_the_other_widths() {
    let case = Case::new(&baskets(8, 150, &[5, 60, 200], 4000), None, Dice(3, 4), None);
    assert!(case.expected.pairs.len() > 30);
    for (setup, bits) in SETUPS[..2].iter().flat_map(|setup| [(setup, 128), (setup, 512)]) {
        let join =
            case.join(&setup.engine, (Algorithm::Signatures, &format!("signature-bits={bits}")));
        assert!(case.expected.check_pairs(setup, join).plan().contains(&format!("{bits} bits")));
    }
}

/// Sets of these sizes crowd a narrow signature, and lie on both sides of the least that has a wide one.
#[test]
fn wide_signatures_lose_no_pair() {
    let all = baskets(9, 60, &[110, 125, 300], 3000);
    for case in [
        Case::new(&all, None, Jaccard(1, 2), None),
        Case::new(&all[..20], Some(&all[10..]), Cosine(1, 10), Some(3)),
    ] {
        assert!(case.expected.pairs.len() > 20);
        for (setup, &way) in
            SETUPS[..2].iter().flat_map(|it| WAYS[..3].iter().map(move |way| (it, way)))
        {
            case.expected.check_pairs(setup, case.join(&setup.engine, way));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(5),
        max_shrink_iters: 32,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_sets_give_the_oracles_answer(
        seed in any::<u64>(),
        sizes in prop::collection::vec(0..40usize, 1..4),
        tokens in prop::sample::select(&[8, 60, 5000]),
        (measure, p) in (0..4usize, 1..=20u32),
        k in prop::option::weighted(0.3, 1..6usize),
        split in prop::option::of(1..60usize),
    ) {
        let all = baskets(seed, 66, &sizes, tokens);
        let (left, right) = split.map_or((&all[..], None), |at| (&all[..at], Some(&all[at..])));
        Case::new(left, right, Wanted::every_measure(p, 20, p)[measure], k).check_pairs_everywhere();
    }
}

/// A self-join neither lists nor probes such tokens, and an index has to.
#[test]
fn tokens_that_occur_once() {
    let mut unique = 1000..;
    let mut all = baskets(7, 150, &[2, 12, 40], 300);
    for (row, set) in all.iter_mut().enumerate() {
        set.extend(unique.by_ref().take(row % 11));
    }
    all.push(unique.by_ref().take(9).collect());
    assert!(Case::new(&all, None, Jaccard(2, 5), None).check_everywhere().len() > 50);
    assert!(Case::new(&all, None, Cosine(1, 4), Some(2)).check_pairs_everywhere().len() > 200);

    // All sets share six tokens. Each prefix holds four of a set's own, which only the two copies share.
    let mut all: Vec<Vec<u32>> =
        (0..60).map(|_| (0..6).chain(unique.by_ref().take(4)).collect()).collect();
    all.push(all[0].clone());
    let case = Case::new(&all, None, Jaccard(7, 10), None);
    for (setup, way) in SETUPS[..2].iter().flat_map(|setup| WAYS.map(|way| (setup, way))) {
        let stats = case.expected.check_pairs(setup, case.join(&setup.engine, way));
        assert!(way.0 == Algorithm::Signatures || stats.candidates() <= 16, "{way:?}: {stats:?}");
    }
    let (indexed, query) = (Sets::new(&all).unwrap(), Sets::new(&[&all[7][6..]]).unwrap());
    let index = SETUPS[1].engine.index(&indexed, simjoin::Overlap.at_least(4)).wait().unwrap();
    let found = index.join(&query).algorithm(Algorithm::Prefixes).neighbors().wait().unwrap();
    assert_eq!(found.row(0), [7]);
}

#[test]
fn a_pair_of_a_self_join_counts_for_the_best_of_both_its_ends() {
    let all = baskets(11, 400, &[0, 2, 5, 9, 16, 30], 40);
    for wanted in Wanted::every_measure(1, 100, 1) {
        let case = Case::new(&all, None, wanted, Some(2));
        for (setup, way) in [(&SETUPS[1], WAYS[0]), (&SETUPS[2], WAYS[3])] {
            let stats = case.expected.check_pairs(setup, case.join(&setup.engine, way));
            // Without mirrored rounds there would be at most four.
            assert!(stats.block_pairs() > 10);
        }
    }
}
