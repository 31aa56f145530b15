//! Shapes of input whose work has to grow with their size, and not with its square.

use fastrand::Rng;
use simjoin::{Algorithm, Bits, Engine, Hamming, Levenshtein, Stats};

use super::bits::hashes;
use super::edits::LATIN;
use super::indel::INDEL;
use super::oracle::Wanted::{AtLeast, Within};
use super::oracle::{LEVENSHTEIN, edited, words};
use super::table::{Case, strings};
use crate::setups::{SETUPS, engines};

fn cpu() -> &'static Engine {
    &SETUPS[0].engine
}

fn segments(case: &Case, setups: &[usize]) -> Vec<Stats> {
    let run = |&at: &usize| {
        let join = case.join(&SETUPS[at].engine).algorithm(Algorithm::Segments);
        case.expected.check_pairs(&SETUPS[at], join)
    };
    setups.iter().map(run).collect()
}

#[test]
fn a_common_prefix_or_suffix_is_in_no_key_of_its_own() {
    let link = |id: &String| format!("https://www.example.org/catalogue/it/?{id}");
    let address = |name: &String| format!("{name}@students.example.org");
    for frame in [&link as &dyn Fn(&String) -> String, &address] {
        let all: Vec<_> = words(1, 12_000, &[14], 1, LATIN).iter().map(frame).collect();
        let count = cpu().self_join(&strings(&all), Levenshtein.within(2)).count().wait().unwrap();
        assert!(count.get() > 8000 && count.stats().candidates() < 200 * 12_000, "{count:?}");

        // The queries have edits in the common part too.
        let (mut random, alphabet) = (Rng::with_seed(2), ['/', 'e']);
        let queries: Vec<_> =
            (0..12).map(|at| edited(&mut random, &all[at], 2, &alphabet)).collect();
        let case = Case::of_text(&queries, Some(&all[..1100]), Within(2), None);
        assert!(segments(&case, &[0, 1]).iter().all(|stats| stats.candidates() < 12 * 200));
    }
}

#[test]
fn padding_is_in_no_key_of_its_own() {
    let padded = |hash: &[u8]| [&[0; 9], hash, &[0; 15]].concat();
    let all: Vec<u8> = hashes(3, 12_000, 8, 4).chunks(8).flat_map(padded).collect();
    let count = cpu().self_join(&Bits::new(&all, 32).unwrap(), Hamming.within(3)).count().wait();
    let count = count.unwrap();
    assert!(count.get() > 6000 && count.stats().candidates() < 100 * 12_000, "{count:?}");

    let mut queries = all[..32 * 30].to_vec();
    queries.iter_mut().step_by(29).for_each(|byte| *byte ^= 4);
    let case = Case::of_bits(&queries, Some(&all[..32 * 1100]), 32, 3, None);
    assert!(segments(&case, &[0, 1]).iter().all(|stats| stats.candidates() < 30 * 100));
}

/// Each bit of a hash has a nibble to itself, whose other bits are constant or seldom set.
#[test]
fn constant_bits_among_the_others_add_no_work_at_any_size() {
    let mut random = Rng::with_seed(6);
    let plain = hashes(5, 12_000, 8, 4);
    let mut spread = |byte: u8| {
        let seldom = u8::from(random.u8(..100) == 0) << 3;
        [0, 2, 4, 6].map(|bit| byte >> bit & 1 | (byte >> bit & 2) << 3 | 0x44 | seldom >> bit & 8)
    };
    let all: Vec<u8> = plain.iter().flat_map(|&byte| spread(byte)).collect();
    for len in [1200, 12_000] {
        let candidates = |bytes: &[u8], width| {
            let bits = Bits::new(&bytes[..len * width], width).unwrap();
            let join = cpu().self_join(&bits, Hamming.within(3)).algorithm(Algorithm::Segments);
            join.count().wait().unwrap().stats().candidates()
        };
        let [narrow, wide] = [candidates(&plain, 8), candidates(&all, 32)];
        assert!(wide < 2 * narrow && wide < 20 * len as u64, "{wide} for {narrow}");
    }

    let mut queries = all[..32 * 30].to_vec();
    queries.iter_mut().step_by(29).for_each(|byte| *byte ^= 4);
    for (radius, k) in [(5, None), (u32::MAX, Some(2))] {
        let case = Case::of_bits(&queries, Some(&all[..32 * 1100]), 32, radius, k);
        assert!(case.matches().len() > 40);
        for setup in &SETUPS[..2] {
            case.expected.check_pairs(setup, case.join(&setup.engine));
        }
        segments(&case, &[0, 1]);
    }
}

