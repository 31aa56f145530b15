//! The self-test's joins on text, bits and sets.

use super::comparison::{compare, random_numbers};
use crate::Algorithm::{PpJoin, Prefixes, Segments, Signatures};
use crate::{
    AnyItems, AnyMeasure, Bits, Engine, Hamming, Indel, Jaccard, Levenshtein, Predicate, Result,
    Sets, Strings, Tanimoto,
};

const COUNT: usize = 500;

pub fn run(gpu: &Engine, cpu: &Engine) -> Vec<(&'static str, Result<u64>)> {
    let mut random = random_numbers();
    let mut below = |end: usize| (random() * end as f64) as usize;
    // Each differs from one of a few texts in two places, and some are longer than a word of bits.
    let texts: Vec<Vec<char>> = (0..50)
        .map(|len| (0..len + 4).map(|_| char::from(b'a' + below(20) as u8)).collect())
        .collect();
    let mut typo = |number: usize| {
        let mut text = texts[number % texts.len()].clone();
        text.insert(below(text.len()), 'é');
        text.remove(below(text.len()));
        String::from_iter(text)
    };
    let typos: Vec<_> = (0..COUNT).map(&mut typo).collect();
    let (grams, words) = (Sets::qgrams(&typos, 3), Strings::shared(typos));
    let hashes = Bits::shared((0..COUNT).map(|_| below(1 << 20) as u32).collect::<Vec<_>>(), 1);
    let check = |items: Result<AnyItems<'static>>, predicate: Predicate<AnyMeasure>, algorithm| {
        let items = items?;
        let [gpu, cpu] = [gpu, cpu].map(|engine| engine.self_join(&items, predicate.clone()));
        compare(gpu.algorithm(algorithm), cpu)
    };
    let (texts, bits) = (|| Ok(words.clone()?.into()), || Ok(hashes.clone()?.into()));
    let sets = || Ok(grams.clone()?.into());
    vec![
        ("signatures of text", check(texts(), Levenshtein.at_least(0.9).into_any(), Signatures)),
        ("segments of text", check(texts(), Levenshtein.within(2).into_any(), Segments)),
        ("insertions and deletions", check(texts(), Indel.at_least(0.9).into_any(), Signatures)),
        ("the nearest bit strings", check(bits(), Hamming.nearest(4).into_any(), Signatures)),
        ("shared bits", check(bits(), Tanimoto.at_least(0.6).into_any(), Signatures)),
        ("prefixes of sets", check(sets(), Jaccard.at_least(0.7).into_any(), Prefixes)),
        ("sets from the CPU's filter", check(sets(), Jaccard.at_least(0.7).into_any(), PpJoin)),
    ]
}
