//! The Hamming distance.

use fastrand::Rng;
use simjoin::{Algorithm, Bits, Hamming};

use super::table::Case;
use crate::setups::{SETUPS, engines};

/// Every third is random, and the others differ from the one before in up to `flips` bits.
pub fn hashes(seed: u64, count: usize, width: usize, flips: usize) -> Vec<u8> {
    let (mut random, mut all) = (Rng::with_seed(seed), Vec::new());
    for number in 0..count {
        if number % 3 == 0 {
            all.extend((0..width).map(|_| random.u8(..)));
        } else {
            all.extend_from_within(all.len() - width..);
            for _ in 0..random.usize(..=flips) {
                all[number * width + random.usize(..width)] ^= 1 << random.u8(..8);
            }
        }
    }
    all
}

#[test]
fn perceptual_hashes_in_every_output() {
    let case = Case::of_bits(&hashes(1, 300, 8, 8), None, 8, 6, None).check_everywhere();
    assert!(case.matches().iter().any(|&(.., distance)| distance == 6.0));
}

#[test]
fn widths_that_fill_no_word_and_widths_beyond_the_signature() {
    for (width, radius) in [(1, 2), (5, 0), (17, 9), (32, 31), (150, 12)] {
        let all = hashes(2, 90, width, 2 * radius as usize);
        let (left, right) = (&all[..50 * width], &all[20 * width..]);
        let found = Case::of_bits(left, Some(right), width, radius, None)
            .check_pairs_everywhere()
            .matches();
        assert!(found.len() > 30);
    }
}

/// A scan's glances at one word rule most turns out at the first radius, and those at two at the second.
/// At the third they fail, and are given up.
#[test]
fn glances_lose_no_pair() {
    for (radius, flips) in [(12, 20), (30, 45), (46, 70)] {
        let all = hashes(8, 700, 16, flips);
        let case = Case::of_bits(&all[..140 * 16], Some(&all), 16, radius, None);
        assert!(case.matches().len() > 200);
        let join = case.join(&SETUPS[1].engine).algorithm(Algorithm::Signatures);
        case.expected.check_pairs(&SETUPS[1], join);
    }
}

#[test]
fn the_nearest_hashes() {
    for (width, radius) in [(2, u32::MAX), (32, u32::MAX), (8, 5)] {
        let found = Case::of_bits(&hashes(3, 240, width, 6), None, width, radius, Some(3))
            .check_pairs_everywhere()
            .matches();
        assert!(found.len() > 100 && (found.len() == 720) == (radius > 5));
    }
}

#[test]
fn every_type_of_word_gives_the_same_pairs() {
    let bytes = hashes(4, 60, 16, 6);
    let expected = Case::of_bits(&bytes, None, 16, 4, None).expected;
    let words: Vec<u64> =
        bytes.as_chunks().0.iter().map(|&word| u64::from_be_bytes(word)).collect();
    let signed: Vec<i32> =
        bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect();
    for bits in [Bits::new(&words, 2).unwrap(), Bits::new(&signed, 4).unwrap()] {
        assert_eq!((bits.len(), bits.width()), (60, 128));
        for engine in engines() {
            let pairs =
                engine.self_join(&bits, Hamming.within(4)).distances().pairs().wait().unwrap();
            expected.assert_pairs(&[pairs], true, "words");
        }
    }
}
