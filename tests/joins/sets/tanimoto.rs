//! Tanimoto's similarity, against the oracle for the sets of the set bits.

use simjoin::{Algorithm, Bits, ErrorKind, Predicate, Tanimoto, Tuning};

use super::oracle::{self, Wanted, baskets};
use crate::bad_input::assert_error;
use crate::setups::engines;
use crate::strings::table::Case;

/// The least similarity above 0 that these tests can meet.
const ANY: Wanted = Wanted::Jaccard(1, 1_000_000);

fn bits(sets: &[Vec<u32>], bytes: usize) -> Bits<'static> {
    let mut all = vec![0u8; sets.len() * bytes];
    for (row, set) in all.chunks_mut(bytes).zip(sets) {
        set.iter().for_each(|&bit| row[bit as usize / 8] |= 1 << (bit % 8));
    }
    Bits::shared(all, bytes).unwrap()
}

fn case(
    left: &[Vec<u32>],
    right: Option<&[Vec<u32>]>,
    bytes: usize,
    wanted: Wanted,
    k: Option<usize>,
) -> Case {
    let predicate = match wanted {
        ANY => Tanimoto.most_similar(k.unwrap()),
        Wanted::Jaccard(p, q) => Tanimoto.at_least(f64::from(p) / f64::from(q)),
        other => panic!("{other:?} is not Tanimoto's"),
    };
    let scan = |bits| (Algorithm::Signatures, Tuning::new().signature_bits(bits));
    Case {
        left: bits(left, bytes).into(),
        right: right.map(|right| bits(right, bytes).into()),
        predicate: k.into_iter().fold(predicate, Predicate::nearest).into_any(),
        ways: vec![scan(128), scan(512)],
        expected: oracle::expected(left, right, wanted, k),
    }
}

#[test]
fn fingerprints_in_every_output() {
    let all = baskets(1, 150, &[0, 10, 30, 60, 100], 2048);
    let found = case(&all, None, 256, Wanted::Jaccard(7, 10), None).check_everywhere().matches();
    assert!(found.len() > 20);
}

#[test]
fn dense_rows_and_widths_that_fill_no_word() {
    for (bytes, sizes) in [(1, [2, 6]), (21, [20, 300]), (32, [150, 400])] {
        let all = baskets(2, 60, &sizes, 8 * bytes as u32);
        let case = case(&all[..40], Some(&all[10..]), bytes, Wanted::Jaccard(1, 2), None);
        assert!(case.check_pairs_everywhere().matches().len() > 30);
    }
}

#[test]
fn a_similarity_at_the_threshold_matches_and_zeros_match_nothing() {
    let all = [vec![], vec![], vec![0, 1, 2], vec![0, 1], vec![1]];
    let found = case(&all, None, 1, Wanted::Jaccard(2, 3), None).check_pairs_everywhere().matches();
    assert_eq!(found, [(2, 3, 2.0 / 3.0)]);
}

#[test]
fn the_most_similar_share_a_bit() {
    let all = baskets(3, 300, &[0, 1, 3, 12], 256);
    for wanted in [ANY, Wanted::Jaccard(1, 4)] {
        let found = case(&all, None, 32, wanted, Some(3)).check_pairs_everywhere().matches();
        assert!((100..900).contains(&found.len()) && found.iter().all(|it| it.2 > 0.0));
    }
}

#[test]
fn copies_of_zeros_form_no_group() {
    let rows: Vec<u8> = (0..400).map(|row| [0, 0b11][row % 2]).collect();
    for engine in engines() {
        let join = engine.self_join(&Bits::new(&rows, 1).unwrap(), Tanimoto.at_least(0.9));
        assert_eq!(join.groups().wait().unwrap().count(), 201);
    }
}

#[test]
fn algorithms_that_cannot_serve_it() {
    let join = engines()[0].self_join(&bits(&[vec![1]], 1), Tanimoto.at_least(0.5));
    for algorithm in
        [Algorithm::Prefixes, Algorithm::Segments, Algorithm::Lc, Algorithm::NestedLoop]
    {
        let count = join.clone().algorithm(algorithm).count().wait();
        assert_error(count, ErrorKind::InvalidOption, "cannot serve the measure tanimoto");
    }
}