#[test]
fn long_texts_meet_only_those_that_share_their_pieces() {
    let all = strings(&words(4, 240, &[1000], 20, LATIN));
    let count = cpu().self_join(&all, Levenshtein.at_least(0.9)).count().wait().unwrap();
    assert_eq!((count.get(), count.stats().distance_evaluations()), (240, Some(240)));
    assert_eq!(count.stats().candidates(), 240);
}

/// Some texts are too short to be listed, some repeat themselves, and many pairs are near the limit.
#[test]
fn shared_pieces_find_every_match() {
    let mut all = words(5, 27, &[420, 400, 5, 440, 50, 0, 410], 60, "abcdé");
    all.extend(["ab".repeat(205), "ab".repeat(190), "ba".repeat(200)]);
    // Each edit of this copy damages another piece.
    let long = all.iter().find(|text| text.chars().count() > 400).unwrap();
    let replaced = long
        .chars()
        .enumerate()
        .map(|(at, it)| if [6, 13, 19].contains(&(at % 20)) { 'x' } else { it });
    all.push(replaced.collect());
    // These shift every piece as far as their edits can: one way, the other, and there and back.
    let base: Vec<char> = all[all.len() - 1].chars().collect();
    let [cut, filler] = [base[30..].iter().collect(), "y".repeat(30)];
    all.extend([
        base[58..].iter().collect(),
        cut + &filler,
        filler.repeat(2) + &all[all.len() - 1],
    ]);
    for (measure, wanted, k) in [
        (LEVENSHTEIN, AtLeast(17, 20), None),
        (LEVENSHTEIN, Within(64), Some(1)),
        (INDEL, AtLeast(23, 25), None),
    ] {
        let case = Case::under(measure, &all, None, wanted, k);
        assert!(case.matches().len() > 12);
        for stats in segments(&case, &[0, 1, 4]) {
            assert!(stats.plan().contains("shared pieces"), "{}", stats.plan());
        }
    }
}

#[test]
fn masses_of_copies_are_counted_without_their_pairs() {
    // Two masses match each other and a single item. Small kinds, and a missing text, keep every row.
    let kinds = ["Smith", "Smyth", "Smit", "Jones", "Jonas", "Brown"];
    let kind = |row: usize| match row {
        7 => 2,
        _ if row % 100 == 1 => 3 + row / 100 % 3,
        _ => usize::from(row.is_multiple_of(3)),
    };
    let len = 6000;
    let texts: Vec<_> = (0..len).map(|row| kinds[kind(row)]).collect();
    let items = strings(&texts).with_missing([4]).unwrap();
    let weights = [0, 1, 2, 3, 4, 5]
        .map(|own| (0..len).filter(|&row| row != 4 && kind(row) == own).count() as u32);
    let near: [&[usize]; 6] = [&[0, 1, 2], &[0, 1], &[0, 2], &[3, 4], &[3, 4], &[5]];
    let of_row = |row| near[kind(row)].iter().map(|&other| weights[other]).sum::<u32>() - 1;
    let expected: Vec<u32> = (0..len).map(|row| if row == 4 { 0 } else { of_row(row) }).collect();
    for engine in engines() {
        let join = engine.self_join(&items, Levenshtein.within(1));
        let (counts, count) = (join.clone().counts().wait().unwrap(), join.count().wait().unwrap());
        assert!(counts.as_slice() == expected && counts.stats().candidates() < len as u64);
        assert_eq!(2 * count.get(), expected.iter().map(|&it| u64::from(it)).sum::<u64>());
        assert!(count.stats().candidates() < len as u64);
    }
}
